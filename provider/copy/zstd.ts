import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { cannotCopy } from "../../core/copy/read-qcow2";
import { firstFrame } from "../../core/copy/zstd";
import { UserError } from "../../core/errors";

const run = promisify(execFile);

/** Node.js 20 cannot unpack zstd itself. */
export async function requireZstd(path: string): Promise<void> {
  await run("zstd", ["--version"]).catch(() => {
    throw new UserError(`${path} is compressed with zstd. Install the program zstd on this computer.`);
  });
}

/** Unpacks clusters of one file, all in one run of the program. */
export async function unpackZstd(path: string, stored: readonly Buffer[], clusterBytes: number): Promise<Buffer[]> {
  const frames = stored.flatMap((each) => firstFrame(each) ?? []);
  const bytes = stored.length * clusterBytes;
  const unpacking = run("zstd", ["--decompress", "--stdout"], { encoding: "buffer", maxBuffer: bytes });
  unpacking.child.stdin?.on("error", () => undefined).end(Buffer.concat(frames));
  const output = (await unpacking.catch(() => undefined))?.stdout;
  if (output?.length !== bytes) throw cannotCopy(path, "has a damaged cluster");
  return stored.map((_, index) => output.subarray(index * clusterBytes, (index + 1) * clusterBytes));
}
