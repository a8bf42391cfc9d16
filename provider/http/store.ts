import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { UserError } from "../../core/errors";
import { cacheDir } from "../local/cache";

/** A file in the cache, named by its content. Callers only read it. */
export interface CachedFile {
  readonly path: string;
  readonly sha256: string;
}

export interface Digest {
  readonly algorithm: "sha256" | "sha512";
  readonly hex: string;
}

/** Content that is not what its digest promised. */
export class ChecksumError extends UserError {}

/** The files that this process has hashed, each with the size and time that it had then. */
const verified = new Map<string, string>();

export function parseDigest(text: string): Digest {
  const match = /^(?:sha256:([0-9a-f]{64})|sha512:([0-9a-f]{128}))$/.exec(text.toLowerCase());
  if (match?.[1]) return { algorithm: "sha256", hex: match[1] };
  if (match?.[2]) return { algorithm: "sha512", hex: match[2] };
  throw new UserError(`"${text}" is not a digest: write sha256: and 64 hex digits, or sha512: and 128.`);
}

/** The cached file with this digest. One that was damaged since is discarded. */
export async function findCached(digest: Digest): Promise<CachedFile | undefined> {
  const sha256 = digest.algorithm === "sha256" ? digest.hex : await readFile(pathOf(digest), "utf8").catch(() => "");
  if (!/^[0-9a-f]{64}$/.test(sha256)) return undefined;
  const path = pathOf({ algorithm: "sha256", hex: sha256 });
  const stamp = await stampOf(path);
  if (!stamp) return undefined;
  if (verified.get(path) !== stamp) {
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
    if (hash.digest("hex") !== sha256) return rm(path, { force: true }).then(() => undefined);
    verified.set(path, stamp);
  }
  return { path, sha256 };
}

/** Whether the cache has a file by this digest. Unlike `findCached`, it reads nothing and discards nothing. */
export function isCached(digest: string): boolean {
  return existsSync(pathOf(parseDigest(digest)));
}

/** Writes content into the cache, whole and verified or not at all. `source` names it in errors. */
export async function store(content: AsyncIterable<Buffer>, source: string, expected?: Digest): Promise<CachedFile> {
  const partial = join(cacheDir("downloads"), `partial-${randomUUID()}`);
  const own = createHash("sha256");
  const other = expected?.algorithm === "sha512" ? createHash("sha512") : undefined;
  async function* hashed(): AsyncGenerator<Buffer> {
    for await (const chunk of content) {
      own.update(chunk);
      other?.update(chunk);
      yield chunk;
    }
  }
  const file = createWriteStream(partial);
  const closed = new Promise<void>((done) => file.once("close", done));
  try {
    await pipeline(hashed, file);
    const sha256 = own.digest("hex");
    const actual = other?.digest("hex") ?? sha256;
    if (expected && actual !== expected.hex) {
      throw new ChecksumError(
        `${source} has the wrong checksum: expected ${expected.algorithm}:${expected.hex}, ` +
          `got ${expected.algorithm}:${actual}. Nothing was kept.`,
      );
    }
    const path = pathOf({ algorithm: "sha256", hex: sha256 });
    await rename(partial, path);
    if (expected && other) await writeFile(pathOf(expected), sha256);
    verified.set(path, await stampOf(path));
    return { path, sha256 };
  } finally {
    await closed;
    await rm(partial, { force: true });
  }
}

/** A `sha256-` file is the content; a `sha512-` file holds the SHA-256 of the same content. */
function pathOf({ algorithm, hex }: Digest): string {
  return join(cacheDir("downloads"), `${algorithm}-${hex}`);
}

async function stampOf(path: string): Promise<string> {
  const info = await stat(path).catch(() => undefined);
  return info ? `${info.size} ${info.mtimeMs}` : "";
}
