import { UserError } from "../../core/errors";
import { sameValue } from "../../core/objects";
import { refuseRevertOfController } from "../../core/snapshots/members";
import {
  chooseSnapshot,
  type DiskCandidate,
  labelOf,
  type Snapshot,
  type SnapshotDisk,
} from "../../core/snapshots/survey";
import type { Cleared } from "../erasing/gate";
import type { VmPlan } from "../machines/driver";
import { driverFor } from "../machines/drivers";
import { stopForErasure } from "../machines/root-disk";
import type { Context } from "../plugin/context";
import { clearAll } from "./commands";
import { snapshotDriverFor } from "./driver";
import { changing, findOwnVm, type OpenMachine, reading, refuseUnsettled, type Subject } from "./machine";
import { catchUp, type GuestLag, lagAfterRevert, type Remember, rememberLag } from "./reverted-guest";

/** What a revert will do. */
export interface RevertPlan {
  readonly snapshot: Snapshot;
  /** What was written to each of these disks since the snapshot. */
  readonly discarded: readonly Cleared<DiskCandidate>[];
  /** The disks that the snapshot does not hold, and that stay as they are. */
  readonly untouched: readonly SnapshotDisk[];
  readonly isRunning: boolean;
  /** Set if the guest goes back to settings that the stack has changed since. */
  readonly lag: GuestLag | undefined;
}

/** Throws if the revert must not be made. With no name, it is to the newest snapshot. It changes nothing. */
export async function planRevert(context: Context, subject: Subject, name: string | undefined): Promise<RevertPlan> {
  refuseRevertOfController(subject.stored.name, subject.member);
  return reading(context, subject, async (vm) => planFor(context, subject, vm, name));
}

function planFor(context: Context, subject: Subject, vm: OpenMachine, name: string | undefined): RevertPlan {
  const machine = subject.stored.name;
  refuseUnsettled(subject, vm.seen);
  const snapshot = chooseSnapshot(vm, machine, name);
  refuseRevertOfController(machine, subject.member, snapshot.record?.controllers);
  const disks = snapshot.disks.filter(({ stays }) => stays);
  if (disks.length === 0) throw new UserError(`The disks of ${snapshot.name} are about to leave ${machine}.`);
  // `retain` says what happens to a disk that leaves the stack, so it does not stand in the way here.
  const candidates = disks.map((disk) => ({
    ...snapshotDriverFor(subject.kind).facts(vm, disk, snapshot.tag, "revert"),
    label: `what ${labelOf(disk, machine)} holds now`,
    machine,
    disk,
  }));
  return {
    snapshot,
    discarded: clearAll(context, candidates),
    untouched: vm.disks.filter((disk) => !disks.includes(disk)),
    isRunning: vm.seen.state !== "off",
    lag: disks.some(({ role }) => role === "root") ? lagAfterRevert(subject.stored, snapshot.record) : undefined,
  };
}

/**
 * Takes the disks back, and nothing else: the VM keeps today's definition and owner mark. The machine then runs if the
 * stack says so. Each step can be repeated, so the same command finishes a revert that was interrupted.
 */
export async function revert(
  context: Context,
  subject: Subject,
  agreed: RevertPlan,
  remember: Remember,
): Promise<void> {
  const { name, power } = subject.stored;
  const driver = driverFor(subject.kind);
  const plan = await changing(context, subject, async (vm): Promise<VmPlan> => {
    const current = planFor(context, subject, vm, agreed.snapshot.name);
    if (!sameValue(essenceOf(current), essenceOf(agreed))) {
      throw new UserError(`Nothing was changed, since the disks or snapshots of ${name} have just changed. Run again.`);
    }
    const stop = async (): Promise<void> => {
      if (current.lag) await rememberLag(subject.stored, current.lag, remember);
      if (!current.isRunning) return;
      // A clean shutdown is worth waiting for only if some disk keeps what it holds.
      await (current.untouched.length > 0
        ? stopForErasure(context, driver, vm.seen)
        : driver.stop(context, vm.seen, "force"));
    };
    const order = { cleared: current.discarded, tag: current.snapshot.tag, plan: vm.plan, stop };
    await context.step(`revert ${name}`, () => snapshotDriverFor(subject.kind).revert(context, vm, order));
    if (power === "on") await driver.start(context, (await findOwnVm(context, subject)).seen);
    return vm.plan;
  });
  if (power === "on") await catchUp(context, subject, plan, agreed.lag, remember);
}

function essenceOf({ snapshot, discarded }: RevertPlan): unknown {
  return [snapshot.tag, discarded.map(({ disk }) => disk.name)];
}
