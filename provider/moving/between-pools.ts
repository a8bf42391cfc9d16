import { UserError } from "../../core/errors";
import { standingOf } from "../../core/moving";
import type { SeenVm, VmPlan } from "../machines/driver";
import { checkCopies, measure, type Measured, refuseSnapshots } from "./checks";
import type { End } from "./end";
import type { DiskMove } from "./mover";

/** The disks that have yet to change their pool. The caller of each of these holds the host's lock. */
export async function misplacedDisks(end: End, seen: SeenVm): Promise<DiskMove[]> {
  if (!end.plan.relocations?.length) return [];
  const { context, mover, plan } = end;
  return context.step(`look at the disks of ${plan.mark.name}`, () => mover.misplaced(context, plan, seen));
}

/** Refuses what cannot move, before anything is stopped. Says what there is to copy. */
export function checkRelocation(
  end: End,
  seen: SeenVm,
  moves: readonly DiskMove[],
  occasion: "preview" | "run",
): Promise<(DiskMove & Measured)[]> {
  return end.context.step(`check that the disks of ${end.machine} can move`, async () => {
    if (standingOf(seen) !== "settled" || (seen.mark?.move?.originals && !end.mover.isBarred(seen))) {
      throw new UserError("its last move has yet to finish. Undo the change of pool, and run up first.");
    }
    await refuseSnapshots(end, seen);
    const sizes = await measure(end, moves);
    const copies = moves.map((move, index) => ({ bytes: 0, capacity: 0, ...sizes[index], ...move }));
    const placed = copies.filter(({ to }) => to !== "");
    await checkCopies(end, placed, occasion);
    return copies;
  });
}

/** The plan with each data disk where it still is. */
export function beforeRelocation<Plan extends VmPlan>(plan: Plan, moves: readonly DiskMove[]): Plan {
  const pathOf = (name: string): string | undefined => moves.find((move) => move.name === name)?.path;
  const dataDisks = plan.dataDisks.map((disk) => ({ ...disk, path: pathOf(disk.name) ?? disk.path }));
  return { ...plan, dataDisks };
}

/** Shuts the VM down and gives it copies of its misplaced disks. The originals stay. Says whether there were any. */
export async function relocate(end: End, seen: SeenVm): Promise<boolean> {
  const { context, mover, plan, machine } = end;
  const moves = await misplacedDisks(end, seen);
  if (moves.length === 0) return false;
  await checkRelocation(end, seen, moves, "run");
  await context.step(`shut down ${machine}`, () => mover.bar(context, plan, seen, { stage: "relocating" }));
  await end.onVm(`move the disks of ${machine}`, (barred) => mover.relocate(context, plan, barred, moves));
  return true;
}

/** For a change of pool that was undone before its copies were whole. */
export function abandonRelocation({ context, mover, plan, machine }: End, seen: SeenVm): Promise<void> {
  return context.step(`remove the unfinished copies of ${machine}`, async () => {
    await mover.dropCopies(context, plan);
    await mover.unbar(context, plan, seen);
  });
}

/** Once the machine has answered on its copies: the originals go. It takes the lock itself. */
export function finishRelocation(end: End): Promise<void> {
  const { context, mover, plan, machine } = end;
  return end.onVm(`remove the originals of the disks of ${machine}`, async (seen) => {
    if (seen.mark?.move?.stage !== "relocated") return;
    await mover.dropOriginals(context, plan, seen, end.keeping);
    await mover.dropCopies(context, plan);
    await end.markMove(seen, undefined);
  });
}
