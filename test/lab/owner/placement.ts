import type { Driven } from "../../support/driven";
import type { StackFile } from "./world";

const entriesOf = (file: StackFile) =>
  Object.values(file).flatMap((entry) => [entry, ...Object.values(entry.dataDisks)]);

/** After a run that worked: notes in each entry where it lies. */
export function notePlaces(file: StackFile) {
  for (const entry of entriesOf(file)) entry.was = { pool: entry.pool };
  for (const entry of Object.values(file)) entry.was = { ...entry.was, host: entry.host };
}

/** Takes back each change of pool or host since then. */
export function undoPlaces(file: StackFile, stack: Driven, firstHost?: string) {
  for (const entry of entriesOf(file)) if (entry.was) entry.pool = entry.was.pool;
  for (const [name, entry] of Object.entries(file)) {
    if (!entry.was || (entry.host ?? firstHost) === (entry.was.host ?? firstHost)) continue;
    // A move that the state knows of is backed out of with the two hosts swapped.
    entry.movedFrom = stack.of(name)?.host === entry.host ? entry.host : undefined;
    entry.host = entry.was.host;
  }
}

/** A name that has left the file and come back, with no run between, is still what the state has, where it has it. */
export function followState(file: StackFile, stack: Driven) {
  for (const [name, entry] of Object.entries(file).filter(([, each]) => !each.was)) {
    const disks = Object.keys(entry.dataDisks).map((disk) => `${name}.${disk}`);
    const stored = [name, ...disks].map(stack.of).find(Boolean);
    if (stored && !entry.movedFrom) entry.host = stored.host;
    if (stack.of(name)) entry.was = { pool: stack.of(name).storage?.name, host: stored.host };
  }
  for (const [name, { dataDisks }] of Object.entries(file)) {
    for (const [disk, entry] of Object.entries(dataDisks)) {
      const stored = stack.of(`${name}.${disk}`);
      if (stored) entry.was ??= { pool: stored.storage?.name };
    }
  }
}
