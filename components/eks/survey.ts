import { getSubnet } from "@pulumi/aws/ec2";
import * as eks from "@pulumi/aws/eks";
import { getAvailabilityZones } from "@pulumi/aws/getAvailabilityZones";
import { getCallerIdentity } from "@pulumi/aws/getCallerIdentity";
import { getPartition } from "@pulumi/aws/getPartition";
import { getRegion } from "@pulumi/aws/getRegion";
import type * as pulumi from "@pulumi/pulumi";
import { type AwsAccount, principalOf } from "../../core/eks/arns";
import { type FixedSettings, fixedTags, replacementReason } from "../../core/eks/fixed-settings";
import { CREATOR_TAG } from "../../core/eks/names";
import { type EksSurvey, upgradeProblem } from "../../core/eks/survey";
import { UserError } from "../../core/errors";
import { type DeepInput, type InputsOf, isPlain, type Plain, resolved, whenKnown } from "../resource";
import type { CoreAddonArgs } from "./types";
import { type ControlPlaneFindings, surveyControlPlane } from "./control-plane-survey";
import { preflight, type PreflightArgs } from "./preflight";
import { type NodeFindings, runningNodes } from "./running-nodes";
import type { Adoption } from "./adoption";
import { liveNodeGroups, sizesOf } from "./survey-live";
import { planVersions, type UpgradeCheckArgs } from "./survey-versions";
import type { Tags } from "./types";

/** The zones in which EKS puts no control plane. */
const UNSUPPORTED_ZONE_IDS = ["use1-az3", "usw1-az2", "cac1-az3"];

/** These change no resource by themselves. An Output among them is judged once it is known, before the cluster changes. */
export interface SurveyArgs {
  /** The cluster's name in AWS, which is looked up at once. */
  readonly name: Plain<string>;
  /** As the cluster has it. */
  readonly version: pulumi.Input<string>;
  /** As the cluster has them. Those that name no version are given one. */
  readonly coreAddons: Plain<Readonly<Record<string, CoreAddonArgs | undefined>>>;
  /** Refuses a change of any of these, which would replace the cluster. @default {} */
  readonly fixed?: InputsOf<FixedSettings>;
  /** Checks that these subnets are in this VPC, in two zones or more. @default no check */
  readonly existingVpc?: InputsOf<ExistingVpc>;
  /** Checks that the deployer will be let in. @default no check */
  readonly preflight?: Plain<PreflightArgs>;
  /** Checks pins, and before an upgrade the cluster's insights, nodes and Fargate pods. @default no check */
  readonly upgradeChecks?: Plain<UpgradeCheckArgs>;
  /** What `createEks` found of a cluster that it adopts. @default none, for a cluster that Keelson makes */
  readonly adoption?: Plain<Adoption>;
}

interface ExistingVpc {
  readonly id: string;
  readonly privateSubnets: readonly string[];
}

/** Its marks and versions are Outputs only where the survey was given some. */
export type Survey = NodeFindings &
  ControlPlaneFindings &
  Pick<SurveyArgs, "adoption"> & { readonly runningVersion?: string } & Omit<EksSurvey, "marks" | "addonVersions"> &
  Readonly<Record<"marks" | "addonVersions", Tags>>;

type PlainSurveyArgs = { version: string; fixed?: FixedSettings; existingVpc?: ExistingVpc };
type Reason = string | undefined;

/** Asks AWS what an `EksCluster` must know before it declares anything. Throws if the update could not succeed. */
export function surveyEks(args: SurveyArgs & PlainSurveyArgs, opts?: pulumi.InvokeOptions): Promise<EksSurvey>;
export function surveyEks(args: SurveyArgs, opts?: pulumi.InvokeOptions): Promise<Survey>;
export async function surveyEks(args: SurveyArgs, opts: pulumi.InvokeOptions = {}): Promise<Survey> {
  const { name, fixed = {}, adoption } = args;
  const standardZones = [{ name: "opt-in-status", values: ["opt-in-not-required"] }];
  const [{ account, caller }, zones, clusters] = await Promise.all([
    whoAmI(opts),
    getAvailabilityZones({ filters: standardZones, excludeZoneIds: UNSUPPORTED_ZONE_IDS }, opts),
    eks.getClusters({}, opts),
  ]);
  const live = clusters.names.includes(name) ? await eks.getCluster({ name }, opts) : undefined;
  const creator = live ? live.tags?.[CREATOR_TAG] : principalOf(caller);
  const refuse = (reason: Reason, outcome = "Nothing was changed."): void => {
    if (reason) throw new UserError(`The EKS cluster ${name} ${reason} ${outcome}`);
  };
  if (!creator && !adoption) {
    refuse("exists, and Keelson did not make it. Set `adopt: true`, choose another `name`, or use `kind: existing`.");
  }
  const pending: pulumi.Output<void>[] = [];
  const judge = async <Value>(
    value: DeepInput<Value>,
    reasonFor: (known: Value) => Reason | Promise<Reason>,
  ): Promise<void> => {
    if (isPlain<Value>(value)) return refuse(await reasonFor(value));
    pending.push(
      resolved<Value>(value).apply(async (known) => refuse(await reasonFor(known), "The cluster was not changed.")),
    );
  };
  if (live) {
    await judge<string>(args.version, (version) => upgradeProblem(live.version, version));
    // What is plain is refused at once, whatever the rest turns out to be.
    const plain = Object.fromEntries(Object.entries(fixed).filter(([, value]) => isPlain(value)));
    for (const part of [plain, fixed]) await judge<FixedSettings>(part, (known) => replacementReason(known, live.tags));
  }
  if (args.existingVpc) await judge<ExistingVpc>(args.existingVpc, (vpc) => subnetProblem(vpc, opts));

  const situation = { name, account, caller, creator: creator ?? "", live, existingVpc: Boolean(args.existingVpc) };
  const verdict = args.preflight && (await preflight(args.preflight, situation));
  refuse(verdict?.refusal);
  const groups = live ? await liveNodeGroups(name, opts) : [];
  const versions = await planVersions(args, { region: account.region, live, groups }, opts);
  await judge<{ refusal?: string }>({ refusal: versions.refusal }, ({ refusal }) => refusal);
  // The cluster takes this tag, and so waits for the verdicts.
  const creatorTag = whenKnown<unknown, string>(pending, () => situation.creator);
  return {
    account,
    zones: zones.names,
    creator: situation.creator,
    marks: { [CREATOR_TAG]: creatorTag, ...fixedTags(fixed) },
    addonVersions: versions.addonVersions,
    nodeGroups: sizesOf(groups, adoption?.nodeGroups),
    runningVersion: live?.version,
    runningNodes: await runningNodes(groups, opts),
    lockedOut: verdict?.lockedOut ?? false,
    ...(adoption ? { adoption } : await surveyControlPlane({ name, live, existingVpc: args.existingVpc }, opts)),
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
  { id: vpcId, privateSubnets }: ExistingVpc,
  opts: pulumi.InvokeOptions,
): Promise<string | undefined> {
  const subnets = await Promise.all(privateSubnets.map((id) => getSubnet({ id }, opts)));
  const stray = subnets.find((subnet) => subnet.vpcId !== vpcId);
  if (stray) return `cannot use ${stray.id}, which is in ${stray.vpcId}. List subnets of ${vpcId}.`;
  const zones = [...new Set(subnets.map((subnet) => subnet.availabilityZone))];
  return zones.length < 2 ? `has subnets only in ${zones.join()}. Add one from another zone.` : undefined;
}
