import { createReadStream } from "node:fs";
import { UserError } from "../../core/errors";
import { binaryDigests, checksumsUrl } from "../../core/k0s/release";
import { lazy } from "../../core/lazy";
import { required } from "../../core/objects";
import { script } from "../../core/quoting";
import type { ByArchitecture, K0sClusterInputs, PinK0sArgs, PinK0sResult } from "../../core/resources/k0s";
import { isSha256, LockFile } from "../local/lock-file";
import type { Context } from "../plugin/context";
import type { PluginFunction } from "../plugin/resource";
import { SHA256 } from "../ssh/digest";
import type { Member } from "./member";

const http = lazy<typeof import("../http")>(__filename, "../http");

const LOCK_SECTION = "k0s";
const HAS_DIGEST = `[ "sha256:$(${SHA256} <"$1" | cut -c1-64)" = "$2" ]`;
// eslint-disable-next-line no-restricted-syntax -- It removes only its own upload.
const REJECT = `rm -f "$1"; echo "the copy does not have the digest $2" >&2; exit 1`;
const RECEIVE = `set -e; mkdir -p "$(dirname "$1")"; cat > "$1"
if ! ${HAS_DIGEST}; then ${REJECT}; fi
chmod "$3" "$1"; sync "$1"`;

export const pinK0s: PluginFunction<PinK0sArgs, PinK0sResult> = ({ version, mirror, lockFile }, context) =>
  context.step(`look up k0s ${version}`, async () => {
    const lock = lockFile === undefined ? undefined : new LockFile(lockFile);
    return { digests: await releaseDigests(version, mirror, { lock, signal: context.signal }) };
  });

/** The digests of a release's binaries: from the lock file, or else from the release, and then locked. */
export async function releaseDigests(
  version: string,
  mirror: string,
  { lock, signal, update }: { readonly lock?: LockFile; readonly signal?: AbortSignal; readonly update?: boolean },
): Promise<ByArchitecture> {
  const locked = update
    ? undefined
    : lock?.get<ByArchitecture>(LOCK_SECTION, version, (pin) => Object.values(pin).every(isSha256));
  if (locked) return locked;
  const url = checksumsUrl(mirror, version);
  const digests = binaryDigests(await http().fetchText(url, { signal }), version);
  if (Object.keys(digests).length === 0) {
    throw new UserError(`${http().displayUrl(new URL(url))} lists no k0s-${version}-amd64, -arm64 or -arm`);
  }
  lock?.set(LOCK_SECTION, version, digests);
  return digests;
}

/** The path of a file on this computer. A URL is downloaded, verified and cached. */
export async function localCopy(context: Context, { sources }: K0sClusterInputs, digest: string): Promise<string> {
  const source = required(sources, digest);
  if (!/^https?:\/\//.test(source)) return source;
  const { signal, progress } = context;
  return (await context.step("download k0s", () => http().download(source, { digest, signal, progress }))).path;
}

/** Copies a file to a member, and verifies it there. */
export async function upload(member: Member, from: string, to: string, digest: string, mode: string): Promise<void> {
  await member.run(script(RECEIVE, to, digest, mode), {
    stdin: createReadStream(from, { highWaterMark: 2 ** 20 }),
    timeoutSeconds: 600,
  });
}

/** Whether a member has such a copy already, whole and ready to run. */
export async function hasProgram(member: Member, path: string, digest: string): Promise<boolean> {
  return (await member.run(script(`[ -x "$1" ] && ${HAS_DIGEST} && echo yes || true`, path, digest))).includes("yes");
}
