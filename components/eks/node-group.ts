import { LaunchTemplate } from "@pulumi/aws/ec2";
import { NodeGroup, type NodeGroupArgs } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { NODE_GROUP_TAG, nodeGroupName } from "../../core/eks/names";
import { REPAIR_TAG, type RunningGroup } from "../../core/eks/nodes/running";
import { updateConfig } from "../../core/eks/nodes/updates";
import { autoscaledSize, type NodeGroupSize } from "../../core/eks/survey";
import { own } from "../../core/objects";
import { isPlain, resolved, whenKnown } from "../resource";
import { launchTemplateArgs } from "./launch-template";
import type { EksNodeGroupArgs } from "./node-group-args";
import { checkNodeGroupArgs } from "./node-group-checks";
import { nodeImage } from "./node-image";
import { nodeRoleIn } from "./node-role";
import { nodeSubnets } from "./node-subnets";
import { warnOfReplacement } from "./node-warnings";
import { listOf } from "./outputs";
import { declareRole } from "./role";

export type { EksNodeGroupArgs, NodeGroupSettings } from "./node-group-args";

export const EFFECTS = {
  NoSchedule: "NO_SCHEDULE",
  PreferNoSchedule: "PREFER_NO_SCHEDULE",
  NoExecute: "NO_EXECUTE",
} as const;

/** A managed node group. Its pods cannot reach the node's own credentials. */
export class EksNodeGroup extends pulumi.ComponentResource {
  constructor(name: string, args: EksNodeGroupArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:NodeGroup", name, {}, opts);
    checkNodeGroupArgs(args);
    const { controlPlane, group, transform = {} } = args;
    const { launchTemplate: changeTemplate = (same) => same, nodeGroup: changeGroup = (same) => same } = transform;
    const { survey, vpc, ipFamily } = controlPlane.args;
    const awsName = nodeGroupName(controlPlane.name, group);
    const running = own(survey.runningNodes ?? {}, group);
    const { image, source, labels } = nodeImage(args, running, this);

    // What a transform or an override may have set would differ from the running group for good.
    const { version, releaseVersion } = source;
    const trusted = transform.nodeGroup
      ? { version, releaseVersion }
      : { ...source, amiType: args.os ? source.amiType : undefined };
    const templateArgs = changeTemplate(launchTemplateArgs(args, { name: awsName, image, source: trusted, running }));
    // A group cannot move between EKS's images and the user's. With another template, it is replaced.
    const templateName = image.image === undefined ? awsName : `${awsName}-own-image`;
    const template = new LaunchTemplate(templateName, templateArgs, { parent: this });

    const { desired, ignore } = sizeOf(args);
    const needs = { zones: args.zones, public: args.public, ipv6: ipFamily === "ipv6" };
    const groupArgs = changeGroup({
      clusterName: controlPlane.clusterName,
      version: image.image === undefined ? controlPlane.version : undefined,
      releaseVersion: args.releaseVersion,
      nodeRoleArn: this.roleOf(awsName, args),
      subnetIds: nodeSubnets(`${controlPlane.name}-${group}`, vpc, needs, this),
      amiType: source.amiType,
      capacityType: source.capacityType,
      instanceTypes: listOf(args.instanceTypes),
      launchTemplate: { id: template.id, version: template.latestVersion.apply(String) },
      scalingConfig: { minSize: args.min, maxSize: args.max, desiredSize: desired },
      updateConfig: whenKnown(args.maxUnavailable, updateConfig),
      labels,
      taints: args.taints?.map((taint) => ({ ...taint, effect: EFFECTS[taint.effect] })),
      ...repairAndTags(args, running),
    });
    const nodeGroup = new NodeGroup(awsName, groupArgs, {
      parent: this,
      dependsOn: [...args.after],
      ignoreChanges: ignore ? ["scalingConfig.desiredSize"] : [],
    });
    if (running) warnOfReplacement(group, { group: nodeGroup, groupArgs, template, templateArgs }, running);
    this.registerOutputs();
  }

  private roleOf(name: string, { controlPlane, policyArns, roleArn }: EksNodeGroupArgs): pulumi.Input<string> {
    if (!policyArns) return roleArn;
    const { permissionsBoundary, tags } = controlPlane.args;
    const usual = nodeRoleIn(controlPlane);
    const all = [...new Set([...(usual.policyArns ?? []), ...policyArns])];
    return declareRole(name, { ...usual, policyArns: all, permissionsBoundary, tags }, this).arn;
  }
}

function repairAndTags(
  { controlPlane, group, repair }: EksNodeGroupArgs,
  running: RunningGroup | undefined,
): Pick<NodeGroupArgs, "nodeRepairConfig" | "tags"> {
  const enabled = repair ?? (running?.repair ? false : undefined);
  const tags = { ...controlPlane.args.tags, [NODE_GROUP_TAG]: group };
  return {
    nodeRepairConfig: enabled === undefined ? undefined : { enabled },
    tags: whenKnown(repair, (on?: boolean) => (on ? { ...tags, [REPAIR_TAG]: "true" } : tags)),
  };
}

/** Whether bounds that are Outputs will stay cannot be known in time, so such a group declares its present size. */
export function sizeOf(
  args: Pick<EksNodeGroupArgs, "controlPlane" | "group" | "min" | "max" | "desired" | "autoscaled">,
): { desired: pulumi.Input<number>; ignore: boolean } {
  const { controlPlane, group, min, max, desired, autoscaled = true } = args;
  if (!autoscaled) return { desired, ignore: false };
  const live = own(controlPlane.args.survey.nodeGroups, group);
  const wanted = { min, max, desired };
  if (isPlain<NodeGroupSize>(wanted)) return autoscaledSize(wanted, live);
  return {
    desired: resolved<NodeGroupSize>(wanted).apply((known) => autoscaledSize(known, live).desired),
    ignore: !live,
  };
}
