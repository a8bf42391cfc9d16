import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { digestFromChecksums } from "../../core/checksums";
import { UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import { digestOf } from "../../core/names";
import { stableJson } from "../../core/objects";
import { expandHome } from "../../core/paths";
import type { ImageSource, PinImageArgs } from "../../core/resources/image";
import { cacheDir } from "../local/cache";
import { LockFile } from "../local/lock-file";
import type { PluginFunction } from "../plugin/resource";

const http = lazy<typeof import("../http")>(__filename, "../http");

export interface ImagePin {
  readonly digest: string;
}

export const pinImage: PluginFunction<PinImageArgs, ImagePin> = ({ source, lockFile }, { signal }) =>
  digestOfImage(source, new LockFile(lockFile), { signal });

/** The key of a source in the lock file's `images`, if it has one. It holds no credential. */
export function lockKeyOf(source: ImageSource): string | undefined {
  if (source.kind !== "url" || source.sha256) return undefined;
  const { origin, pathname } = new URL(source.url);
  return origin + pathname;
}

/** The contents that a source stands for. A URL's checksums are read only while the lock file has no pin for it. */
export async function digestOfImage(
  source: ImageSource,
  lock: LockFile,
  { signal, update = false }: { readonly signal?: AbortSignal; readonly update?: boolean },
): Promise<ImagePin> {
  if (source.kind === "build") return { digest: `recipe:${digestOf(stableJson(source.recipe))}` };
  if (source.sha256) return { digest: `sha256:${source.sha256}` };
  if (source.kind === "file") return { digest: await digestOfFile(localPath(source.file)) };

  const key = lockKeyOf(source) ?? source.url;
  const pinned = update ? undefined : lock.get<ImagePin>("images", key);
  if (pinned) return pinned;
  if (!source.checksums) throw new UserError(`The image ${key} needs sha256 or checksums, or it cannot be verified.`);
  const name = decodeURIComponent(key.slice(key.lastIndexOf("/") + 1));
  const digest = digestFromChecksums(await http().fetchText(source.checksums, { signal }), name);
  if (!digest) {
    const list = http().displayUrl(new URL(source.checksums));
    throw new UserError(`${list} has no SHA-256 or SHA-512 checksum for ${name}.`);
  }
  lock.set("images", key, { digest });
  return { digest };
}

export function localPath(file: string): string {
  return resolve(expandHome(file, homedir()));
}

/** Remembered while the file stays as it is, so that a preview does not read gigabytes. */
export async function digestOfFile(path: string): Promise<string> {
  if (!existsSync(path)) throw new UserError(`The image ${path} does not exist.`);
  const { ino, size, mtimeMs, ctimeMs } = statSync(path);
  const memo = join(cacheDir("file-digests"), digestOf(path, ino, size, mtimeMs, ctimeMs));
  const remembered = existsSync(memo) ? readFileSync(memo, "utf8") : "";
  if (/^sha256:[0-9a-f]{64}$/.test(remembered)) return remembered;

  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  const digest = `sha256:${hash.digest("hex")}`;
  writeFileSync(memo, digest);
  return digest;
}
