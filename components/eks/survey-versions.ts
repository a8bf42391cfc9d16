import type { GetClusterResult } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import type { LiveNodeGroup } from "../../core/eks/live";
import { NODE_GROUP_TAG } from "../../core/eks/names";
import { upgradeProblem } from "../../core/eks/survey";
import { type Finding, isUpgrade, verdictOn, type VersionStep } from "../../core/eks/upgrade/findings";
import { insightFindings } from "../../core/eks/upgrade/insights";
import { fargateFindings, type GroupChange, nodeGroupFindings } from "../../core/eks/upgrade/nodes";
import { mapValues, own, required } from "../../core/objects";
import type { ProbeClusterArgs } from "../../core/resources/eks";
import * as checks from "../../core/resources/eks-checks";
import { invokePlugin, isPlain, type Plain, resolved } from "../resource";
import { kubeconfigOf } from "./preflight";
import { planAddon } from "./survey-addons";
import type { CoreAddonArgs, Tags } from "./types";

/** These are judged before the cluster is touched, and change no resource. */
export interface UpgradeCheckArgs {
  /** A provider of our plugin for this computer, which runs the AWS CLI. */
  readonly provider: Plain<pulumi.ProviderResource>;
  /** How the CLI logs in. @default the environment's profile */
  readonly login?: Plain<AwsLogin>;
  /** The version for which blockers are only warnings. @default none */
  readonly force?: Plain<string>;
  /** As the cluster has them. @default {} */
  readonly nodeGroups?: Plain<Readonly<Record<string, { readonly releaseVersion?: pulumi.Input<string> }>>>;
  /** The cluster may have Fargate profiles, so its pods are checked. @default false */
  readonly fargate?: Plain<boolean>;
  /** False never calls the API server. @default true */
  readonly manageKubernetes?: Plain<boolean>;
}

interface Wanted {
  readonly name: string;
  readonly version: pulumi.Input<string>;
  readonly coreAddons: Readonly<Record<string, CoreAddonArgs | undefined>>;
  readonly upgradeChecks?: UpgradeCheckArgs;
  readonly adoption?: {
    readonly addons: Readonly<Record<string, unknown>>;
    readonly nodeGroups: Readonly<Record<string, LiveNodeGroup>>;
  };
}

interface Running {
  readonly region: string;
  readonly live?: GetClusterResult;
  readonly groups: readonly LiveNodeGroup[];
}

interface Versions {
  readonly version: string;
  readonly addons: Readonly<Record<string, string | undefined>>;
  readonly releases: Readonly<Record<string, string | undefined>>;
}

/** Chooses the version of each add-on that names none, and says why the versions could not be reached, if so. */
export async function planVersions(
  wanted: Wanted,
  running: Running,
  opts: pulumi.InvokeOptions,
): Promise<{ addonVersions: Tags; refusal: pulumi.Input<string | undefined> }> {
  const versions = {
    version: wanted.version,
    addons: mapValues(wanted.coreAddons, (settings) => settings?.version),
    releases: mapValues(wanted.upgradeChecks?.nodeGroups ?? {}, (group) => group.releaseVersion),
  };
  const unpinned = Object.keys(versions.addons).filter((addon) => versions.addons[addon] === undefined);
  const pick = (version: (addon: string) => pulumi.Input<string>): Tags =>
    Object.fromEntries(unpinned.map((addon) => [addon, version(addon)]));
  if (isPlain<Versions>(versions)) {
    const { chosen, refusal } = await plan(wanted, versions, running, opts);
    return { addonVersions: pick((addon) => required(chosen, addon)), refusal };
  }
  // A release that was read from Parameter Store is a secret, which the cluster and its add-ons must not inherit.
  const later = pulumi.unsecret(resolved<Versions>(versions)).apply((known) => plan(wanted, known, running, opts));
  return {
    addonVersions: pick((addon) => later.apply(({ chosen }) => required(chosen, addon))),
    refusal: later.refusal,
  };
}

async function plan(
  wanted: Wanted,
  versions: Versions,
  running: Running,
  opts: pulumi.InvokeOptions,
): Promise<{ chosen: Record<string, string>; refusal?: string }> {
  const { name: cluster, upgradeChecks: args, adoption } = wanted;
  const step = { from: running.live?.version, to: versions.version };
  const offered = async (addon: string): Promise<checks.OfferedVersions> => {
    const question: checks.AddonQuestion = {
      ...args?.login,
      region: running.region,
      addon,
      kubernetesVersion: step.to,
    };
    return args ? invokePlugin(checks.LIST_ADDON_VERSIONS, question, args.provider) : {};
  };
  const addons = await Promise.all(
    Object.entries(versions.addons).map(async ([addon, pin]) => {
      const adopted = own(adoption?.addons ?? {}, addon) !== undefined;
      const situation = { cluster, step, pin, adopted, clusterTags: running.live?.tags, offered: () => offered(addon) };
      return { addon, ...(await planAddon(addon, situation, opts)) };
    }),
  );
  const chosen = Object.fromEntries(addons.map(({ addon, version }) => [addon, version]));
  if (!args || (step.from && upgradeProblem(step.from, step.to))) return { chosen };
  const findings = [
    ...(await clusterFindings(args, step, running)),
    ...addons.flatMap((addon) => addon.findings),
    ...groupChanges(wanted, versions, running).flatMap((group) => nodeGroupFindings(step, group)),
  ];
  const { refusal, warnings } = verdictOn(findings, step, args.force);
  for (const text of warnings) await pulumi.log.warn(`EKS cluster ${cluster}: ${text}`);
  return { chosen, refusal };
}

function groupChanges({ adoption }: Wanted, { releases }: Versions, { groups }: Running): GroupChange[] {
  const inStack = Object.entries(releases).map(([key, pin]) => {
    const adopted = own(adoption?.nodeGroups ?? {}, key);
    const live = adopted ?? groups.find(({ tags }) => tags?.[NODE_GROUP_TAG] === key);
    return { key, pin, live, adopted: adopted !== undefined };
  });
  const names = inStack.map(({ live }) => live?.nodeGroupName);
  // One of Keelson's that has left the stack is deleted by this update.
  const others = groups.filter(({ nodeGroupName, tags }) => !names.includes(nodeGroupName) && !tags?.[NODE_GROUP_TAG]);
  return [...inStack, ...others.map((live) => ({ live }))];
}

async function clusterFindings(
  args: UpgradeCheckArgs,
  step: VersionStep,
  { live, region }: Running,
): Promise<Finding[]> {
  const { provider, login, fargate, manageKubernetes = true } = args;
  if (!live) return [];
  const question: checks.ClusterQuestion = { ...login, region, cluster: live.name };
  const insights = async (): Promise<checks.Insights> =>
    isUpgrade(step) ? invokePlugin(checks.READ_INSIGHTS, question, provider) : {};
  const pods = async (): Promise<checks.FargatePods> => {
    if (!fargate) return {};
    if (!manageKubernetes) return { failure: "manageKubernetes is false" };
    const kubeconfig = kubeconfigOf(live, region, login);
    return invokePlugin<ProbeClusterArgs, checks.FargatePods>(checks.LIST_FARGATE_PODS, { kubeconfig }, provider);
  };
  const [ofEks, ofPods] = await Promise.all([insights(), pods()]);
  return [...insightFindings(live.name, step, ofEks), ...fargateFindings(step, ofPods)];
}
