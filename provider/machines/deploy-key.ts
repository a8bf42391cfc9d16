import { messageOf, UserError } from "../../core/errors";
import { script, shellWord } from "../../core/quoting";
import { DEPLOY_KEY_COMMENT } from "../../core/resources/deployment";
import type { MachineInputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import type { Driver, SeenVm, VmPlan } from "./driver";
import { Guest } from "./guest";

/** The lost key goes too, since nobody knows who has it now. */
const REPLACE_KEY = `set -eu
cd && cd .ssh && umask 077
{ sed '/ ${DEPLOY_KEY_COMMENT}$/d' authorized_keys; echo; cat; } | grep . >authorized_keys.keelson
mv authorized_keys.keelson authorized_keys`;

/** Gives a guest the new deploy key, logging in with the user's own keys, unless the user has added it by hand. */
export async function installDeployKey<Placement, Attachment>(
  context: Context,
  driver: Driver<Placement, Attachment, SeenVm>,
  inputs: MachineInputs<Placement, Attachment>,
  plan: VmPlan<Placement, Attachment>,
  timeoutSeconds: number,
): Promise<void> {
  const { name, user, deployKey } = inputs;
  const guest = new Guest(context, driver, inputs, plan);
  try {
    const { shell } = await guest
      .reachAsUser(timeoutSeconds)
      .catch((error: unknown) => guest.reach(undefined, 0).catch(() => Promise.reject(error)));
    await shell.output(script(REPLACE_KEY), { stdin: `${deployKey.publicKey.trim()}\n` });
  } catch (error) {
    context.signal.throwIfAborted();
    throw new UserError(
      `The deploy key was lost with the state, and your own keys did not get the new one onto ${name}: ` +
        `${messageOf(error)}\nLoad a key of access.sshKeys into your agent, or run this there as ${user}: ` +
        `echo ${shellWord(deployKey.publicKey.trim())} >> ~/.ssh/authorized_keys`,
    );
  }
}
