import type * as pulumi from "@pulumi/pulumi";
import type { IpFamily, KubeletSettings, NodeOs, NodeRule } from "../../core/eks/nodes/options";
import type { InputsOf, Plain } from "../resource";

/** What a node group takes alike from `createEks` and as a part. */
export interface NodeOptionSettings {
  /** `al2023`, `bottlerocket` or an AMI. Another AMI rolls the nodes, and any other change replaces the group. @default al2023 */
  readonly os?: Plain<NodeOs> | OwnImageSettings;
  /** They choose its subnets. A change replaces the group. @default all of the VPC's */
  readonly zones?: Plain<readonly string[]>;
  /** Puts the nodes in the public subnets, each with a public address. A change replaces the group. @default false */
  readonly public?: Plain<boolean>;
  /** Gives the group a role of its own. Adding or removing the list replaces the group; a change within it does not. @default the cluster's node role */
  readonly policyArns?: Plain<readonly string[]>;
  /** A change rolls the nodes. @default the image's */
  readonly kubelet?: InputsOf<KubeletSettings>;
  /** A script, cloud-config, NodeConfig or MIME archive; for Bottlerocket, TOML. A change rolls the nodes. @default none */
  readonly userData?: pulumi.Input<string>;
  /** EKS replaces nodes that stay unhealthy. A change is made in place. @default false */
  readonly repair?: pulumi.Input<boolean>;
  /** How many nodes an update replaces at once: a number, or a text such as `25%`. A change is made in place. @default 33% */
  readonly maxUnavailable?: pulumi.Input<number | string>;
  /** False leaves the GPU or Neuron device plugin to you. It decides whether one is installed. @default true */
  readonly devicePlugin?: Plain<boolean>;
}

export interface OwnImageSettings {
  /** An AMI's id. A change rolls the nodes. */
  readonly image: pulumi.Input<string>;
  /** What it was built from. With `other`, `userData` must join the cluster. A change rolls the nodes. @default al2023 */
  readonly family?: Plain<"al2023" | "bottlerocket" | "other">;
  /** The AMI's root device, which is required for `other`. A change rolls the nodes. @default /dev/xvda */
  readonly rootDevice?: Plain<string>;
}

export interface NodeNetworkSettings {
  /** Who else may reach the nodes and their pods. Each is a security group's rule. @default [] */
  readonly nodeRules?: Plain<readonly NodeRule[]>;
  /** Gives nodes addresses in blocks of 16, so that each holds more pods. A change rolls the nodes. @default false */
  readonly prefixDelegation?: Plain<boolean>;
  /** Of pods and Services. A change would replace the cluster, so `createEks` refuses it. @default ipv4 */
  readonly ipFamily?: Plain<IpFamily>;
}
