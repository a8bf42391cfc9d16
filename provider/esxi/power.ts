import { messageOf, UserError } from "../../core/errors";
import type { Context } from "../plugin/context";
import { ConnectionError } from "../ssh/shell";
import { faultIn, tryVim, vim, vimFailure, waitFor } from "./commands";
import { parsePower, type Power } from "./vim-output";

const POWER_TRIES = 5;
const TOOLS_TIMEOUT_SECONDS = 120;
const SHUTDOWN_TIMEOUT_SECONDS = 300;

export async function powerOf(context: Context, id: number): Promise<Power> {
  const result = await tryVim(context, "vmsvc/power.getstate", id);
  const power = parsePower(result.stdout);
  if (!power) throw vimFailure("vmsvc/power.getstate", result);
  return power;
}

/** The command can fail just after registration, or report a failure and work, so only the final state counts. */
export async function setPower(context: Context, id: number, wanted: "on" | "off"): Promise<void> {
  let tries = 0;
  await waitFor(context, `the VM to be ${wanted}`, SHUTDOWN_TIMEOUT_SECONDS, async () => {
    const result = await tryVim(context, `vmsvc/power.${wanted}`, id).catch(async (error: unknown) => {
      if (error instanceof ConnectionError && error.reason === "timeout") await refuseQuestion(context, id);
      throw error;
    });
    if ((await powerOf(context, id)) === wanted) return true;
    await refuseQuestion(context, id);
    if (++tries === POWER_TRIES) throw vimFailure(`vmsvc/power.${wanted}`, result);
    return false;
  });
}

/** A question, such as whether the VM was moved or copied, makes a power command fail or hang. */
async function refuseQuestion(context: Context, id: number): Promise<void> {
  const question = (await vim(context, "vmsvc/message", id)).trim();
  if (question !== "No message.") throw new UserError(`the VM waits for an answer in the host client:\n${question}`);
}

/** Asks the guest to shut down, and never cuts its power. */
export async function shutDown(context: Context, id: number): Promise<void> {
  if ((await powerOf(context, id)) === "suspended") await setPower(context, id, "on");
  const isOff = async (): Promise<boolean> => (await powerOf(context, id)) === "off";
  const ask = async (): Promise<boolean> => {
    const result = await tryVim(context, "vmsvc/power.shutdown", id);
    return (result.code === 0 && !faultIn(result)) || isOff();
  };
  try {
    // A guest that has only just started does not run Tools yet.
    await waitFor(context, "VMware Tools (open-vm-tools) to take the request", TOOLS_TIMEOUT_SECONDS, ask);
    await waitFor(context, "the guest to shut down", SHUTDOWN_TIMEOUT_SECONDS, isOff);
  } catch (error) {
    throw new UserError(`${messageOf(error)}. Its power was not cut: shut it down yourself, and run again`);
  }
}
