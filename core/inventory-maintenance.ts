import { maintenanceRefusal } from "./maintenance";
import { own } from "./objects";
import type { InventoryInputs, InventoryMachine } from "./resources/inventory";

type NameNow = (name: string) => string | undefined;

/** Why a stack may not take this step while hosts are in maintenance. Other changes to their machines only wait. */
export function maintenanceRefusals(before: InventoryInputs, after: InventoryInputs, nameNow: NameNow): string[] {
  const hostOf = (machine: InventoryMachine | undefined): string | undefined =>
    after.maintenance?.find((host) => host === machine?.host);
  const refusal = (host: string | undefined, name: string, change: string | undefined): string[] =>
    host && change ? [`${maintenanceRefusal(host, `${name} cannot be ${change}`)}, or undo that change.`] : [];

  const known = new Set(Object.keys(before.machines).map(nameNow));
  const added = Object.entries(after.machines).filter(([name]) => !known.has(name));
  return [
    ...Object.entries(before.machines).flatMap(([name, old]) => {
      const now = own(after.machines, nameNow(name) ?? "");
      const regrouped = isMember(before, name) !== isMember(after, name);
      const change = nameNow(name) === name || !now ? changeOf(old, now, regrouped) : "renamed";
      return refusal(hostOf(old) ?? hostOf(now), name, change);
    }),
    ...added.flatMap(([name, machine]) => refusal(hostOf(machine), name, "made")),
    ...swappedHosts(before, after),
  ];
}

function changeOf(old: InventoryMachine, now: InventoryMachine | undefined, regrouped: boolean): string | undefined {
  if (!now) return "removed";
  if (now.host !== old.host) return now.hostRenamedFrom === old.host ? "put under the host's new name" : "moved";
  if (now.generation > old.generation) return "rebuilt";
  return regrouped ? "added to a cluster or taken out of one" : undefined;
}

function isMember({ clusters }: InventoryInputs, name: string): boolean {
  return Object.values(clusters).some(({ controllers, workers }) => [...controllers, ...workers].includes(name));
}

/** A cluster's members take their turns in a fixed order, so one host's could stop before the other's are back. */
function swappedHosts(before: InventoryInputs, after: InventoryInputs): string[] {
  const [was, is] = [before.maintenance ?? [], after.maintenance ?? []];
  return Object.entries(after.clusters).flatMap(([cluster, { controllers, workers }]) => {
    const hosts = new Set([...controllers, ...workers].map((name) => own(after.machines, name)?.host));
    const returning = was.find((host) => hosts.has(host) && !is.includes(host));
    const leaving = is.find((host) => hosts.has(host) && !was.includes(host));
    if (!returning || !leaving) return [];
    return (
      `cluster ${cluster}: its members on ${leaving} could stop before those on ${returning} are back. ` +
      `End the maintenance of ${returning} in one run, and begin that of ${leaving} in the next.`
    );
  });
}
