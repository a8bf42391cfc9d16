import { BACKUP_TIMER_PATHS } from "../../core/k0s/backup-timer";
import { CONTAINERD_CONFIG, NVIDIA_DROP_IN, nvidiaDropIn, REGISTRIES_DROP_IN } from "../../core/k0s/containerd";
import { hasMemberFiles, isInPlace, memberFiles } from "../../core/k0s/member-files";
import { NEED_PATHS } from "../../core/k0s/needs";
import { script } from "../../core/quoting";
import type { K0sMemberInputs } from "../../core/resources/k0s";
import type { Member } from "./member";
import { type FileChanges, listPlacedFiles, NO_FILE_CHANGES } from "./placed-files";
import type { Survey } from "./survey";

const ADDRESSES = `ip -o address show dev "$1" scope global | while read -r _ _ _ cidr _; do echo "$cidr"; done`;
const OWN_CONFIG = `[ ! -e ${CONTAINERD_CONFIG} ] || grep -qx '# k0s_managed=true' ${CONTAINERD_CONFIG} || echo own`;

/** How a member's files differ from what its registries, proxy and `files` ask for, under this version of k0s. */
export async function planMemberFiles(
  member: Member,
  inputs: K0sMemberInputs,
  seen: Survey,
  k0sVersion: string,
): Promise<FileChanges> {
  if (!seen.hasPlacedFiles && !hasMemberFiles(inputs)) return NO_FILE_CHANGES;
  const placed = await listPlacedFiles(member);
  const wanted = memberFiles(inputs, k0sVersion, inputs.proxy ? await addressesWithPrefixes(member, inputs, seen) : []);
  const kept = [...wanted.map(({ path }) => path), ...Object.values(NEED_PATHS), ...BACKUP_TIMER_PATHS];
  return {
    write: wanted.filter((file) => !isInPlace(file, placed)),
    takeBack: placed.map(({ path }) => path).filter((path) => !kept.includes(path)),
  };
}

/** As `planMemberFiles`, for a k0s that is about to start. An add-on's drop-in must be in that k0s's format too. */
export async function planFilesForStart(
  member: Member,
  inputs: K0sMemberInputs,
  seen: Survey,
  k0sVersion: string,
): Promise<FileChanges> {
  const changes = await planMemberFiles(member, inputs, seen, k0sVersion);
  if (changes.write.some(({ path }) => path === REGISTRIES_DROP_IN)) await warnOfOwnConfig(member, "`registries`");
  const placed = seen.hasPlacedFiles ? await listPlacedFiles(member) : [];
  if (!placed.some(({ path }) => path === NVIDIA_DROP_IN)) return changes;
  return { ...changes, write: [...changes.write, nvidiaDropIn(k0sVersion)] };
}

/** k0s imports no drop-in once the user has taken its main file over. */
export async function warnOfOwnConfig(member: Member, what: string): Promise<void> {
  if ((await member.run(script(OWN_CONFIG))).trim() === "") return;
  member.context.warn(
    `${member.name} has a ${CONTAINERD_CONFIG} of its own, so ${what} may have no effect there. ` +
      "Move its settings to a file in containerd.d, delete it, and restart k0s.",
  );
}

async function addressesWithPrefixes(member: Member, { address }: K0sMemberInputs, seen: Survey): Promise<string[]> {
  if (!seen.device) return [];
  const listed = (await member.run(script(ADDRESSES, seen.device))).split("\n");
  const lasting = [...new Set([address, ...seen.deviceAddresses])];
  return lasting.flatMap((each) => listed.find((cidr) => cidr.startsWith(`${each}/`)) ?? []);
}
