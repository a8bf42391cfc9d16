import { LaunchTemplate, type LaunchTemplateArgs } from "@pulumi/aws/ec2";
import { NodeGroup, type NodeGroupArgs } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { NODE_GROUP_TAG, nodeGroupName } from "../../core/eks/names";
import { autoscaledSize, type NodeGroupSize } from "../../core/eks/survey";
import { own } from "../../core/objects";
import type { EksControlPlane } from "./control-plane";
import type { Tags, Taint } from "./types";

const EFFECTS = { NoSchedule: "NO_SCHEDULE", PreferNoSchedule: "PREFER_NO_SCHEDULE", NoExecute: "NO_EXECUTE" } as const;
const AMI_TYPES = { amd64: "AL2023_x86_64_STANDARD", arm64: "AL2023_ARM_64_STANDARD" } as const;

/** A change of `instanceTypes`, `arch` or `capacity` makes a new group, then drains and removes the old one. */
export interface NodeGroupSettings extends NodeGroupSize {
  readonly instanceTypes: readonly string[];
  /** Default: amd64. */
  readonly arch?: keyof typeof AMI_TYPES;
  /** Default: on-demand. */
  readonly capacity?: "on-demand" | "spot";
  /** Default: 50. Changing it rolls the nodes. */
  readonly diskGiB?: number;
  /** `desired` is only the first size; after that the size is an autoscaler's business. Default: true. */
  readonly autoscaled?: boolean;
  /** An AMI release, such as `1.35.2-20260901`. Default: the newest when the cluster's version last changed. */
  readonly releaseVersion?: string;
  readonly labels?: Tags;
  readonly taints?: readonly Taint[];
  readonly transform?: {
    readonly launchTemplate?: (args: LaunchTemplateArgs) => LaunchTemplateArgs;
    readonly nodeGroup?: (args: NodeGroupArgs) => NodeGroupArgs;
  };
}

export interface EksNodeGroupArgs extends NodeGroupSettings {
  readonly controlPlane: EksControlPlane;
  /** Its name within the cluster. */
  readonly group: string;
  readonly roleArn: pulumi.Input<string>;
  /** What nodes need to join, and must keep until they are gone: the CNI and the way out of the VPC. */
  readonly after: readonly pulumi.Resource[];
}

/** A managed node group in the private subnets. Its pods cannot reach the node's own credentials. */
export class EksNodeGroup extends pulumi.ComponentResource {
  constructor(name: string, args: EksNodeGroupArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:NodeGroup", name, {}, opts);
    const { controlPlane, group, transform } = args;
    const { survey, vpc, tags } = controlPlane.args;
    const awsName = nodeGroupName(controlPlane.name, group);
    const templateArgs = launchTemplateArgs(awsName, args);
    const template = new LaunchTemplate(awsName, transform?.launchTemplate?.(templateArgs) ?? templateArgs, {
      parent: this,
    });
    const { desired, ignore } =
      args.autoscaled === false
        ? { desired: args.desired, ignore: false }
        : autoscaledSize(args, own(survey.nodeGroups, group));
    const groupArgs: NodeGroupArgs = {
      clusterName: controlPlane.clusterName,
      version: controlPlane.version,
      releaseVersion: args.releaseVersion,
      nodeRoleArn: args.roleArn,
      subnetIds: [...vpc.privateSubnetIds],
      amiType: AMI_TYPES[args.arch ?? "amd64"],
      capacityType: args.capacity === "spot" ? "SPOT" : "ON_DEMAND",
      instanceTypes: [...args.instanceTypes],
      launchTemplate: { id: template.id, version: template.latestVersion.apply(String) },
      scalingConfig: { minSize: args.min, maxSize: args.max, desiredSize: desired },
      updateConfig: { maxUnavailablePercentage: 33 },
      labels: args.labels,
      taints: args.taints?.map((taint) => ({ ...taint, effect: EFFECTS[taint.effect] })),
      tags: { ...tags, [NODE_GROUP_TAG]: group },
    };
    new NodeGroup(awsName, transform?.nodeGroup?.(groupArgs) ?? groupArgs, {
      parent: this,
      dependsOn: [...args.after],
      ignoreChanges: ignore ? ["scalingConfig.desiredSize"] : [],
    });
    this.registerOutputs();
  }
}

function launchTemplateArgs(name: string, { controlPlane, diskGiB = 50 }: EksNodeGroupArgs): LaunchTemplateArgs {
  const { tags } = controlPlane.args;
  const ebs = { volumeType: "gp3", volumeSize: diskGiB, encrypted: "true", deleteOnTermination: "true" };
  return {
    vpcSecurityGroupIds: [controlPlane.securityGroups.nodes.id],
    metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
    blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs }],
    tagSpecifications: ["instance", "volume", "network-interface"].map((resourceType) => ({
      resourceType,
      tags: { ...tags, Name: name },
    })),
    tags,
  };
}
