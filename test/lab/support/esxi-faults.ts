import type { SimulatedEsxi } from "../../support/esxi";
import type { Driven } from "../../support/driven";
import type { Fault } from "./sweep";

const CHANGES =
  /vmkfstools|snapshot\.(create|remove)|power\.(on|off|shutdown)|reload|register|update_autostart|enable_autostart|\b(mv|rm|mkdir) /;

/** Runs an operation with a fault at the host's `at`-th command, counted from 1. Gives their number, and which only read. */
export async function disturbEsxi(
  esxi: SimulatedEsxi,
  stack: Driven,
  { at, kind }: { at: number; kind: Fault },
  operation: () => Promise<unknown>,
) {
  const reads: boolean[] = [];
  esxi.sshd.intercept = (command) => {
    if (stack.killed) return "fail";
    if (reads.push(!CHANGES.test(command)) !== at) return undefined;
    stack.killed = kind === "kill";
    return kind === "fail" ? "fail" : "drop";
  };
  const error = await operation().then(() => undefined, String);
  await esxi.sshd.idle();
  esxi.sshd.intercept = undefined;
  stack.killed = false;
  return { error, runs: reads.length, reads };
}
