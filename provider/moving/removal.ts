/** What moves mean to the removal of a machine, and to the list of what a run erases. */
import type { Candidate } from "../../core/erasing";
import { changesHost, standingOf } from "../../core/moving";
import { changesPool } from "../../core/pools";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { SeenVm } from "../machines/driver";
import { stopForErasure } from "../machines/root-disk";
import type { End } from "./end";
import { withKeeping } from "./originals";

type Stored = MachineInputs & MachineOutputs;

/** The state has the data disks at their new places, so nothing else speaks for the originals. */
const UNFINISHED = { data: "its move had not finished" };

/** Before the VM itself is removed, inside the lock. */
export async function dropMoveLeftovers(end: End, olds: Stored, seen: SeenVm | undefined): Promise<void> {
  const { context, plan, machine } = end;
  const { stage, peer } = seen?.mark?.move ?? {};
  if (stage === "leaving" || stage === "left") context.warn(`what ${peer} has of ${machine} stays there.`);
  if (!stage && !olds.move && !olds.relocations) return;
  await context.step(`remove what the move of ${machine} has left`, async () => {
    if (seen && stage === "relocated") await end.mover.dropOriginals(context, plan, seen, UNFINISHED);
    await end.mover.dropCopies(context, plan);
  });
}

/** The host that the machine has yet to leave, if it has to. */
async function unleftEnd(near: End, { move, formerHost }: Stored): Promise<End | undefined> {
  if (!move || !formerHost || standingOf(await near.find()) === "settled") return undefined;
  return near.farEnd({ ...move.origin, connection: formerHost.connection });
}

/** Removes the VM that a machine which is removed in the middle of its move still has on its former host. */
export async function removeFormerVm(near: End, olds: Stored): Promise<void> {
  const far = await unleftEnd(near, olds);
  if (!far || (await far.find())?.mark?.nonce !== olds.nonce) return;
  await far.onVm(`remove ${far.machine}`, async (seen) => {
    if (seen.state !== "off") await stopForErasure(far.context, far.driver, seen);
    await far.mover.leave(far.context, far.plan, seen, UNFINISHED);
  });
}

/** The host whose root disk an update replaces with a copy, or on which a removal finds one more. */
async function endThatLosesRoot(near: End, olds: Stored, news?: Partial<MachineInputs>): Promise<End | undefined> {
  if (!news) return unleftEnd(near, olds);
  if (news.generation !== olds.generation) return undefined;
  const unleft = await unleftEnd(near, olds);
  if (changesHost(olds, news)) return !unleft && news.movedFrom === olds.host ? near : undefined;
  // A plan gives what it does not know yet as a text.
  const placement = typeof news.placement === "object" ? news.placement : undefined;
  return unleft ?? (changesPool(olds, { ...news, placement }) ? near : undefined);
}

export async function moveErasures(near: End, olds: Stored, news?: Partial<MachineInputs>): Promise<Candidate[]> {
  const end = await endThatLosesRoot(near, olds, news);
  if (!end) return [];
  const { context, driver, plan, host } = end;
  return driver.locked(context, async () => {
    const seen = await end.find();
    const roots = seen ? (await driver.erasures(context, plan, seen, "removal")).filter(({ machine }) => machine) : [];
    const placed = roots.map((root) => (end === near ? root : { ...root, label: `${root.label} on ${host}` }));
    return withKeeping(placed, news ? end.keeping : {});
  });
}
