import { posix } from "node:path";
import { stemOf } from "./paths";

/**
 * A snapshot is a thin copy beside each disk. ESXi's own snapshots would keep a disk from growing or leaving its VM,
 * and a revert to one brings back an old VMX. Datastores store these names, so they must never change.
 */
const INFIX = "-keelson-snapshot-";
const ENDING = /^([0-9a-z]+)(\.vmdk|-flat\.vmdk|-ctk\.vmdk|\.json|\.pending|\.pending\.part)$/;

/** The id of the copy that a revert prepares. */
export const STAGED = "staged";

/** The name of ESXi's own snapshot, which holds a running VM's disks still while they are copied. */
export const HOLDING_SNAPSHOT = "keelson-copying";

export interface CopyFiles {
  readonly descriptor: string;
  readonly data: string;
  /** The note that describes a whole copy, and its name while the copy is being made or deleted. */
  readonly note: string;
  readonly pending: string;
}

export function copyOf(disk: string, id: string): CopyFiles {
  const stem = `${stemOf(disk)}${INFIX}${id}`;
  return { descriptor: `${stem}.vmdk`, data: `${stem}-flat.vmdk`, note: `${stem}.json`, pending: `${stem}.pending` };
}

/** The paths of each copy of a disk, by id, among the names in its folder. Notes come last. */
export function copiesAmong(disk: string, names: readonly string[]): Map<string, string[]> {
  const prefix = posix.basename(stemOf(disk)) + INFIX;
  const copies = new Map<string, string[]>();
  const isNote = (name: string): number => Number(!name.endsWith(".vmdk"));
  for (const name of names.filter((each) => each.startsWith(prefix)).sort((a, b) => isNote(a) - isNote(b))) {
    const id = ENDING.exec(name.slice(prefix.length))?.[1];
    if (id !== undefined) copies.set(id, [...(copies.get(id) ?? []), `${posix.dirname(disk)}/${name}`]);
  }
  return copies;
}

/** All files of a disk's snapshots. They are kept or erased with it. */
export function snapshotFilesAmong(disk: string, names: readonly string[]): string[] {
  return [...copiesAmong(disk, names).values()].flat();
}

/** The snapshots in the output of `vim-cmd vmsvc/snapshot.get`. Nothing if it is no such listing. */
export function parseSnapshotTree(output: string): { name: string; id: number }[] | undefined {
  if (!output.trimStart().startsWith("Get Snapshot:")) return undefined;
  const entries = output.matchAll(/^-+Snapshot Name +: (.*)\n-+Snapshot Id +: (\d+) *$/gm);
  return [...entries].map(([, name = "", id]) => ({ name, id: Number(id) }));
}
