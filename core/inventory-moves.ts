import { own } from "./objects";
import type { InventoryInputs } from "./resources/inventory";

type Findings = Record<"refusals" | "warnings", string[]>;

/**
 * Judges the machines that get a new host, where their own resources cannot. One that changes its kind of host with no
 * right `movedFrom` is a new resource to the engine. And the inventory is stored before a move begins, so it knows of one
 * that was killed, when the machine's state does not.
 */
export function judgeNewHosts(before: InventoryInputs, after: InventoryInputs): Findings {
  const found: Findings = { refusals: [], warnings: [] };
  for (const [name, now] of Object.entries(after.machines)) {
    const oldName = own(before.machines, name) ? name : (now.renamedFrom ?? name);
    const old = own(before.machines, oldName);
    if (!old?.host || !now.host || [now.host, now.hostRenamedFrom].includes(old.host)) continue;
    const [earlier, move] = [own(before.moves ?? {}, oldName), own(after.moves ?? {}, name)];
    const key = `movedFrom: ${old.host}`;
    if (move) {
      const isKnown = [move.host, move.hostRenamedFrom].includes(old.host) || move.host === earlier?.host;
      if (!isKnown) found.refusals.push(`${name} is on ${old.host}, not on ${move.host}. To move it, set ${key}.`);
    } else if (now.generation > old.generation || after.lost.hosts.includes(old.host)) {
      continue;
    } else if (earlier?.host !== now.host) {
      found.warnings.push(`${name} has a new host. If it is on ${old.host} now, its disks go along only with ${key}.`);
    } else if (earlier.kind === "esxi") {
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
