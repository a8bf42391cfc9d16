import { getSubnet } from "@pulumi/aws/ec2";
import * as eks from "@pulumi/aws/eks";
import { getAvailabilityZones } from "@pulumi/aws/getAvailabilityZones";
import { getCallerIdentity } from "@pulumi/aws/getCallerIdentity";
import { getPartition } from "@pulumi/aws/getPartition";
import { getRegion } from "@pulumi/aws/getRegion";
import type * as pulumi from "@pulumi/pulumi";
import { type AwsAccount, principalOf } from "../../core/eks/arns";
import type { CoreAddons } from "../../core/eks/core-addons";
import { type FixedSettings, fixedTags, replacementReason } from "../../core/eks/fixed-settings";
import { CHOSEN_FOR_TAG, CREATOR_TAG, NODE_GROUP_TAG } from "../../core/eks/names";
import { type EksSurvey, type NodeGroupSize, upgradeProblem } from "../../core/eks/survey";
import { UserError } from "../../core/errors";
import { preflight, type PreflightArgs } from "./preflight";

/** The zones in which EKS puts no control plane. */
const UNSUPPORTED_ZONE_IDS = ["use1-az3", "usw1-az2", "cac1-az3"];

export interface SurveyArgs {
  /** The cluster's name in AWS. */
  readonly name: string;
  readonly version: string;
  readonly coreAddons: CoreAddons;
  /** Refuse a change of any of these, which would replace the cluster. */
  readonly fixed?: FixedSettings;
  /** Check that these subnets are in this VPC, in two zones or more. */
  readonly existingVpc?: { readonly id: string; readonly privateSubnets: readonly string[] };
  /** Check that the deployer will be let in. */
  readonly preflight?: PreflightArgs;
}

/** Asks AWS what an `EksCluster` must know before it declares anything. Throws if the update could not succeed. */
export async function surveyEks(args: SurveyArgs, opts: pulumi.InvokeOptions = {}): Promise<EksSurvey> {
  const { name, fixed = {} } = args;
  const standardZones = [{ name: "opt-in-status", values: ["opt-in-not-required"] }];
  const [{ account, caller }, zones, clusters] = await Promise.all([
    whoAmI(opts),
    getAvailabilityZones({ filters: standardZones, excludeZoneIds: UNSUPPORTED_ZONE_IDS }, opts),
    eks.getClusters({}, opts),
  ]);
  const live = clusters.names.includes(name) ? await eks.getCluster({ name }, opts) : undefined;
  const creator = live ? live.tags?.[CREATOR_TAG] : principalOf(caller);
  const refuse = (reason?: string): void => {
    if (reason) throw new UserError(`The EKS cluster ${name} ${reason} Nothing was changed.`);
  };
  if (!creator) refuse("exists, and Keelson did not make it. Choose another `name`, or use `kind: existing`.");
  if (live) refuse(upgradeProblem(live.version, args.version) ?? replacementReason(fixed, live.tags));
  if (args.existingVpc) refuse(await subnetProblem(args.existingVpc, opts));

  const situation = { name, account, caller, creator: creator ?? "", live, existingVpc: Boolean(args.existingVpc) };
  const verdict = args.preflight && (await preflight(args.preflight, situation));
  refuse(verdict?.refusal);
  return {
    account,
    zones: zones.names,
    creator: situation.creator,
    marks: { [CREATOR_TAG]: situation.creator, ...fixedTags(fixed) },
    addonVersions: await addonVersions(args, Boolean(live), opts),
    nodeGroups: live ? await nodeGroupSizes(name, opts) : {},
    lockedOut: verdict?.lockedOut ?? false,
  };
}

export async function whoAmI(opts: pulumi.InvokeOptions = {}): Promise<{ account: AwsAccount; caller: string }> {
  const [{ partition, dnsSuffix }, { region }, { accountId, arn }] = await Promise.all([
    getPartition({}, opts),
    getRegion({}, opts),
    getCallerIdentity({}, opts),
  ]);
  return { account: { partition, dnsSuffix, region, accountId }, caller: arn };
}

async function subnetProblem(
  { id: vpcId, privateSubnets }: NonNullable<SurveyArgs["existingVpc"]>,
  opts: pulumi.InvokeOptions,
): Promise<string | undefined> {
  const subnets = await Promise.all(privateSubnets.map((id) => getSubnet({ id }, opts)));
  const stray = subnets.find((subnet) => subnet.vpcId !== vpcId);
  if (stray) return `cannot use ${stray.id}, which is in ${stray.vpcId}. List subnets of ${vpcId}.`;
  const zones = [...new Set(subnets.map((subnet) => subnet.availabilityZone))];
  return zones.length < 2 ? `has subnets only in ${zones.join()}. Add one from another zone.` : undefined;
}

/** AWS moves each add-on's default over time. An add-on keeps its version until the cluster's changes. */
async function addonVersions(
  { name: clusterName, version, coreAddons }: SurveyArgs,
  exists: boolean,
  opts: pulumi.InvokeOptions,
): Promise<Record<string, string>> {
  const choose = async (addonName: string): Promise<[string, string]> => {
    // There is no way to list add-ons. If the look-up fails for another reason than absence, so does the next.
    const running = exists ? await eks.getAddon({ clusterName, addonName }, opts).catch(() => undefined) : undefined;
    if (running?.tags?.[CHOSEN_FOR_TAG] === version) return [addonName, running.addonVersion];
    return [addonName, (await eks.getAddonVersion({ addonName, kubernetesVersion: version }, opts)).version];
  };
  const unpinned = Object.entries(coreAddons).filter(([, settings]) => settings.version === undefined);
  return Object.fromEntries(await Promise.all(unpinned.map(([addonName]) => choose(addonName))));
}

async function nodeGroupSizes(clusterName: string, opts: pulumi.InvokeOptions): Promise<Record<string, NodeGroupSize>> {
  const { names } = await eks.getNodeGroups({ clusterName }, opts);
  const groups = await Promise.all(
    names.map((nodeGroupName) => eks.getNodeGroup({ clusterName, nodeGroupName }, opts)),
  );
  const sizes = groups.flatMap(({ tags, scalingConfigs: [size] }) => {
    const group = tags?.[NODE_GROUP_TAG];
    return group && size ? [[group, { min: size.minSize, max: size.maxSize, desired: size.desiredSize }] as const] : [];
  });
  return Object.fromEntries(sizes);
}
