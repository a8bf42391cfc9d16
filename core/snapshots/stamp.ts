import { UserError } from "../errors";

const NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;
/** Disks store this, so it must never change. */
const TAG = /^keelson-([A-Za-z0-9][\w.-]*)\.([0-9a-z]{1,10})\.(\d+)\.(frozen|running|stopped)$/;

/** What each disk of a snapshot knows of the whole. */
export interface Stamp {
  readonly name: string;
  /** In milliseconds since 1970. */
  readonly takenAt: number;
  /** How many disks it was taken of. */
  readonly diskCount: number;
  /** The state of the guest's file systems. Those that were `running` are as after a power cut. */
  readonly guest: "frozen" | "running" | "stopped";
}

export function checkSnapshotName(name: string): void {
  if (NAME.test(name)) return;
  throw new UserError(
    `${JSON.stringify(name.slice(0, 80))} cannot name a snapshot. ` +
      "Use up to 63 letters, digits, dots, dashes and underscores, and start with a letter or a digit.",
  );
}

/** The time in UTC, such as `20270131-184502`. */
export function nameFromTime(time: number): string {
  return new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
}

export function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** Short, and fit for a file's name. */
export function idOf({ takenAt }: Stamp): string {
  return takenAt.toString(36);
}

export function tagOf(stamp: Stamp): string {
  return `keelson-${stamp.name}.${idOf(stamp)}.${stamp.diskCount}.${stamp.guest}`;
}

/** Nothing for a snapshot that someone else took. */
export function parseTag(tag: string): Stamp | undefined {
  const [, name, id = "", count, guest] = TAG.exec(tag) ?? [];
  if (name === undefined) return undefined;
  const stamp = { name, takenAt: parseInt(id, 36), diskCount: Number(count), guest: guest as Stamp["guest"] };
  return tagOf(stamp) === tag ? stamp : undefined;
}
