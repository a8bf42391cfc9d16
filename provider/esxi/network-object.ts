import { randomBytes } from "node:crypto";
import { UserError } from "../../core/errors";
import { folderOf } from "../../core/esxi/hardware";
import { MARK_SUFFIX, onDatastore } from "../../core/esxi/paths";
import { digestOf } from "../../core/names";
import { describeOwner } from "../../core/owner-mark";
import type { EsxiNetworkInputs, EsxiNetworkOutputs } from "../../core/resources/esxi";
import type { Context } from "../plugin/context";
import type { Attempt, Readiness, ResourceType } from "../plugin/resource";
import { locked } from "./lock";
import { findMarked } from "./marked";
import { readMark, removeMarked, writeMark } from "./marks";

/** What differs between a vSwitch and a port group. */
export interface NetworkKind<Inputs, Found> {
  readonly noun: string;
  readonly folderPrefix: string;
  find(context: Context, name: string): Promise<Found | undefined>;
  /** Makes the object if it was not found, and gives it these settings. */
  apply(context: Context, inputs: Inputs, found: Found | undefined): Promise<void>;
  /** The inputs as the host has them. */
  read(context: Context, olds: Inputs, found: Found): Promise<Partial<Inputs>>;
  /** Whether a VM of this deployment still uses it, as one that a killed run left would. */
  heldByOwnVm?(context: Context, found: Found, deploymentId: string): Promise<boolean>;
  /** Says whether it is gone. */
  remove(context: Context, found: Found): Promise<boolean>;
}

/** The resource for something that ESXi cannot label. Its mark is written before it is made, and removed after it. */
export function networkResource<Inputs extends EsxiNetworkInputs, Found>(
  kind: NetworkKind<Inputs, Found>,
): ResourceType<Inputs, EsxiNetworkOutputs> {
  return {
    outputs: { markFile: "plain", nonce: "plain" },
    diff: () => ({ replaces: ["name"], ignores: ["datastore"] }),
    preview: (_proposal, olds) => olds ?? {},
    create: (inputs, attempt) => ensure(kind, inputs, undefined, attempt),
    update: (inputs, olds, attempt) => ensure(kind, inputs, olds, attempt),
    recover: ({ name, deploymentId }, context) =>
      context.step(`look for the mark of the ${kind.noun} "${name}"`, async () => {
        const marks = await findMarked(context, deploymentId, name);
        const found = marks.find(
          ({ markFile, mark }) => folderOf(markFile).startsWith(kind.folderPrefix) && mark.name === name,
        );
        if (!found)
          throw new UserError("there is none. Take its network out of the stack file until the recovery has ended");
        return { markFile: found.markFile, nonce: found.mark.nonce, ready: false };
      }),
    read: (olds, context) =>
      context.step(`read the ${kind.noun} "${olds.name}"`, async () => {
        const [mark, found] = await Promise.all([readMark(context, olds.markFile), kind.find(context, olds.name)]);
        if (mark?.deployment !== olds.deploymentId) return "absent";
        // The mark is still there, and stays in the state so that a destroy removes it.
        return (found ? await kind.read(context, olds, found) : { ready: false }) as Partial<typeof olds & Readiness>;
      }),
    delete: (olds, context) =>
      locked(context, async () => {
        const mark = await context.step(`read the ${kind.noun} "${olds.name}"`, () => readMark(context, olds.markFile));
        if (mark?.nonce !== olds.nonce) return;
        await removeNetworkObject(context, kind, olds.name, olds.markFile, olds.deploymentId);
      }),
  };
}

/** With `sparing`, an object that a VM of that deployment still uses stays. The host's sweep tries again. */
export function removeNetworkObject<Inputs, Found>(
  context: Context,
  kind: NetworkKind<Inputs, Found>,
  name: string,
  markFile: string,
  sparing?: string,
): Promise<void> {
  return context.step(`remove the ${kind.noun} "${name}"`, async () => {
    const found = await kind.find(context, name);
    if (found && sparing !== undefined && (await kind.heldByOwnVm?.(context, found, sparing))) {
      return context.warn(`kept the ${kind.noun} "${name}": a VM that this stack made is still on it.`);
    }
    if (!found || (await kind.remove(context, found))) await removeMarked(context, markFile, () => false);
  });
}

function ensure<Inputs extends EsxiNetworkInputs, Found>(
  kind: NetworkKind<Inputs, Found>,
  inputs: Inputs,
  olds: EsxiNetworkOutputs | undefined,
  attempt: Attempt<EsxiNetworkOutputs>,
): Promise<EsxiNetworkOutputs> {
  const { name, deploymentId, datastore, adopt } = inputs;
  const home = onDatastore(datastore, `${kind.folderPrefix}${digestOf(name).slice(0, 16)}/owner${MARK_SUFFIX}`);
  const work = async (): Promise<EsxiNetworkOutputs> => {
    const markFile = olds?.markFile ?? home;
    const [mark, found] = await Promise.all([readMark(attempt, markFile), kind.find(attempt, name)]);
    if (found && mark?.deployment !== deploymentId && !(mark && adopt)) {
      const way = mark ? "To take it over, give its network `adopt: true`" : "To use it as it is, see `mode: existing`";
      throw new UserError(`it exists, and ${describeOwner(mark)}. ${way}; or choose another name`);
    }
    const outputs = { markFile, nonce: olds?.nonce ?? randomBytes(6).toString("hex") };
    attempt.checkpoint(outputs);
    const { project, stack } = attempt;
    await writeMark(attempt, markFile, { project, stack, name, deployment: deploymentId, nonce: outputs.nonce });
    await kind.apply(attempt, inputs, found);
    return outputs;
  };
  return locked(attempt, () => attempt.step(`set up the ${kind.noun} "${name}"`, work));
}
