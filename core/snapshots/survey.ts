import type { Candidate } from "../erasing";
import { UserError } from "../errors";
import { chooseFrom } from "../mistakes";
import type { GuestSettings } from "../resources/machine";
import { parseTag, type Stamp } from "./stamp";

/** A hard disk of a VM, as far as snapshots go. */
export interface SnapshotDisk {
  /** `root`, a data disk's name, or for any other its place in the VM, such as `vdz`. */
  readonly name: string;
  readonly role: "root" | "data" | "other";
  readonly path: string;
  /** The VM has it now, and at its next start. Both hold, unless a change waits for a restart. */
  readonly inUse: boolean;
  readonly stays: boolean;
  /** Why it can have no snapshot. */
  readonly obstacle?: string;
  /** The snapshots that it has. */
  readonly tags: readonly string[];
  /** Those of them that lie beneath a snapshot that was taken by hand, and so are out of reach. */
  readonly buried: readonly string[];
}

/** What the root disk held when the snapshot was taken, and what a revert therefore brings back. */
export interface GuestRecord {
  readonly settings: GuestSettings;
  readonly incarnation: string;
  /** A digest of the deploy key that it let in, or empty if it had none. */
  readonly deployKey: string;
  /** How many controllers its cluster had, if it was one of them. */
  readonly controllers?: number;
}

export interface SnapshotSurvey<Disk extends SnapshotDisk = SnapshotDisk> {
  readonly disks: readonly Disk[];
  /** The names of the snapshots that were taken by hand. */
  readonly byHand: readonly string[];
  /** By tag. */
  readonly records: Readonly<Record<string, GuestRecord>>;
}

export interface Snapshot<Disk extends SnapshotDisk = SnapshotDisk> extends Stamp {
  readonly tag: string;
  /** The disks of the VM that have it. */
  readonly disks: readonly Disk[];
  readonly record: GuestRecord | undefined;
}

/** What the erasing gate judges for one disk of a snapshot. */
export type DiskCandidate<Disk extends SnapshotDisk = SnapshotDisk> = Candidate & { readonly disk: Disk };

/** Keelson's snapshots, the oldest first. */
export function snapshotsIn<Disk extends SnapshotDisk>({ disks, records }: SnapshotSurvey<Disk>): Snapshot<Disk>[] {
  const found = [...new Set(disks.flatMap(({ tags }) => tags))].flatMap((tag) => {
    const stamp = parseTag(tag);
    return stamp ? { ...stamp, tag, disks: disks.filter(({ tags }) => tags.includes(tag)), record: records[tag] } : [];
  });
  return found.sort((a, b) => a.takenAt - b.takenAt);
}

/** The newest with this name, or with no name, the newest of all. An adopted disk can bring a namesake along. */
export function chooseSnapshot<Disk extends SnapshotDisk>(
  survey: SnapshotSurvey<Disk>,
  machine: string,
  name: string | undefined,
): Snapshot<Disk> {
  const all = snapshotsIn(survey);
  const found = all.findLast((each) => name === undefined || each.name === name);
  const covered = found?.disks.find(({ buried }) => buried.includes(found.tag));
  if (found && covered) {
    throw new UserError(
      `${found.name} lies beneath ${covered.path}, an overlay that was made by hand. Nothing was changed. ` +
        "Merge the overlay first, with `virsh blockcommit --active --shallow --pivot` or `qemu-img commit`.",
    );
  }
  if (found) return found;
  if (name === undefined) throw new UserError(`${machine} has no snapshot that Keelson took.`);
  if (survey.byHand.includes(name)) {
    throw new UserError(
      `The snapshot ${name} of ${machine} was taken by hand, so it is left to the tool that took it.`,
    );
  }
  const names = all.map((each) => each.name);
  throw new UserError(`${machine} has no snapshot named ${name}. ${chooseFrom(name, names, "It has none.")}`);
}

/** The disks that a new snapshot takes. One that cannot be taken must be left out by name. */
export function disksToTake<Disk extends SnapshotDisk>(
  { disks }: SnapshotSurvey<Disk>,
  machine: string,
  without: readonly string[],
): Disk[] {
  const names = disks.map(({ name }) => name);
  const stray = without.find((name) => !names.includes(name));
  if (stray !== undefined) throw new UserError(`${machine} has no disk named ${stray}. ${chooseFrom(stray, names)}`);
  const wanted = disks.filter(({ name, inUse }) => inUse && !without.includes(name));
  const unfit = wanted.filter(({ obstacle }) => obstacle !== undefined);
  if (unfit.length > 0) {
    const reasons = unfit.map((disk) => `${labelOf(disk, machine)}, ${disk.path}, ${disk.obstacle}`).join("; ");
    const flags = unfit.map(({ name }) => `--without ${name}`).join(" ");
    const way = unfit.length < wanted.length ? ` To take the other disks, add: ${flags}` : "";
    throw new UserError(`No snapshot was taken: ${reasons}.${way}`);
  }
  if (wanted.length === 0) throw new UserError(`No snapshot was taken: that leaves ${machine} no disk.`);
  return wanted;
}

export function labelOf({ name, role }: SnapshotDisk, machine: string): string {
  return `the ${{ root: "root disk", data: `data disk ${name}`, other: `disk ${name}` }[role]} of ${machine}`;
}
