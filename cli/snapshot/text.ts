import { effectOnCluster } from "../../core/snapshots/members";
import { formatTime, type Stamp } from "../../core/snapshots/stamp";
import { labelOf, type Snapshot, snapshotsIn, type SnapshotSurvey } from "../../core/snapshots/survey";
import { printable } from "../../provider/printable";
import type { Subject } from "../../provider/snapshots/machine";
import type { RevertPlan } from "../../provider/snapshots/revert";
import { columns, counted } from "../text";

const GUEST_STATES: Record<Stamp["guest"], string> = {
  frozen: "with its file systems frozen",
  running: "with no freeze, so it is as after a power cut",
  stopped: "while it was off",
};

export function createdText(machine: string, { name, diskCount, guest }: Stamp): string {
  return `Took the snapshot ${name} of ${counted(diskCount, "disk")} of ${machine}, ${GUEST_STATES[guest]}.`;
}

/** With a name, only the snapshots that have it. */
export function listText(machine: string, survey: SnapshotSurvey, name?: string): string {
  const rows = [
    ...snapshotsIn(survey).map((each) => [each.name, formatTime(each.takenAt), each.guest, disksText(each)]),
    ...survey.byHand.map((each) => [each, "by hand", "", ""]),
  ].filter(([each]) => name === undefined || each === name);
  if (rows.length === 0) return `${machine} has no ${name === undefined ? "snapshots" : `snapshot named ${name}`}.`;
  return printable(columns([["NAME", "TAKEN", "GUEST", "DISKS"], ...rows]).join("\n"));
}

function disksText({ disks, diskCount, tag }: Snapshot): string {
  const names = disks.map(({ name, buried }) => (buried.includes(tag) ? `${name} (beneath an overlay)` : name));
  return `${names.join(", ")}${disks.length < diskCount ? ` (${disks.length} of ${diskCount})` : ""}`;
}

/** What a revert discards and what it keeps, to be read before the question. */
export function revertText({ stored, member }: Subject, plan: RevertPlan): string {
  const { name, host, power } = stored;
  const { snapshot, discarded, untouched, isRunning, lag } = plan;
  const section = (heading: string, rows: readonly string[][]): string[] =>
    rows.length > 0 ? [heading, ...columns(rows).map((row) => `  ${row}`)] : [];
  const missing = snapshot.diskCount - discarded.length;
  const hasRoot = discarded.some(({ disk }) => disk.role === "root");
  const notes = [
    missing > 0 && `${name} no longer has ${missing} of the snapshot's ${counted(snapshot.diskCount, "disk")}.`,
    isRunning && `${name} is stopped, and loses what it has in memory.`,
    `It ${power === "on" ? "starts" : "stays off"} with the hardware and disk sizes that it has today.`,
    lag &&
      `The guest gets today's keys, password, mounts and addresses again${power === "on" ? "" : " when it next runs"}.`,
    hasRoot &&
      snapshot.record &&
      snapshot.record.incarnation !== stored.incarnation &&
      "The snapshot is of an earlier root disk, whose SSH host key Keelson no longer accepts.",
    member && effectOnCluster(member),
  ];
  return printable(
    [
      ...section(
        `Will be erased: all that was written since ${snapshot.name}, of ${formatTime(snapshot.takenAt)}, to`,
        discarded.map(({ disk }) => [labelOf(disk, name), `${host}:${disk.path}`]),
      ),
      ...section(
        "Will be kept as it is now, since the snapshot does not hold it:",
        untouched.map((disk) => [labelOf(disk, name), `${host}:${disk.path}`]),
      ),
      ...notes.filter((note) => typeof note === "string"),
    ].join("\n"),
  );
}
