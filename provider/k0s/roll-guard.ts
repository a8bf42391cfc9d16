import { UserError } from "../../core/errors";
import { poll } from "../concurrency";
import { ConnectionError } from "../ssh/shell";
import type { ControlPlane } from "./control-plane";
import { Busy, ControllerLocks } from "./roll/locks";

/**
 * Runs work that takes the members at these addresses out of service. It waits for a roll that is under way, keeps
 * one from starting, and is refused while a roll that stopped has left another member out.
 */
export async function whileNoRoll<Result>(
  plane: ControlPlane,
  addresses: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  const locks = new ControllerLocks(plane, "shared");
  try {
    await awaitLocks(plane, locks);
    const turn = locks.record?.roll?.turn;
    if (turn && !addresses.includes(turn.address)) {
      throw new UserError(
        `a roll stopped with ${turn.machine} out of service, so no other member is taken down. ` +
          `Run that roll again, or give it up with: keelson roll ${plane.controllers[0]?.owner.cluster} --abandon`,
      );
    }
    return await work();
  } finally {
    await locks.release();
  }
}

async function awaitLocks({ context, timeoutSeconds }: ControlPlane, locks: ControllerLocks): Promise<void> {
  const wait = { what: "the cluster's lock", timeoutSeconds, signal: context.signal, intervalMs: 2000 };
  await poll(wait, async () => {
    const errors = await locks.take().catch(async (error: unknown) => {
      await locks.release();
      if (!(error instanceof Busy)) throw error;
      context.progress("waiting for keelson roll to end");
      throw new UserError("keelson roll is at work on this cluster. Run up again when it has ended");
    });
    // A roll may be rebooting the only controller.
    const allSilent = locks.held.length === 0 && errors.every((error) => error instanceof ConnectionError);
    if (allSilent && errors[0]) throw errors[0];
    return true;
  });
}
