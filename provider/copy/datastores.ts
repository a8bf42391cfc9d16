/** Copies between the datastores of one ESXi host. The bytes stay on the host. */
import { basename, dirname } from "node:path/posix";
import { endOf, piecesOf, WINDOW } from "../../core/copy/ranges";
import type { User } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { stemOf } from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import { MIB } from "../../core/sizes";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import { vmkfstools } from "../esxi/commands";
import { diskUsers } from "../esxi/disk-users";
import { listFolder, readFile, writeFile } from "../esxi/files";
import type { Context } from "../plugin/context";
import type { DiskAt, DiskCopy, Finish } from "./disk";
import { type EsxiSource, flatFile, requireDisk } from "./esxi-source";

/** Writes only the MiB that differ, which is a block of VMFS, so that holes stay holes. */
const MEND = `block() { dd if="$1" bs=1048576 skip=$at count=1 2>/dev/null | md5sum; }
at=$3
while [ $at != $4 ]; do
  [ "$(block "$1")" = "$(block "$2")" ] || said=$(dd if="$1" of="$2" bs=1048576 skip=$at seek=$at count=1 conv=notrunc 2>&1) ||
    { echo "$said" >&2; exit 1; }
  at=$((at + 1))
done`;

const UUID_LINE = /^ddb\.uuid\s*=.*\n?/m;

/** A copy's descriptor is called `draft` until the copy is verified. vmkfstools names its data file `cloned`. */
function filesOf(path: string): Record<"draft" | "cloned" | "data", string> {
  const stem = stemOf(path);
  return { draft: `${stem}.partial.vmdk`, cloned: `${stem}.partial-flat.vmdk`, data: `${stem}-flat.vmdk` };
}

async function existing({ context, path }: DiskAt): Promise<string[]> {
  const names = await listFolder(context, dirname(path));
  const { cloned, data, draft } = filesOf(path);
  return [path, cloned, data, draft].filter((file) => names.includes(basename(file)));
}

/** A datastore has a path by its name, and one by its UUID. */
async function realPath(context: Context, path: string): Promise<string> {
  return (await context.host.output(["readlink", "-f", path])).replace(/\n$/, "");
}

async function usersOf(context: Context, files: readonly string[]): Promise<User[]> {
  const real = await Promise.all(files.map((file) => realPath(context, file)));
  return (await diskUsers(context)).of(real);
}

export async function copyToDatastore(
  copy: DiskCopy,
  source: EsxiSource,
  report: (progress: string) => void,
): Promise<Finish> {
  const { context, path } = copy.to;
  const { draft, cloned, data } = filesOf(path);
  if (!(await takeUpEarlierCopy(copy, source))) {
    await discardVmdk(copy.to);
    await context.host.output(["mkdir", "-p", dirname(path)]);
    await vmkfstools(context, "-i", source.flat.path, draft, "-d", "thin").catch(async (error: unknown) => {
      // One that failed for lack of room must not keep the datastore full. One that was cut off is resumed.
      if (/No space left/.test(String(error))) await discardVmdk(copy.to);
      throw error;
    });
    await context.host.output(["mv", cloned, data]);
  }

  const [from, to] = [source.flat.file, flatFile(context, data, source.capacity)];
  for (const window of piecesOf({ start: 0, length: source.capacity }, WINDOW)) {
    const [wanted, found] = await Promise.all([from.digest([window]), to.digest([window])]);
    if (found !== wanted) {
      const blocks = [window.start / MIB, Math.ceil(endOf(window) / MIB)].map(String);
      await context.host.output(script(MEND, from.path, data, ...blocks));
      if ((await to.digest([window])) !== wanted) throw new UserError(`${data} does not read back as it was written`);
    }
    report(`${Math.floor((100 * endOf(window)) / source.capacity)}% verified`);
  }

  // The guest finds a disk by its UUID, and a clone gets a new one.
  const [uuid = ""] = UUID_LINE.exec((await requireDisk(context, copy.from.path)).text) ?? [];
  const { text } = await requireDisk(context, draft);
  const named = text.replace(`"${basename(cloned)}"`, () => `"${basename(data)}"`);
  await writeFile(context, draft, `${named.replace(UUID_LINE, "").trimEnd()}\n${uuid}`);
  return async () => void (await context.host.output(["mv", draft, path]));
}

/** Whether there is a copy of the right size to go on from. It is left with its descriptor as `draft`. */
async function takeUpEarlierCopy({ from, to, refresh }: DiskCopy, source: EsxiSource): Promise<boolean> {
  const { context, path } = to;
  const { draft, cloned, data } = filesOf(path);
  const files = await existing(to);
  if (files.includes(path) || (files.includes(data) && !files.includes(draft))) {
    const isSource = (await realPath(context, path)) === (await realPath(context, from.path));
    const [user] = await usersOf(context, files);
    if (!refresh || isSource || user || !files.includes(path)) {
      const reason = user ? `is used by ${user.label}` : "is not an unfinished copy";
      throw new UserError(`${path} exists, and ${reason}. It was left as it is`);
    }
    await context.host.output(["mv", path, draft]);
  } else if (!files.includes(draft)) return false;

  if (files.includes(cloned)) await context.host.output(["mv", cloned, data]);
  else if (!files.includes(data)) return false;
  const length = Number(await context.host.output(["stat", "-c", "%s", data]));
  return length === source.capacity && /^RW \d+ /m.test((await readFile(context, draft)) ?? "");
}

export async function isUnfinishedVmdk(disk: DiskAt): Promise<boolean> {
  const [files, { draft, cloned }] = [await existing(disk), filesOf(disk.path)];
  return !files.includes(disk.path) && (files.includes(draft) || files.includes(cloned));
}

export async function discardVmdk(disk: DiskAt): Promise<void> {
  if (!(await isUnfinishedVmdk(disk))) return;
  const { context, path } = disk;
  const [found, { draft, data }] = [await existing(disk), filesOf(path)];
  const files = found.filter((file) => file !== data || found.includes(draft));
  const users = await usersOf(context, files);
  await eraseFiles(context, clear(context, [{ label: "an unfinished copy", files, users }]));
}
