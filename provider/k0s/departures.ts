import type { K0sMembershipInputs, K0sRosterEntry } from "../../core/resources/k0s";
import { isLost } from "../../core/inventory";
import type { ControlPlane, Sighting } from "./control-plane";
import { evictController } from "./evict";
import { KubeNodes } from "./kube-nodes";
import { Member } from "./member";
import { whileNoRoll } from "./roll-guard";

/** Those of the old roster whose node, or whose place in etcd, nobody has in the new one. */
export function departuresFrom(before: readonly K0sRosterEntry[], now: readonly K0sRosterEntry[]): K0sRosterEntry[] {
  const keepsPlace = (old: K0sRosterEntry, entry: K0sRosterEntry): boolean =>
    old.role === entry.role &&
    old.nodeName === entry.nodeName &&
    (old.role === "worker" || old.address === entry.address);
  return before.filter((old) => !now.some((entry) => keepsPlace(old, entry)));
}

/** Whether a controller was evicted at its turn to be rebuilt, and its machine has joined again since. */
export function hasRejoined(old: K0sRosterEntry, sightings: readonly Sighting[]): boolean {
  const { member, seen } = sightings.find((each) => each.member.name === old.machine) ?? {};
  const rebuilt = old.host !== undefined && member?.facts.incarnation !== old.incarnation;
  return old.role === "controller" && rebuilt && seen?.mark?.joined === true;
}

/** Of those who depart, the ones whose machine leaves the cluster too, and is not lost. */
export function leavingWithMachine(
  { controllers, workers, lost }: K0sMembershipInputs,
  departing: readonly K0sRosterEntry[],
): K0sRosterEntry[] {
  const stays = (old: K0sRosterEntry): boolean =>
    [...controllers, ...workers].some((now) => now.machine === old.machine || now.incarnation === old.incarnation);
  return departing.filter((old) => !stays(old) && !isLost(lost, old.machine, old.host));
}

/** Drains and evicts members through the controllers that stay. Their machines are deleted later. */
export function drainAndEvict(
  plane: ControlPlane,
  inputs: K0sMembershipInputs,
  departing: readonly K0sRosterEntry[],
): Promise<void> {
  const addresses = departing.map(({ address }) => address);
  return whileNoRoll(plane, addresses, () => takeOut(plane, inputs, departing));
}

async function takeOut(
  plane: ControlPlane,
  inputs: K0sMembershipInputs,
  departing: readonly K0sRosterEntry[],
): Promise<void> {
  const { context } = plane;
  const nodes = new KubeNodes(plane);
  const present = departing.filter(({ machine, host }) => !isLost(inputs.lost, machine, host));
  const leaving = (await nodes.list()).filter(
    ({ name, ready }) => ready && present.some(({ nodeName }) => nodeName === name),
  );
  await nodes.drainAll(leaving, inputs.drainTimeoutSeconds);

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
