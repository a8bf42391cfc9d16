import type { K0sBackupScheduleInputs } from "../resources/k0s-backups";

/** Room for the timer's tick, the backup itself and one more try. */
const GRACE_SECONDS = 15 * 60;
const NAME = /^(?:[\w-]+\.){4}(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z\.tar\.gz$/;

export type BackupMaker = Pick<K0sBackupScheduleInputs, "stack" | "cluster" | "clusterId" | "machine">;

/** A backup that a controller's timer took. */
export interface ScheduledBackup {
  readonly name: string;
  readonly bytes: number;
  /** By the controller's own clock. */
  readonly ageSeconds: number;
}

/**
 * How the names of one controller's backups start. It has the cluster's id, so that a new cluster of the same name
 * never deletes the backups of the one before, and the machine, so that controllers can share a folder.
 */
export function backupPrefixOf({ stack, cluster, machine, clusterId }: BackupMaker): string {
  return prefixOf(stack, cluster, machine, clusterId.slice(0, 8));
}

function prefixOf(...parts: readonly string[]): string {
  return parts.map((part) => `${part.replace(/^-|[^\w-]/g, "_")}.`).join("");
}

/** The newest of a stack's cluster, in this life or an earlier one. A folder may hold other clusters' too. */
export function latestOf<Backup extends ScheduledBackup>(
  { stack, cluster }: Pick<BackupMaker, "stack" | "cluster">,
  backups: readonly Backup[],
): Backup | undefined {
  return newestWith(prefixOf(stack, cluster), backups);
}

/** The age of the newest backup that one controller took of the cluster that runs now. */
export function newestAgeOf(maker: BackupMaker, backups: readonly ScheduledBackup[]): number | undefined {
  return newestWith(backupPrefixOf(maker), backups)?.ageSeconds;
}

function newestWith<Backup extends ScheduledBackup>(prefix: string, backups: readonly Backup[]): Backup | undefined {
  return backups.find(({ name, ageSeconds }) => name.startsWith(prefix) && ageSeconds >= 0);
}

/** Reads a line with the controller's time in seconds, and then a line of size and name for each file. Newest first. */
export function parseBackupListing(listing: string): ScheduledBackup[] {
  const [now, ...files] = listing.trim().split("\n");
  const backups = files.flatMap((line) => {
    const [, bytes, name = ""] = /^(\d+) (.*)$/.exec(line) ?? [];
    const takenAt = NAME.test(name) ? Date.parse(name.replace(NAME, "$1-$2-$3T$4:$5:$6Z")) : NaN;
    const ageSeconds = Number(now) - takenAt / 1000;
    return Number.isNaN(ageSeconds) ? [] : { name, bytes: Number(bytes), ageSeconds };
  });
  return backups.sort((a, b) => a.ageSeconds - b.ageSeconds);
}

export function isOverdue(ageSeconds: number | undefined, everySeconds: number): boolean {
  return ageSeconds === undefined || ageSeconds > everySeconds + GRACE_SECONDS;
}
