/** How players reach Agones's game servers on EKS: each server has a port on its node's own address. */
import { PUBLIC_LABEL } from "../../core/eks/nodes/images";
import { admits } from "../../core/eks/nodes/ingress";
import type { ClusterTraits } from "../../core/kubernetes/traits";
import type { Values, WorkloadPorts } from "../../core/kubernetes/workloads";
import { portIn } from "./aws";
import type { CheckContext } from "./entry";

function hostPorts(values: Values): string {
  return `${portIn(values, "gameservers.minPort", 7000)}-${portIn(values, "gameservers.maxPort", 8000)}`;
}

/** UDP is always open, for servers that are made outside the stack too. */
export function agonesPorts(
  values: Values,
  { eks }: ClusterTraits,
  servers: readonly { readonly protocol: string }[],
): WorkloadPorts {
  const protocols = servers.some(({ protocol }) => protocol !== "UDP") ? (["udp", "tcp"] as const) : (["udp"] as const);
  return {
    // It serves the allocation API too.
    webhooks: [portIn(values, "agones.extensions.webhooks.port", 8081)],
    ...(eks?.publicNodes && { public: protocols.map((protocol) => ({ ports: hostPorts(values), protocol })) }),
  };
}

/** The part of a pod's spec that keeps it on the public nodes, where the cluster has some. */
export function publicPlacement({ eks }: ClusterTraits): object {
  if (!eks?.publicNodes) return {};
  const tolerations = eks.publicNodes.taintKeys.map((key) => ({ key, operator: "Exists" }));
  return { nodeSelector: { [PUBLIC_LABEL]: "true" }, ...(tolerations.length > 0 && { tolerations }) };
}

export function checkReachable({ cluster: { eks }, values, at, report }: CheckContext): void {
  const ports = hostPorts(values);
  if (!eks || eks.publicNodes || eks.nodeRules?.some((rule) => admits(rule, ports))) return;
  const problem = "no node group is public, so only the cluster's own pods can reach the game servers";
  const fix = `For players on the internet, give a group \`public: true\`. For a private network, admit ${ports} in \`nodeRules\`.`;
  report.warning(at, undefined, problem, fix);
}
