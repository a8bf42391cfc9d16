import type { HostConnection } from "../../core/connection";
import type { KubeNode } from "../../core/k0s/nodes";
import { isParked } from "../../core/maintenance";
import { K0S_ROLLOUT } from "../../core/resources/k0s";
import type { StackState, StateResource } from "../engine/state";

/** Whether the last run shut a machine down for its host's maintenance. A member is stopped by its cluster's step. */
export function hasShutDown({ resources }: StackState, { outputs = {} }: StateResource): boolean {
  const rollouts = resources.filter((each) => each.type === K0S_ROLLOUT && each.outputs?.machine === outputs.name);
  return isParked(outputs) && rollouts.every((each) => each.outputs?.running === false && each.outputs.ready);
}

/** The names of the nodes that are down because their host is in maintenance. They and their pods are no problem. */
export function nodesInMaintenance(
  nodes: readonly KubeNode[],
  machines: readonly { readonly connection: HostConnection; readonly address: string }[],
): string[] {
  const off = machines.filter(({ connection }) => connection.maintenance).map(({ address }) => address);
  return nodes.flatMap(({ name, ready, addresses }) =>
    !ready && addresses.some((each) => off.includes(each)) ? name : [],
  );
}
