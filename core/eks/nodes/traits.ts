import type { EksTraits } from "../traits";
import type { ComputeSpec } from "../types";
import type { NodeNetwork } from "./options";

export type NodeTraits = Pick<EksTraits, "publicNodes" | "fargateNamespaces" | "nodeRules" | "prefixes" | "ipv6">;

/** What add-ons may know of a cluster's nodes and their network. */
export function nodeTraits({ nodeGroups, fargate, nodeRules, prefixDelegation, ipFamily }: ComputeSpec): NodeTraits {
  const open = Object.values(nodeGroups).filter((group) => group.public);
  const profiles = Object.values(fargate?.profiles ?? {}).filter(({ labels }) => !labels);
  const taintKeys = [...new Set(open.flatMap(({ taints = [] }) => taints.map(({ key }) => key)))].sort();
  return {
    ...(open.length > 0 && { publicNodes: { taintKeys } }),
    ...(fargate && { fargateNamespaces: profiles.flatMap(({ namespaces }) => namespaces) }),
    ...(nodeRules && { nodeRules }),
    ...((prefixDelegation || ipFamily === "ipv6") && { prefixes: true }),
    ...(ipFamily === "ipv6" && { ipv6: true }),
  };
}

/** Whether one of a Fargate profile's patterns takes this namespace. */
export function matchesNamespace(patterns: readonly string[], namespace: string): boolean {
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.replace(/\*+/g, ".*").replaceAll("?", ".")}$`).test(namespace),
  );
}

/** The VPC CNI's variables. In an IPv6 cluster, EKS turns prefixes on itself. */
export function cniEnvironment({ prefixDelegation }: NodeNetwork): Record<string, string> {
  return prefixDelegation ? { ENABLE_PREFIX_DELEGATION: "true", WARM_PREFIX_TARGET: "1" } : {};
}

/** What stands for the range of Services among the settings that cannot change, when the user gives none. */
export function defaultServiceRange({ ipFamily }: NodeNetwork): string {
  return ipFamily === "ipv6" ? "that of ipFamily: ipv6" : "the default";
}
