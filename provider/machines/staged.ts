import { standingOf } from "../../core/moving";
import type { StagedChange } from "../../core/resources/staged";
import { HostMove } from "../moving/between-hosts";
import { finishRelocation, misplacedDisks, relocate } from "../moving/between-pools";
import { End } from "../moving/end";
import type { Context } from "../plugin/context";
import type { Driver, SeenVm, VmPlan } from "./driver";

function open(context: Context, staged: StagedChange): End {
  return new End(context, staged.kind, JSON.parse(staged.plan) as VmPlan);
}

/** Whether the machine still has to restart into its wanted hardware. The context's host must be its hypervisor. */
export async function restartPending(context: Context, staged: StagedChange): Promise<boolean> {
  const end = open(context, staged);
  const { driver, plan } = end;
  const seen = await end.find();
  if (!seen) return staged.from !== undefined;
  if (plan.relocations && (await driver.locked(context, () => misplacedDisks(end, seen))).length > 0) return true;
  // A machine that is off here was stopped by an interrupted restart.
  if (seen.state === "off") return plan.power === "on";
  return plan.power === "off" || seen.mark?.move !== undefined || driver.needsRestart(plan, seen);
}

/** Shuts the machine down, applies its staged change and starts it. It does not wait for the guest. */
export async function applyStaged(context: Context, staged: StagedChange): Promise<void> {
  const end = open(context, staged);
  const { driver, plan } = end;
  if (staged.from) await new HostMove(end, end.farEnd(staged.from)).arrive();
  await driver.locked(context, async () => {
    const seen = await end.find();
    if (seen?.mark) await restartInto(context, driver, { ...plan, mark: seen.mark }, seen);
  });
}

/** Once the machine has answered: what a staged move has left behind goes. */
export async function finishStaged(context: Context, staged: StagedChange): Promise<void> {
  const end = open(context, staged);
  const seen = staged.from || end.plan.relocations ? await end.find() : undefined;
  if (!seen?.mark?.move) return;
  if (standingOf(seen) === "settled") await finishRelocation(end);
  else if (staged.from) await new HostMove(end, end.farEnd(staged.from)).finish();
}

/** Stops the VM if it runs, moves the disks that change their pool, configures it, and starts it unless the plan keeps it off. */
export async function restartInto<Placement, Attachment, Seen extends SeenVm>(
  context: Context,
  driver: Driver<Placement, Attachment, Seen>,
  plan: VmPlan<Placement, Attachment>,
  seen: Seen,
): Promise<void> {
  const relocated = plan.relocations !== undefined && (await relocate(new End(context, driver.kind, plan), seen));
  if (seen.state !== "off" && !relocated) await driver.stop(context, seen, "graceful");
  const stopped = seen.state === "off" && !relocated ? seen : ((await driver.find(context, plan)) ?? seen);
  const mark = relocated ? { ...plan.mark, root: stopped.mark?.root, move: stopped.mark?.move } : plan.mark;
  await driver.configure(context, { ...plan, mark }, stopped);
  if (plan.power === "on") await driver.start(context, stopped);
}
