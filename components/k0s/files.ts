import { createHash } from "node:crypto";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { pipeline } from "node:stream/promises";
import { codeOf, InvalidValue, messageOf, UserError } from "../../core/errors";
import { holdsCredential } from "../../core/k0s/node-files";
import { binaryUrl, K0S_RELEASES } from "../../core/k0s/release";
import { expandHome } from "../../core/paths";
import {
  type ByArchitecture,
  type K0sClusterInputs,
  PIN_K0S,
  type PinK0sArgs,
  type PinK0sResult,
} from "../../core/resources/k0s";
import { decodeText } from "../../core/text";
import type { Deployment } from "../deployment";
import { resolved } from "../resource";
import type { Output } from "../sdk";
import type { DeployedArgs } from "./args";

const LARGEST_TEXT_BYTES = 4 * 2 ** 20;
const LARGEST_KEY_BYTES = 64 * 1024;

export type K0sFiles = Pick<K0sClusterInputs, "binary" | "bundle" | "sources">;

interface Sources {
  readonly version?: string;
  readonly binary?: string | ByArchitecture;
  readonly imageBundle?: string | ByArchitecture;
  readonly mirror?: string;
}

type File = readonly [architecture: string, digest: string, source: string];

/** The binary and the image bundle by their contents, and where each comes from. */
export function identifyFiles({ deployment, version, binary, imageBundle, mirror }: DeployedArgs): Output<K0sFiles> {
  return resolved<Sources>({ version, binary, imageBundle, mirror }).apply((known) => digestsOf(known, deployment));
}

async function digestsOf(args: Sources, deployment: Deployment): Promise<K0sFiles> {
  const [binaries, bundles] = await Promise.all([
    args.binary === undefined ? releaseFiles(args, deployment) : localFiles(args.binary),
    localFiles(args.imageBundle ?? {}),
  ]);
  const digests = (files: readonly File[]): ByArchitecture => Object.fromEntries(files);
  const sources = Object.fromEntries([...binaries, ...bundles].map(([, digest, source]) => [digest, source]));
  return { binary: digests(binaries), bundle: digests(bundles), sources };
}

async function releaseFiles({ version = "", mirror = K0S_RELEASES }: Sources, deployment: Deployment): Promise<File[]> {
  const { lockFile } = deployment;
  const { digests } = await deployment.invoke<PinK0sArgs, PinK0sResult>(PIN_K0S, { version, mirror, lockFile });
  return Object.entries(digests).map(([architecture, digest]) => [
    architecture,
    digest,
    binaryUrl(mirror, version, architecture),
  ]);
}

function localFiles(paths: string | ByArchitecture): Promise<File[]> {
  const entries = Object.entries(typeof paths === "string" ? { any: paths } : paths);
  return Promise.all(
    entries.map(async ([architecture, given]): Promise<File> => {
      const { digest, source } = await digestOfLocal(given);
      return [architecture, digest, source];
    }),
  );
}

export async function digestOfLocal(given: string): Promise<{ source: string; digest: string }> {
  const [source, hash] = [expandHome(given, homedir()), createHash("sha256")];
  await pipeline(createReadStream(source, { highWaterMark: 2 ** 20 }), hash).catch((error: unknown) => {
    throw new UserError(`${given} cannot be read: ${messageOf(error)}`);
  });
  return { source, digest: `sha256:${hash.digest("hex")}` };
}

/** Throws `InvalidValue` unless the path leads to a file. */
export function sizeOfLocal(path: string): number {
  const stats = atLocal(path, (full) => statSync(full));
  if (stats.isFile()) return stats.size;
  throw new InvalidValue("not a file", "Give the path of a file.");
}

export function readLocalText(path: string): string {
  if (sizeOfLocal(path) > LARGEST_TEXT_BYTES) throw new InvalidValue("larger than 4 MiB", "Use a smaller file.");
  return atLocal(path, (full) => decodeText(readFileSync(full)));
}

/** Whether a file looks like a key or a login. A large one is a program or an archive, where such words mean nothing. */
export function localHoldsCredential(path: string): boolean {
  return sizeOfLocal(path) <= LARGEST_KEY_BYTES && holdsCredential(atLocal(path, (full) => readFileSync(full, "utf8")));
}

function atLocal<Result>(path: string, use: (full: string) => Result): Result {
  try {
    return use(expandHome(path, homedir()));
  } catch (error) {
    throw new InvalidValue(`cannot be read (${codeOf(error)})`, `Paths are relative to ${process.cwd()}.`);
  }
}
