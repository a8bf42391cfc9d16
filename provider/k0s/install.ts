import { createHash } from "node:crypto";
import { isIpv6 } from "../../core/addresses";
import { UserError } from "../../core/errors";
import { renderK0sConfig } from "../../core/k0s/config";
import { cgroupRefusal } from "../../core/k0s/fitness";
import { ROLL_RECORD } from "../../core/k0s/roll";
import { forArchitecture } from "../../core/k0s/release";
import {
  FIND_BINARY,
  installArguments,
  K0S_CONFIG,
  K0S_DATA,
  K0S_FOLDER,
  K0S_MARK,
  K0S_TOKEN,
  secondAddressOf,
  setsNodeIp,
} from "../../core/k0s/service";
import { isDualStack } from "../../core/k0s/spec";
import { script } from "../../core/quoting";
import type { K0sClusterInputs, K0sMemberInputs } from "../../core/resources/k0s";
import { clear } from "../erasing/gate";
import { k0sDataOf, resetK0s } from "../erasing/k0s";
import { hasProgram, localCopy, upload } from "./files";
import type { Member } from "./member";
import { TAKE_ALL_BACK } from "./placed-files";
import type { K0sMark, Survey } from "./survey";

const NEXT_CONFIG = `${K0S_CONFIG}.next`;
const BUNDLE = `${K0S_DATA}/images/keelson-bundle.tar`;
const NEXT_BUNDLE = `${K0S_DATA}/keelson-bundle.next`;
/* eslint-disable no-restricted-syntax -- It removes only k0s's program and settings. */
/**
 * k0s writes containerd.toml, and `k0s reset` leaves it. One without k0s's own first line is the user's.
 * The mark goes last, so that an interrupted delete can be repeated.
 */
const REMOVE_FILES = `${TAKE_ALL_BACK}
${FIND_BINARY}
rm -f $k0s.next $k0s
cd ${K0S_FOLDER} 2>/dev/null || exit 0
if grep -qsx '# k0s_managed=true' containerd.toml; then rm containerd.toml; fi
for file; do rm -f -- "$file.new" "$file"; done
cd /; rmdir ${K0S_FOLDER}/containerd.d ${K0S_FOLDER} 2>/dev/null || true`;
/* eslint-enable no-restricted-syntax */
const KEEP_THEIRS = '[ ! -e "$1" ] || [ -e "$1.before-keelson" ] || cp -p "$1" "$1.before-keelson"';

/** What is on a member, ready to take effect. */
export interface Prepared {
  readonly binary: string;
  readonly binaryPath: string;
  readonly version: string;
  readonly newBinary: boolean;
  /** A controller's k0s.yaml. */
  readonly config?: string;
}

export function binaryFor(inputs: K0sClusterInputs, name: string, { architecture }: Survey): string {
  const digest = forArchitecture(inputs.binary, architecture);
  if (digest) return digest;
  throw new UserError(
    `${name} is ${architecture}, and there is a k0s only for ${Object.keys(inputs.binary).join(", ")}`,
  );
}

export function hasBinary(inputs: K0sMemberInputs, { mark, ...seen }: Survey): boolean {
  return mark?.binary === binaryFor(inputs, inputs.machine, seen) && mark.version === seen.version;
}

/** Puts the binary and k0s.yaml beside the ones in use, and checks them. Nothing that runs is disturbed. */
export async function stageBinaryAndConfig(member: Member, inputs: K0sMemberInputs, seen: Survey): Promise<Prepared> {
  const { context, name } = member;
  const binary = binaryFor(inputs, name, seen);
  const newBinary = !hasBinary(inputs, seen);
  const { binaryPath } = seen;
  const program = newBinary ? `${binaryPath}.next` : binaryPath;
  const version = newBinary ? await sendBinary(member, inputs, binary, seen) : (seen.version ?? "");
  // The membership step has judged this already, unless only the binary tells its version.
  const refusal = inputs.workloads && newBinary && cgroupRefusal(seen.cgroupVersion, version, inputs.spec);
  if (refusal) throw new UserError(`${name}: ${refusal}`);
  if (inputs.role === "worker") return { binary, binaryPath, version, newBinary };

  const { address, apiAddress, vrrpPassword, controllers, spec } = inputs;
  const peers = controllers.map((controller) => controller.address).filter(Boolean);
  const config = renderK0sConfig(spec, { address, apiAddress, peers, vrrpPassword, device: seen.device });
  // Some settings, such as IPv6 alone, are valid only behind a gate.
  const gates = inputs.flags.filter((flag) => flag.startsWith("--feature-gates="));
  await context.step(`check k0s.yaml on ${name}`, async () => {
    await member.writeFile(NEXT_CONFIG, config);
    await member.run([program, "config", "validate", `--config=${NEXT_CONFIG}`, ...gates]);
  });
  return { binary, binaryPath, version, newBinary, config };
}

