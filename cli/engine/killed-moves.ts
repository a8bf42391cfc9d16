import { sameValue } from "../../core/objects";
import { ESXI_VM } from "../../core/resources/esxi";
import { KVM_DOMAIN } from "../../core/resources/kvm";
import type { Stack } from "../../stack/model";
import { say } from "../terminal";
import { despiteStaleLocks } from "./recovery";
import { nameOf, type StackState, type StateResource } from "./state";
import type { Workspace } from "./workspace";

/** The machines that a killed run was moving, and that the stack file has on the host that the state does. */
export function killedMoves(
  { resources, pendingOperations }: StackState,
  stack: Pick<Stack, "machines">,
): StateResource[] {
  const placeOf = ({ inputs }: StateResource): unknown => [inputs?.host, inputs?.placement, inputs?.dataDisks];
  return pendingOperations.flatMap(({ type, resource }) => {
    const stored = resources.find(({ urn }) => urn === resource.urn);
    if (type !== "updating" || !stored || ![KVM_DOMAIN, ESXI_VM].includes(stored.type)) return [];
    const stays = stack.machines[nameOf(stored)]?.host === stored.inputs?.host;
    return stays && !sameValue(placeOf(stored), placeOf(resource)) ? stored : [];
  });
}

/**
 * A killed move leaves no trace in its machine's state, so putting the stack file back would show no change, and leave
 * the VM unable to start. A refresh finds its mark.
 */
export async function refreshKilledMoves(workspace: Workspace, state: StackState, stack: Stack): Promise<void> {
  const machines = killedMoves(state, stack);
  if (machines.length === 0) return;
  say(`Another run was moving ${machines.map(nameOf).join(", ")}. Looking at how far it came.`);
  const flags = ["--yes", "--skip-preview", "--suppress-outputs", ...machines.map(({ urn }) => `--target=${urn}`)];
  await despiteStaleLocks(workspace, () => workspace.operate("refresh", flags, { runProgram: false }));
}
