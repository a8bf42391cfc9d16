import { messageOf } from "../../core/errors";
import { stopForErasure } from "../machines/root-disk";
import type { HostMove, Sighting } from "./between-hosts";
import type { End } from "./end";

/** Gives the machine back to the near VM, which it was leaving. That may start only once the far one has gone. */
export async function backOut({ near, far }: HostMove, { there }: Sighting): Promise<void> {
  const { context, mover, plan, machine } = far;
  if (there) {
    const reason = `${machine} may have written to it before it went back to ${near.host}`;
    await far.onVm(`remove the moved ${machine}`, async (seen) => {
      if (seen.state !== "off") await stopForErasure(context, far.driver, seen);
      await mover.leave(context, plan, seen, { root: reason, data: reason });
    });
  } else if (!context.config.lost) {
    await far
      .step(`remove the unfinished copy of ${machine}`, () => mover.dropCopies(context, plan))
      .catch((error: unknown) => {
        context.signal.throwIfAborted();
        context.warn(`an unfinished copy of ${machine} may be left on ${far.host}: ${messageOf(error)}`);
      });
  }
  await letStart(near);
}

export function letStart(end: End): Promise<void> {
  return end.onVm(`let ${end.machine} start again`, (seen) => end.mover.unbar(end.context, end.plan, seen));
}