async function sendBinary(member: Member, inputs: K0sMemberInputs, digest: string, seen: Survey): Promise<string> {
  const [path, to] = [await localCopy(member.context, inputs, digest), `${seen.binaryPath}.next`];
  return member.context.step(`copy k0s to ${member.name}`, async () => {
    if (!seen.hasNextBinary || !(await hasProgram(member, to, digest))) await upload(member, path, to, digest, "755");
    const version = (await member.run([to, "version"])).trim();
    if (inputs.version === undefined || inputs.version === version) return version;
    throw new UserError(
      `the binary is k0s ${version}, but the cluster's version is ${inputs.version}. Make them agree`,
    );
  });
}

/** Moves what was prepared into place. k0s must be stopped. */
export async function activateStagedFiles(member: Member, prepared: Prepared, mark: K0sMark): Promise<K0sMark> {
  const { binary, binaryPath, version, newBinary, config } = prepared;
  if (newBinary) await member.run(["mv", `${binaryPath}.next`, binaryPath]);
  const configSha256 = config && createHash("sha256").update(config).digest("hex");
  if (config !== undefined) {
    if (!mark.configSha256) {
      await member.run(script(KEEP_THEIRS, K0S_CONFIG));
      // Before ours is in place, or the run after an interrupted one would keep that as theirs.
      await member.saveMark({ ...mark, configSha256 });
    }
    await member.run(["mv", NEXT_CONFIG, K0S_CONFIG]);
  }
  return member.saveMark({ ...mark, binary, version, configSha256 });
}

/** Writes the service. Only the controller that starts a cluster goes without a token, and only until it is ready. */
export async function installService(
  member: Member,
  inputs: K0sMemberInputs,
  seen: Survey,
  mark: K0sMark,
  token?: string,
): Promise<void> {
  if (token !== undefined) await member.writeFile(K0S_TOKEN, token);
  const tokenFile = token === undefined ? [] : [`--token-file=${K0S_TOKEN}`];
  await member.k0s([...installArguments(inputs, mark.nodeName, secondAddress(member, inputs, seen)), ...tokenFile]);
}

/** In a dual-stack cluster, the member's address of the other family. `--node-ip` keeps k0s from looking for it. */
function secondAddress(member: Member, inputs: K0sMemberInputs, seen: Survey): string | undefined {
  const { spec, address, workloads } = inputs;
  if (!workloads || !isDualStack(spec) || setsNodeIp(inputs)) return undefined;
  const found = secondAddressOf(address, seen.deviceAddresses, spec);
  if (found) return found;
  member.context.warn(
    `${member.name} has no ${isIpv6(address) ? "IPv4" : "IPv6"} address beside ${address}, so its node has only that. ` +
      "Give it one, or name both in its kubeletArgs, as --node-ip=FIRST,SECOND.",
  );
  return undefined;
}

/** k0s imports a bundle when it appears, so this takes no restart. */
export async function syncBundle(
  member: Member,
  inputs: K0sMemberInputs,
  seen: Survey,
  mark: K0sMark,
): Promise<K0sMark> {
  const bundle = inputs.workloads ? forArchitecture(inputs.bundle, seen.architecture) : undefined;
  if (bundle === mark.bundle) return mark;
  return member.context.step(`copy the image bundle to ${member.name}`, async () => {
    // eslint-disable-next-line no-restricted-syntax -- The bundle is our own upload.
    if (bundle === undefined) await member.run(["rm", "-f", BUNDLE]);
    else {
      await upload(member, await localCopy(member.context, inputs, bundle), NEXT_BUNDLE, bundle, "644");
      await member.run(script('mkdir -p "$(dirname "$2")" && mv "$1" "$2"', NEXT_BUNDLE, BUNDLE));
    }
    return member.saveMark({ ...mark, bundle });
  });
}

/** Erases k0s, its data and our files, and brings back the files that ours replaced. */
export async function uninstall(member: Member): Promise<void> {
  await resetK0s(member, clear(member.context, [k0sDataOf(member, member.owner.cluster)]));
  await member.run(script(REMOVE_FILES, K0S_CONFIG, NEXT_CONFIG, K0S_TOKEN, ROLL_RECORD, K0S_MARK));
}
