import type { Candidate } from "../../core/erasing";
import { FIND_BINARY, K0S_DATA } from "../../core/k0s/service";
import { script } from "../../core/quoting";
import type { Member } from "../k0s/member";
import type { Cleared } from "./gate";

/**
 * `k0s reset` empties whatever is mounted in k0s's folders, so those mounts are held elsewhere meanwhile. The volumes
 * of pods are unmounted for good. What would make a later k0s take a kept disk for its own is renamed, not erased.
 * The script outlives its connection, so that the mounts always come back. It prints them.
 */
const RESET = String.raw`${FIND_BINARY}
[ -x $k0s ] || exit 0
trap '' HUP PIPE
data=$(readlink -f ${K0S_DATA})
mounts=$(awk -v data="$data" '{ at = $5 "/" }
  index(at, data "/") != 1 && index(at, "/run/k0s/") != 1 { next }
  at ~ "^/run/k0s/containerd/." || index(at, data "/containerd/tmpmounts/") == 1 { next }
  { path = $5; gsub(/\\/, "&0", path); print path, (at ~ "/kubelet/(pods|plugins)/." || $4 == $5 ? "drop" : "hold") }
' /proc/self/mountinfo | LC_ALL=C sort -u)
each() {
  printf '%s\n' "$mounts" | awk 'NF { print NR, $0 }' | sort -n $2 | while read -r number escaped kind; do
    at=$(printf %b "$escaped"); held=/run/keelson-held.$$.$number
    "$1" $kind || exit
  done
}
hold() {
  [ "$1" = hold ] || return 0
  if [ -d "$at" ]; then mkdir $held; else touch $held; fi && mount --bind "$at" $held && mount --make-private $held
}
detach() { while mountpoint -q "$at"; do umount -l "$at" || return; done; }
restore() {
  mountpoint -q $held || return 0
  if [ -d $held ]; then mkdir -p "$at"; else mkdir -p "$(dirname "$at")" && touch "$at"; fi
  mountpoint -q "$at" || { mount --bind $held "$at" && mount --make-shared "$at"; } || return
  umount $held && rm -d $held && printf '%s\n' "$at"
}
each hold && each detach -r && $k0s reset >&2
code=$?
each restore || exit
[ $code = 0 ] || exit $code
stamp=$(date -u +%Y%m%dT%H%M%SZ)
for old in etcd/member db pki manifests kubelet/pki kubelet.conf kubelet-bootstrap.conf worker-profile.yaml; do
  [ ! -e "$data/$old" ] || mv "$data/$old" "$data/$old.before-$stamp" || exit
done`;

/** A member's etcd data, certificates, images and pods' scratch space. `cluster` is given where it leaves that. */
export function k0sDataOf({ name }: Pick<Member, "name">, cluster?: string): Candidate {
  return { label: `k0s's data on ${name}`, files: [K0S_DATA], users: [], cluster };
}

/** Stops k0s, and erases its service and data. */
export async function resetK0s(member: Member, cleared: readonly Cleared[]): Promise<void> {
  if (cleared.length === 0) return;
  await member.stop();
  const kept = (await member.run(script(RESET), { timeoutSeconds: 600 })).split("\n").filter(Boolean);
  for (const mount of kept) member.context.info(`kept what is mounted at ${mount} on ${member.name}.`);
}
