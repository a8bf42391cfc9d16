import { own } from "./objects";
import type { InventoryInputs } from "./resources/inventory";

/**
 * What to say of machines that get a new host with no `movedFrom` and no rebuild. The inventory is stored before a move
 * begins, so it knows of one that was killed, when the machine's own state does not.
 */
export function unannouncedMoves(
  before: InventoryInputs,
  after: InventoryInputs,
): Record<"refusals" | "warnings", string[]> {
  const found: Record<"refusals" | "warnings", string[]> = { refusals: [], warnings: [] };
  for (const [name, now] of Object.entries(after.machines)) {
    const oldName = own(before.machines, name) ? name : (now.renamedFrom ?? name);
    const old = own(before.machines, oldName);
    if (!old?.host || !now.host || [now.host, now.hostRenamedFrom].includes(old.host)) continue;
    if (own(after.moves ?? {}, name) || now.generation > old.generation || after.lost.hosts.includes(old.host))
      continue;
    const [source, key] = [own(before.moves ?? {}, oldName), `movedFrom: ${old.host}`];
    if (source?.host !== now.host) {
      found.warnings.push(`${name} has a new host. If it is on ${old.host} now, its disks go along only with ${key}.`);
    } else if (source.kind === "esxi") {
      found.refusals.push(
        `${name} was moved, or is being moved, from ${now.host} to ${old.host}. To back out of an unfinished move, ` +
          `set ${key}. For a blank machine, raise its generation.`,
      );
    } else {
      found.warnings.push(`${name} was being moved to ${old.host}. If that run was killed, back out with ${key}.`);
    }
  }
  return found;
}
