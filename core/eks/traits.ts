import type { NodeRule } from "./nodes/options";
import type { IdentityMode } from "./workloads/service-accounts";

/** What add-ons may know, before it exists, of an EKS cluster that this stack makes. */
export interface EksTraits {
  /** Its VPC has no route to the internet. */
  readonly isolated: boolean;
  readonly tags: Readonly<Record<string, string>>;
  readonly nodeGroups: boolean;
  /** How many nodes are always there for system pods, Fargate aside. */
  readonly systemNodes: number;
  /** The private subnets of an existing VPC. Those of a new one are found by their tags. */
  readonly subnetIds?: readonly string[];
  readonly identityMode: IdentityMode;
  /** Set if a group has public addresses, with the keys of such groups' taints. */
  readonly publicNodes?: { readonly taintKeys: readonly string[] };
  /** The patterns of the namespaces whose every pod runs on Fargate. */
  readonly fargateNamespaces?: readonly string[];
  readonly nodeRules?: readonly NodeRule[];
  /** Nodes take their pods' addresses in blocks. */
  readonly prefixes?: boolean;
  /** Pods and Services have IPv6 addresses. */
  readonly ipv6?: boolean;
}
