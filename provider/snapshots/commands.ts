import { judgeErasure } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { checkSnapshotName, formatTime, nameFromTime, type Stamp } from "../../core/snapshots/stamp";
import {
  chooseSnapshot,
  type DiskCandidate,
  disksToTake,
  labelOf,
  type Snapshot,
  snapshotsIn,
  type SnapshotSurvey,
} from "../../core/snapshots/survey";
import { clear, type Cleared } from "../erasing/gate";
import type { Context } from "../plugin/context";
import { snapshotDriverFor } from "./driver";
import { changing, guestRecordOf, reading, refuseUnsettled, type Subject } from "./machine";

export interface CreateOptions {
  /** @default the time */
  readonly name?: string;
  /** The names of disks to leave out. @default none */
  readonly without?: readonly string[];
  /** Whether to freeze the file systems of a guest that has an agent. @default true */
  readonly freeze?: boolean;
}

export function listSnapshots(context: Context, subject: Subject): Promise<SnapshotSurvey> {
  return reading(context, subject, async (vm) => vm);
}

export function tidySnapshots(context: Context, subject: Subject): Promise<void> {
  return changing(context, subject, async () => undefined);
}

export async function createSnapshot(context: Context, subject: Subject, options: CreateOptions): Promise<Stamp> {
  const { without = [], freeze = true } = options;
  const [driver, machine] = [snapshotDriverFor(subject.kind), subject.stored.name];
  if (options.name !== undefined) checkSnapshotName(options.name);
  return changing(context, subject, async (vm) => {
    refuseUnsettled(subject, vm.seen);
    const takenAt = Date.now();
    const name = options.name ?? nameFromTime(takenAt);
    refuseNamesake(vm, machine, name);
    const disks = disksToTake(vm, machine, without);
    return context.step(`take the snapshot ${name} of ${machine}`, async () => {
      const { state } = vm.seen;
      const frozen = freeze && state === "running" && (await driver.canFreeze(context, vm.seen));
      const guest = frozen ? "frozen" : state === "off" ? "stopped" : "running";
      const stamp: Stamp = { name, takenAt, diskCount: disks.length, guest };
      await driver.take(context, vm, { disks, stamp, record: guestRecordOf(subject) });
      return stamp;
    });
  });
}

function refuseNamesake(survey: SnapshotSurvey, machine: string, name: string): void {
  const ours = snapshotsIn(survey).find((each) => each.name === name);
  if (!ours && !survey.byHand.includes(name)) return;
  const taken = ours ? `at ${formatTime(ours.takenAt)}` : "by hand";
  throw new UserError(`${machine} has a snapshot named ${name} already, taken ${taken}. Choose another name.`);
}

/** `protect` does not cover a snapshot: it is named for deletion, and the machine's disks stay as they are. */
export function deleteSnapshot(context: Context, subject: Subject, name: string): Promise<Snapshot> {
  const [driver, machine] = [snapshotDriverFor(subject.kind), subject.stored.name];
  return changing(context, subject, async (vm) => {
    const snapshot = chooseSnapshot(vm, machine, name);
    const candidates = snapshot.disks.map((disk) => ({
      ...driver.facts(vm, disk, snapshot.tag, "delete"),
      label: `the snapshot ${name} of ${labelOf(disk, machine)}`,
      disk,
    }));
    const cleared = clearAll(context, candidates);
    await context.step(`delete the snapshot ${name} of ${machine}`, () =>
      driver.erase(context, vm, cleared, snapshot.tag),
    );
    return snapshot;
  });
}

/** The disks of a snapshot belong together, so the gate must let all of them through. */
export function clearAll(context: Context, candidates: readonly DiskCandidate[]): Cleared<DiskCandidate>[] {
  for (const candidate of candidates) {
    const verdict = judgeErasure(candidate, context.memory.declaration);
    if (verdict.fate !== "keep") continue;
    throw new UserError(`Nothing was changed. Keelson will not erase ${candidate.label}: ${verdict.reason}.`);
  }
  return clear(context, candidates);
}
