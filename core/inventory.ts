import { maintenanceRefusals } from "./inventory-maintenance";
import { quorumOf } from "./k0s/quorum";
import { changedSettings } from "./k0s/spec";
import { own } from "./objects";
import type { InventoryCluster, InventoryInputs, InventoryMachine, Lost } from "./resources/inventory";

interface Step {
  readonly before: InventoryInputs;
  readonly after: InventoryInputs;
  /** What a machine of `before` is called now. Nothing if it leaves the stack. */
  nameNow(name: string): string | undefined;
}

export function isLost(lost: Lost, machine: string, host: string | undefined): boolean {
  return host === undefined ? lost.machines.includes(machine) : lost.hosts.includes(host);
}

/** Why a stack may not go from one inventory to the next, each as a sentence with its fix. */
export function inventoryRefusals(before: InventoryInputs, after: InventoryInputs): string[] {
  const step = { before, after, nameNow: successors(after.machines) };
  const clusterNow = successors(after.clusters);
  const clusters = Object.entries(before.clusters).flatMap(([oldName, old]) => {
    const name = clusterNow(oldName);
    const now = own(after.clusters, name ?? "");
    const refusals = movedMembers(old, name, step);
    if (now)
      refusals.push(
        ...changedSettings(old.fixed, now.fixed).map((change) => `${change}. Put it back, or make a new cluster.`),
      );
    if (now) refusals.push(...(after.restoring === name ? restoreRefusals : controllerRefusals)(old, now, step));
    return refusals.map((refusal) => `cluster ${name ?? oldName}: ${refusal}`);
  });
  const onHosts = maintenanceRefusals(before, after, step.nameNow);
  return [...mistypedRenames(before, after), ...onHosts, ...reusedAddresses(step), ...clusters];
}

type Named = Readonly<Record<string, { readonly renamedFrom?: string }>>;

/** A `renamedFrom` that matches nothing would make a blank machine, and delete the one that was meant. */
function mistypedRenames(before: InventoryInputs, after: InventoryInputs): string[] {
  const hostsOf = ({ machines }: InventoryInputs): Named =>
    Object.fromEntries(
      Object.values(machines).flatMap(({ host, hostRenamedFrom }) =>
        host ? [[host, { renamedFrom: hostRenamedFrom }]] : [],
      ),
    );
  const kinds: readonly (readonly [string, Named, Named])[] = [
    ["machine", before.machines, after.machines],
    ["cluster", before.clusters, after.clusters],
    ["host", hostsOf(before), hostsOf(after)],
  ];
  return kinds.flatMap(([noun, olds, news]) => {
    const nameNow = successors(news);
    const leaving = Object.keys(olds).filter((name) => nameNow(name) === undefined);
    return Object.entries(leaving.length > 0 ? news : {})
      .filter(([name, { renamedFrom }]) => renamedFrom !== undefined && !own(olds, name) && !own(olds, renamedFrom))
      .map(
        ([name, { renamedFrom }]) =>
          `${noun} ${name} has renamedFrom: ${renamedFrom}, but the state has neither name, and ${leaving.join(", ")} ` +
          "would be removed. Correct renamedFrom, or take it out.",
      );
  });
}

function successors(entries: Named): Step["nameNow"] {
  const renamed = new Map(Object.entries(entries).map(([name, { renamedFrom }]) => [renamedFrom, name]));
  return (name) => (Object.hasOwn(entries, name) ? name : renamed.get(name));
}

/** Deletes run last, so for a while both machines would have the address. */
function reusedAddresses({ before, after, nameNow }: Step): string[] {
  const holders = new Map(
    Object.entries(after.machines).flatMap(([name, { addresses }]) => addresses.map((each) => [each, name])),
  );
  return Object.entries(before.machines)
    .filter(([name, { host }]) => nameNow(name) === undefined && !isLost(after.lost, name, host))
    .flatMap(([name, { addresses }]) =>
      addresses.filter((each) => holders.has(each)).map((each) => [name, each] as const),
    )
    .map(
      ([name, address]) =>
        `${holders.get(address)} would take ${address} while ${name} still has it. ` +
        `Remove ${name} in one run and add the other in the next, or write renamedFrom: ${name} if they are one machine.`,
    );
}

