import type { LaunchTemplate, LaunchTemplateArgs } from "@pulumi/aws/ec2";
import type { NodeGroup, NodeGroupArgs } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { describeRemoval, describeReplacement, NOT_YET_KNOWN, type PlannedMakeup } from "../../core/eks/nodes/changes";
import { describeUpgradeDrift } from "../../core/eks/nodes/karpenter-changes";
import type { RunningGroup } from "../../core/eks/nodes/running";
import { isRecord, own } from "../../core/objects";
import type { EksControlPlane } from "./control-plane";

const OF_GROUP = ["amiType", "instanceTypes", "capacityType", "subnetIds", "nodeRoleArn", "version"] as const;
const OF_TEMPLATE = [
  "imageId",
  "userData",
  "keyName",
  "vpcSecurityGroupIds",
  "blockDeviceMappings",
  "metadataOptions",
  "tagSpecifications",
] as const;

export interface DeclaredNodes {
  readonly group: NodeGroup;
  readonly groupArgs: NodeGroupArgs;
  readonly template: LaunchTemplate;
  readonly templateArgs: LaunchTemplateArgs;
}

/** Says in a preview that the update will replace a group's nodes, and why. */
export function warnOfReplacement(name: string, declared: DeclaredNodes, running: RunningGroup): void {
  if (!pulumi.runtime.isDryRun()) return;
  const { group, groupArgs, template, templateArgs } = declared;
  // The provider's plan comes first, since only it shows what overrides and transforms have done.
  const sources: (readonly [string, ...unknown[]])[] = [
    ...OF_GROUP.map((key) => [key, group[key], groupArgs[key]] as const),
    ...OF_TEMPLATE.map((key) => [key, template[key], templateArgs[key]] as const),
    ["releaseVersion", groupArgs.releaseVersion],
    ["templateId", template.id],
    ["templateVersion", template.latestVersion.apply(String)],
    ["templateTags", template.tagsAll, templateArgs.tags],
    ["pace", group.updateConfig, groupArgs.updateConfig],
  ];
  const values = Promise.all(sources.map(async ([key, ...inputs]) => [key, await firstKnown(inputs)]));
  const warned = values.then(async (entries) => {
    const { pace, ...planned } = Object.fromEntries(entries);
    const warning = describeReplacement(name, planned as PlannedMakeup, running, paceOf(pace));
    if (warning) await pulumi.log.warn(warning, group);
  });
  // The program does not end while an Output is pending.
  pulumi.output(warned);
}

/** Says in a preview which groups have left the stack. */
export function warnOfRemovals(controlPlane: EksControlPlane, groups: Readonly<Record<string, object>>): void {
  if (!pulumi.runtime.isDryRun()) return;
  for (const [name, running] of Object.entries(controlPlane.args.survey.runningNodes ?? {})) {
    if (!own(groups, name)) void pulumi.log.warn(describeRemoval(name, running), controlPlane);
  }
}

/** Says in a preview that an upgrade will replace the nodes that are in no group. */
export function warnOfUpgradeDrift(controlPlane: EksControlPlane, manager: "Karpenter" | "Auto Mode"): void {
  const { version, survey } = controlPlane.args;
  if (!pulumi.runtime.isDryRun() || !survey.runningVersion) return;
  pulumi.output(version).apply(async (planned) => {
    if (planned !== survey.runningVersion) await pulumi.log.warn(describeUpgradeDrift(manager), controlPlane);
  });
}

/** `apply` is not called for an unknown value, so this reads two members of an Output that its type leaves out. */
async function firstKnown(inputs: readonly unknown[]): Promise<unknown> {
  for (const input of inputs) {
    const output = pulumi.output(input) as unknown as { isKnown: Promise<boolean>; promise(): Promise<unknown> };
    if (await output.isKnown) return output.promise();
  }
  return NOT_YET_KNOWN;
}

function paceOf(config: unknown): string {
  const { maxUnavailable, maxUnavailablePercentage } = isRecord(config) ? config : ({} as Record<string, unknown>);
  return maxUnavailablePercentage ? `${maxUnavailablePercentage}%` : String(maxUnavailable ?? "a few");
}
