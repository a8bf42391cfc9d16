import type { LaunchTemplateArgs } from "@pulumi/aws/ec2";
import type { NodeGroupArgs } from "@pulumi/aws/eks";
import type * as pulumi from "@pulumi/pulumi";
import type { Plain } from "../resource";
import type { EksControlPlane } from "./control-plane";
import type { NodeOptionSettings } from "./node-settings";
import type { Tags, Taint } from "./types";

/** A group that is replaced is made anew before the old one is drained and removed. */
export interface NodeGroupSettings extends NodeOptionSettings {
  /** The fewest nodes. A change is made in place. */
  readonly min: pulumi.Input<number>;
  /** The most nodes. A change is made in place. */
  readonly max: pulumi.Input<number>;
  /** The first size. A change resizes only a group that is not `autoscaled`. */
  readonly desired: pulumi.Input<number>;
  /** All x86 or all Arm. A change replaces the group. */
  readonly instanceTypes: pulumi.Input<readonly string[]>;
  /** That of the instance types. A change replaces the group. @default amd64 */
  readonly arch?: pulumi.Input<"amd64" | "arm64">;
  /** How instances are bought. A change replaces the group. @default on-demand */
  readonly capacity?: pulumi.Input<"on-demand" | "spot">;
  /** The encrypted root disk. A change rolls the nodes. @default 50 */
  readonly diskGiB?: pulumi.Input<number>;
  /** False makes every `up` set the size to `desired`. It decides a resource option. @default true */
  readonly autoscaled?: Plain<boolean>;
  /** Such as `1.35.2-20260901`. A change rolls the nodes. @default the newest when the cluster's version last changed */
  readonly releaseVersion?: pulumi.Input<string>;
  /** On every node. A change is made in place. @default {} */
  readonly labels?: Tags;
  /** On every node. The rules on where pods run read them. A change is made in place. @default [] */
  readonly taints?: Plain<readonly Taint[]>;
  /** The last word on each resource's arguments. It costs what its change to them does. @default none */
  readonly transform?: {
    readonly launchTemplate?: (args: LaunchTemplateArgs) => LaunchTemplateArgs;
    readonly nodeGroup?: (args: NodeGroupArgs) => NodeGroupArgs;
  };
}

export interface EksNodeGroupArgs extends NodeGroupSettings {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
  /** Its name within the cluster, which names its resources. A change replaces the group. */
  readonly group: Plain<string>;
  /** The nodes' role, unless the group has `policyArns`. A change replaces the group. */
  readonly roleArn: pulumi.Input<string>;
  /** What nodes need to join, and must keep until they are gone: the CNI and the way out of the VPC. It sets only the order. */
  readonly after: Plain<readonly pulumi.Resource[]>;
}
