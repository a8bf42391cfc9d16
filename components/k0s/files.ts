import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { homedir } from "node:os";
import { pipeline } from "node:stream/promises";
import { messageOf, UserError } from "../../core/errors";
import { binaryUrl, K0S_RELEASES } from "../../core/k0s/release";
import { expandHome } from "../../core/paths";
import {
  type ByArchitecture,
  type K0sClusterInputs,
  PIN_K0S,
  type PinK0sArgs,
  type PinK0sResult,
} from "../../core/resources/k0s";
import type { K0sClusterArgs } from "./args";

export type K0sFiles = Pick<K0sClusterInputs, "binary" | "bundle" | "sources">;

type File = readonly [architecture: string, digest: string, source: string];

/** The binary and the image bundle by their contents, and where each comes from. */
export async function identifyFiles(args: K0sClusterArgs): Promise<K0sFiles> {
  const [binaries, bundles] = await Promise.all([
    args.binary === undefined ? releaseFiles(args) : localFiles(args.binary),
    localFiles(args.imageBundle ?? {}),
  ]);
  const digests = (files: readonly File[]): ByArchitecture => Object.fromEntries(files);
  const sources = Object.fromEntries([...binaries, ...bundles].map(([, digest, source]) => [digest, source]));
  return { binary: digests(binaries), bundle: digests(bundles), sources };
}

async function releaseFiles({ deployment, version = "", mirror = K0S_RELEASES }: K0sClusterArgs): Promise<File[]> {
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
      const [path, hash] = [expandHome(given, homedir()), createHash("sha256")];
      await pipeline(createReadStream(path), hash).catch((error: unknown) => {
        throw new UserError(`${given} cannot be read: ${messageOf(error)}`);
      });
      return [architecture, `sha256:${hash.digest("hex")}`, path];
    }),
  );
}
