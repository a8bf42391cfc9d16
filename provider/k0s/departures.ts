import type { K0sMembershipInputs, K0sRosterEntry } from "../../core/resources/k0s";
import { isLost } from "../../core/inventory";
import type { ControlPlane } from "./control-plane";
import { evictController } from "./evict";
import { KubeNodes } from "./kube-nodes";
import { Member } from "./member";

/** Those of the old roster whose node, or whose place in etcd, nobody has in the new one. */
export function departuresFrom(before: readonly K0sRosterEntry[], now: readonly K0sRosterEntry[]): K0sRosterEntry[] {
  const keepsPlace = (old: K0sRosterEntry, entry: K0sRosterEntry): boolean =>
    old.role === entry.role &&
    old.nodeName === entry.nodeName &&
    (old.role === "worker" || old.address === entry.address);
  return before.filter((old) => !now.some((entry) => keepsPlace(old, entry)));
}

/** Of those who depart, the ones whose machine leaves the cluster too, and is not lost. */
export function takenOut(
  { controllers, workers, lost }: K0sMembershipInputs,
  departing: readonly K0sRosterEntry[],
): K0sRosterEntry[] {
  const stays = (old: K0sRosterEntry): boolean =>
    [...controllers, ...workers].some((now) => now.machine === old.machine || now.incarnation === old.incarnation);
  return departing.filter((old) => !stays(old) && !isLost(lost, old.machine, old.host));
}

/** Drains and evicts members through the controllers that stay. Their machines are deleted later. */
export async function seeOff(
  plane: ControlPlane,
  inputs: K0sMembershipInputs,
  departing: readonly K0sRosterEntry[],
): Promise<void> {
  const { context } = plane;
  const nodes = new KubeNodes(plane);
  const present = departing.filter(({ machine, host }) => !isLost(inputs.lost, machine, host));
  await drainAll(plane, present, inputs.drainTimeoutSeconds);

  const alive = new Map<K0sRosterEntry, Member>();
  await Promise.all(
    present.map(async (entry) => {
      const member = new Member(context, inputs, entry);
      const seen = await member.trySurvey().catch(() => undefined);
      if (seen && "active" in seen && seen.active && member.owns(seen)) alive.set(entry, member);
    }),
  );
  // The dead go first: each of them that is gone makes the quorum easier to keep.
  for (const entry of departing.toSorted((a, b) => Number(alive.has(a)) - Number(alive.has(b)))) {
    const { machine, role, address, nodeName } = entry;
    if (role === "controller") await evictController(plane, machine, address, [nodeName]);
    else await context.step(`delete node ${machine}`, () => nodes.delete(nodeName));
    // Left running, it could hold the virtual address, or register again.
    await context.step(`stop k0s on ${machine}`, async () => alive.get(entry)?.stop("for good"));
  }
}

async function drainAll(
  plane: ControlPlane,
  departing: readonly K0sRosterEntry[],
  timeoutSeconds: number,
): Promise<void> {
  const nodes = new KubeNodes(plane);
  const leaving = (await nodes.list()).filter(
    ({ name, ready }) => ready && departing.some(({ nodeName }) => nodeName === name),
  );
  const open = leaving.filter(({ cordoned }) => !cordoned);
  try {
    // All are cordoned first, so that no pod moves to a node that is about to go too.
    for (const { name } of open) await nodes.cordon(name);
    for (const { name } of leaving) await plane.context.step(`drain ${name}`, () => nodes.drain(name, timeoutSeconds));
  } catch (error) {
    await Promise.allSettled(open.map(({ name }) => nodes.uncordon(name)));
    throw error;
  }
}
