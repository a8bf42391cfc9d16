import { messageOf, UserError } from "../../core/errors";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import type { Readiness } from "../plugin/resource";
import { installDeployKey } from "./deploy-key";
import type { Driver, SeenVm } from "./driver";
import { Guest } from "./guest";
import { settingsOf } from "./guest-settings";
import { hostnameOf, originalOf } from "./marked";
import { adoptedIdentity } from "./ownership";
import { identityOf, outputsOfMark, planOf, stagedChange, withMovedMacs } from "./plan";

const LOGIN_SECONDS = 10;

/** The state of a machine that is there, from its mark. The VM is left as it is, and its guest gets the new deploy key. */
export async function recoverMachine<Placement, Attachment, Seen extends SeenVm>(
  driver: Driver<Placement, Attachment, Seen>,
  context: Context,
  inputs: MachineInputs<Placement, Attachment>,
): Promise<MachineOutputs & Readiness> {
  const { name, deploymentId, placement } = inputs;
  const marked = await context.step(`look for the mark of ${name}`, () => driver.marked(context));
  const vm = originalOf(marked, deploymentId, name);
  const seen = vm && (await driver.find(context, { ...vm, placement }));
  if (!vm || !seen) throw new UserError(`No VM on ${inputs.host} has the mark of ${name}.`);
  const { mark } = vm;
  if (mark.generation !== inputs.generation) {
    throw new UserError(`${name} has a root disk of generation ${mark.generation}. Set that as its generation.`);
  }

  const derived = identityOf(driver.kind, context, inputs, { ...vm, hostname: hostnameOf(vm) ?? name, macs: {} });
  const identity =
    mark.adopted || mark.foreign
      ? adoptedIdentity(derived, inputs, seen)
      : withMovedMacs(derived, context, inputs, seen);
  const plan = planOf(inputs, identity, mark);
  const running = seen.state === "running";
  const addresses = await new Guest(context, driver, inputs, plan).addresses([], running);
  let keyPending = !mark.adopted;
  if (keyPending && running) {
    keyPending = await installDeployKey(context, driver, inputs, plan, LOGIN_SECONDS).then(
      () => false,
      (error: unknown) => (context.warn(messageOf(error)), true),
    );
  }
  const differences = [...driver.drift(plan, seen), ...(running === (inputs.power === "on") ? [] : ["power"])];
  if (differences.length > 0) {
    context.warn(`the VM differs from the stack file in ${differences.join(", ")}. The next up may restart it.`);
  }
  return {
    ...identity,
    ...outputsOfMark(plan),
    address: addresses[0] ?? "",
    addresses: addresses.filter(Boolean),
    guest: settingsOf(inputs, plan),
    staged: stagedChange(driver.kind, plan),
    keyPending: keyPending || undefined,
    ready: differences.length === 0 && !mark.provisional && !mark.move && !(keyPending && running && inputs.wait),
  };
}
