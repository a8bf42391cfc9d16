import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { messageOf, UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import type { ControlPlane } from "./control-plane";
import type { Member } from "./member";

const tar = lazy<typeof import("tar")>(__filename, "tar");

const NEEDED = ["etcd-snapshot.db", "pki/ca.key", "k0s.yaml"];

export function backupName(cluster: string, now: Date): string {
  return `${cluster}-${now.toISOString().replace(/[-:]|\.\d+/g, "")}.tar.gz`;
}

/** Has a ready controller take a backup, and saves it. */
export async function takeBackup(plane: ControlPlane, path: string): Promise<void> {
  const controller = await plane.retryOnController("a ready controller", (candidate) => candidate.assertReady());
  await saveBackup(path, "the controller's answer", (stdout) =>
    controller.k0s(["backup", "--save-path=-"], { stdout, timeoutSeconds: 600 }),
  );
}

/** Streams a backup into a new file that only its owner can read, and that appears only once it is whole. */
export async function saveBackup(path: string, label: string, send: (to: Writable) => Promise<unknown>): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}.part`;
  try {
    const file = createWriteStream(draft, { mode: 0o600, flush: true });
    await send(file).finally(() => finished(file.end()));
    await checkBackup(draft, label);
    await writeFile(path, "", { flag: "wx", mode: 0o600 });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Refuses a file that k0s could not restore a cluster from. */
export async function checkBackup(path: string, label = path): Promise<void> {
  const names = new Set<string>();
  try {
    await tar().list({ file: path, strict: true, onReadEntry: (entry) => void names.add(entry.path) });
  } catch (error) {
    throw new UserError(`${label} cannot be read as a k0s backup: ${messageOf(error)}`);
  }
  const missing = NEEDED.filter((name) => !names.has(name));
  if (missing.length > 0) throw new UserError(`${label} is not a whole k0s backup: it lacks ${missing.join(", ")}`);
}

/** k0s takes etcd's address from the k0s.yaml inside the archive, so this controller's own is put in its place. */
export async function restoreBackup(member: Member, path: string, config: string): Promise<void> {
  await checkBackup(path);
  const scratch = await mkdtemp(join(tmpdir(), "keelson-restore-"));
  try {
    const [cwd, file] = [join(scratch, "files"), join(scratch, "backup.tar.gz")];
    await mkdir(cwd);
    const filter = (_name: string, entry: object): boolean =>
      "type" in entry && /^(File|Directory)$/.test(String(entry.type));
    await tar().extract({ file: path, cwd, filter, strict: true, preserveOwner: false, chmod: true, processUmask: 0 });
    await writeFile(join(cwd, "k0s.yaml"), config);
    await tar().create({ file, cwd, gzip: true }, await readdir(cwd));
    await member.k0s(["restore", "--config-out=-", "-"], { stdin: createReadStream(file), timeoutSeconds: 600 });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
