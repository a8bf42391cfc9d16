import { addressOf } from "./addresses";
import { fixedSettings } from "./k0s/spec";
import {
  isLost,
  isRunning,
  type K0sMemberLayout,
  type Layout,
  type MachineLayout,
  machinesOf,
  staticAddressOf,
  vmsAmong,
} from "./layout";
import { isInMaintenance } from "./maintenance";
import type { InventoryInputs, InventoryMachine, Lost } from "./resources/inventory";

/** What the state keeps of a layout, so that the next run can tell what it would take away. */
export function inventoryOf(layout: Layout): InventoryInputs {
  const names = (members: readonly K0sMemberLayout[]): string[] => members.map(({ machine }) => machine.name);
  // A member may be a machine of the program's own making, or of another deployment.
  const present = [...layout.clusters.flatMap(machinesOf), ...layout.machines].filter((machine) => !isLost(machine));
  const clusters = layout.clusters.map(({ name, renamedFrom, adopt, controllers, workers, spec }) => {
    // A user who adopts may have to correct these to what runs. The controllers' own steps still guard them.
    const fixed = adopt || !spec ? {} : fixedSettings(spec);
    return [name, { renamedFrom, controllers: names(controllers), workers: names(workers), fixed }];
  });
  const inMaintenance = layout.hosts.filter(isInMaintenance).map(({ name }) => name);
  const moves = vmsAmong(present).flatMap(({ name, movedFrom }) => {
    const former = movedFrom && layout.hosts.find((host) => host.name === movedFrom.host);
    return movedFrom ? [[name, { ...movedFrom, hostRenamedFrom: former?.renamedFrom }] as const] : [];
  });
  return {
    machines: Object.fromEntries(present.map((machine) => [machine.name, entryOf(machine)])),
    clusters: Object.fromEntries(clusters),
    lost: lostOf(layout),
    maintenance: inMaintenance.length > 0 ? inMaintenance.sort() : undefined,
    moves: moves.length > 0 ? Object.fromEntries(moves) : undefined,
    restoring: layout.clusters.find(({ restoring }) => restoring)?.name,
  };
}

function entryOf(machine: MachineLayout): InventoryMachine {
  const { renamedFrom, host, generation } = machine;
  const address = staticAddressOf(machine);
  const entry = { renamedFrom, host, generation, running: isRunning(machine), address };
  if (machine.kind === "ssh") return { ...entry, addresses: address ? [address] : [] };
  const addresses = machine.nics.flatMap(({ address, network, link }) =>
    address ? addressOf(address) + (link?.mode === "existing" ? "" : ` on ${network} of ${host}`) : [],
  );
  return { ...entry, hostRenamedFrom: machine.hypervisor?.renamedFrom, addresses };
}

export function lostOf({ hosts, machines, clusters }: Layout): Lost {
  const named = (lost: readonly { name: string }[], list: keyof Lost): string[] =>
    [...new Set([...lost.map(({ name }) => name), ...clusters.flatMap((each) => each.lost?.[list] ?? [])])].sort();
  const gone = machines.filter((machine) => machine.kind === "ssh" && machine.lost);
  return {
    hosts: named(
      hosts.filter(({ lost }) => lost),
      "hosts",
    ),
    machines: named(gone, "machines"),
  };
}
