import { UserError } from "../../core/errors";
import { guestLogin } from "../../core/guest-login";
import { lazy } from "../../core/lazy";
import { NO_TURN } from "../../core/resources/k0s";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import type { SeenVm } from "./driver";

const k0s = lazy<typeof import("../k0s/rebuild-turn")>(__filename, "../k0s/rebuild-turn");

/** Has a member's cluster move its pods away before a rebuild. Until that has worked, the state keeps the old generation. */
export async function takeTurn(
  context: Context,
  { turn, name, host, generation }: MachineInputs,
  olds: MachineInputs & MachineOutputs,
  { mark }: SeenVm,
): Promise<void> {
  const [primary] = olds.nics;
  if (turn === NO_TURN && olds.generation < generation) {
    throw new UserError(
      `${name} was not rebuilt: with the controllers whose generation rose too, that could cost etcd its quorum. ` +
        `Put its generation back to ${olds.generation}, run up, and then raise it by itself.`,
    );
  }
  if (!turn || turn === NO_TURN || !primary) return;
  const { address, incarnation, user } = olds;
  const privateKey = mark?.adopted ? undefined : olds.deployKey.privateKey;
  const login = guestLogin(primary, address, context.config, { user, hostKey: mark?.hostKey ?? "", privateKey });
  const { role, nodeName } = turn;
  const leaving = { machine: olds.hostname, role, nodeName, host, address, login, incarnation, running: true };
  await context.step(`take ${name} out of service`, () => k0s().takeRebuildTurn(context, turn, leaving, olds.arch));
}