function movedMembers(old: InventoryCluster, cluster: string | undefined, { after, nameNow }: Step): string[] {
  return Object.entries(after.clusters).flatMap(([name, now]) =>
    (["controllers", "workers"] as const).flatMap((list) => {
      const others = [...old.controllers, ...old.workers].filter(
        (member) => name !== cluster || !old[list].includes(member),
      );
      const listed = new Set<string | undefined>(now[list]);
      return others
        .map(nameNow)
        .filter((member) => listed.has(member))
        .map(
          (member) =>
            `${member} cannot move to the ${list} of ${name} in one step. Take it out, run up, and add it then.` +
            (cluster === undefined ? " If the cluster has a new name, write renamedFrom." : ""),
        );
    }),
  );
}

type Fate = "stays" | "removed" | "lost" | "rebuilt" | "off" | "readdressed";

function fateOf(name: string, now: InventoryCluster, { before, after, nameNow }: Step): Fate {
  const old = own(before.machines, name) as InventoryMachine;
  const next = own(after.machines, nameNow(name) ?? "");
  if (isLost(after.lost, name, old.host) && !next) return "lost";
  if (!next || !now.controllers.includes(nameNow(name) ?? "")) return old.running ? "removed" : "lost";
  if (next.generation > old.generation) return "rebuilt";
  if (old.address && next.address && old.address !== next.address) return "readdressed";
  return next.running ? "stays" : "off";
}

/** A restore looks for controllers with data only after the rebuilds, and then refuses. etcd must survive that. */
function restoreRefusals(old: InventoryCluster, now: InventoryCluster, step: Step): string[] {
  const vms = old.controllers.filter((name) => own(step.before.machines, name)?.host !== undefined);
  const those = (fate: Fate): string => vms.filter((name) => fateOf(name, now, step) === fate).join(", ");
  const [rebuilt, staying] = [those("rebuilt"), those("stays")];
  if (!rebuilt || !staying || controllerRefusals(old, now, step).length === 0) return [];
  return [
    `${rebuilt} would be erased, and a restore needs every controller blank. Raise the generation of ${staying} too.`,
  ];
}

function controllerRefusals(old: InventoryCluster, now: InventoryCluster, step: Step): string[] {
  const total = old.controllers.length;
  const those = (...fates: Fate[]): string[] =>
    old.controllers.filter((name) => fates.includes(fateOf(name, now, step)));
  const [down, leaving, off] = [those("lost", "rebuilt", "off"), those("removed", "lost", "rebuilt"), those("off")];
  const refusals = those("readdressed").map(
    (name) =>
      `etcd knows controller ${name} by its address, which cannot change in place. Put it back, or raise its generation too.`,
  );
  const restore = "take a backup, and bring the cluster back with `keelson restore`";
  if (off.length === total) return refusals;
  if (leaving.length === total) {
    const [who, fix] =
      total === 1
        ? ["its only controller", "Add two controllers first"]
        : ["all its controllers", "Change one at a time"];
    refusals.push(
      `this takes away ${who} (${leaving.join(", ")}), and the cluster's data with it. ${fix}, or ${restore}.`,
    );
  } else if (total - down.length < quorumOf(total)) {
    refusals.push(
      `with ${down.join(", ")} down, ${total - down.length} of ${total} controllers are left, and etcd needs ${quorumOf(total)} for its quorum. ` +
        `Change fewer at a time. If they are gone for good, ${restore}.`,
    );
  } else if (leaving.length > total / 2) {
    refusals.push(
      `this takes away ${leaving.length} of ${total} controllers at once (${leaving.join(", ")}), which risks etcd's quorum. Take away half or fewer in a run.`,
    );
  }
  return refusals;
}
