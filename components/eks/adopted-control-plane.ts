import { Cluster } from "@pulumi/aws/eks";
import { OpenIdConnectProvider } from "@pulumi/aws/iam";
import * as pulumi from "@pulumi/pulumi";
import { STS_AUDIENCE } from "../../core/eks/iam";
import { publicRangesOf } from "../../core/eks/live";
import { goalTag } from "../../core/eks/upgrade/addons";
import { own, sameValue } from "../../core/objects";
import { whenKnown } from "../resource";
import { ADOPTED_TYPES, type Adoption, OWNER_TAG } from "./adoption";
import type { EksControlPlaneArgs } from "./control-plane-args";
import { listOf } from "./outputs";
import type { Tags } from "./types";

/** What the provider would reset or replace if it were left out, and the stack has no key for. */
const KEPT = [
  "accessConfig",
  "bootstrapSelfManagedAddons",
  "computeConfig",
  "controlPlaneScalingConfig",
  "encryptionConfig",
  "kubeApiServerConfig",
  "kubeControllerManagerConfig",
  "kubeSchedulerConfig",
  "outpostConfig",
  "remoteNetworkConfig",
  "storageConfig",
  "vpcConfig.securityGroupIds",
  "vpcConfig.subnetIds",
  "zonalShiftConfig",
];

/** What is read of an `EksControlPlane`. */
interface ControlPlane extends pulumi.Resource {
  readonly name: string;
  readonly args: EksControlPlaneArgs;
}

interface Imported {
  readonly type: string;
  readonly name: string;
  readonly id: string;
  /** The properties that stay as they are, unless `overrides` sets them. */
  readonly kept: readonly string[];
  readonly after?: readonly pulumi.Resource[];
}

/** The options of a resource that is adopted. The engine imports it only while it is not in the state. */
export function importing(
  adoption: Adoption,
  { type, name, id, kept, after = [] }: Imported,
): pulumi.CustomResourceOptions {
  const overridden = adoption.overridden(type, name);
  return {
    import: id,
    retainOnDelete: adoption.keep,
    ignoreChanges: kept.filter((path) => !overridden.includes(path.replace(/\..*/, ""))),
    dependsOn: [adoption.record, ...after],
  };
}

/** The tags that it has, with the stack's over them. Keelson's own would be a change. */
export function adoptedTags(live: Tags | undefined, { args }: ControlPlane): Tags {
  const { [OWNER_TAG]: _ours, ...tags } = args.tags ?? {};
  return { ...live, ...tags };
}

/** `eks.Cluster` cannot import, and would bring a role and settings of its own. */
export function adoptControlPlane(controlPlane: ControlPlane, adoption: Adoption): Cluster {
  const { name, args } = controlPlane;
  const { cluster: live } = adoption;
  const { publicCidrs } = args.endpoint;
  const { subnetIds, securityGroupIds = [], endpointPrivateAccess } = live.vpcConfig;
  // Nodes that use the public endpoint would be shut out by a new list.
  const needsPrivate = (ranges: readonly string[]): boolean => !sameValue(ranges.toSorted(), publicRangesOf(live));
  return new Cluster(
    name,
    {
      name: live.name,
      roleArn: live.roleArn,
      // The marks wait for the survey's verdicts.
      version: pulumi.all([args.version, pulumi.output(args.survey.marks)]).apply(([version]) => version),
      vpcConfig: {
        subnetIds: listOf(subnetIds),
        securityGroupIds: listOf(securityGroupIds),
        endpointPrivateAccess: endpointPrivateAccess || whenKnown(publicCidrs, needsPrivate),
        endpointPublicAccess: publicCidrs.length > 0,
        publicAccessCidrs: publicCidrs.length > 0 ? [...publicCidrs] : undefined,
      },
      enabledClusterLogTypes: listOf<string>(args.logs.types),
      deletionProtection: args.protect ?? false,
      tags: tagsWithGoals(controlPlane, adoption),
    },
    {
      ...importing(adoption, { type: ADOPTED_TYPES.cluster, name, id: live.name, kept: KEPT }),
      parent: controlPlane,
      protect: args.protect,
    },
  );
}

function tagsWithGoals(controlPlane: ControlPlane, { cluster, addons }: Adoption): pulumi.Input<Tags> {
  const { version, survey } = controlPlane.args;
  const tags = adoptedTags(cluster.tags, controlPlane);
  return whenKnown(
    { version, chosen: survey.addonVersions },
    (known: { version: string; chosen: Record<string, string> }) => {
      const moving = Object.entries(known.chosen).filter(
        ([addon]) => known.version !== cluster.version && own(addons, addon),
      );
      return {
        ...tags,
        ...Object.fromEntries(moving.map(([addon, goal]) => [goalTag(addon), `${known.version} ${goal}`])),
      };
    },
  );
}

/** The ARN of the cluster's IAM OIDC provider. If it has none, Keelson makes one, which stays for as long as the cluster. */
export function adoptOidcProvider(
  controlPlane: ControlPlane,
  { oidcProvider: { arn, maker }, keep, record }: Adoption,
  url: pulumi.Output<string>,
): pulumi.Output<string> {
  if (maker === "another") return pulumi.output(arn);
  const { name, args } = controlPlane;
  return new OpenIdConnectProvider(
    name,
    { url, clientIdLists: [STS_AUDIENCE], tags: args.tags },
    { parent: controlPlane, dependsOn: record, retainOnDelete: keep, import: maker === "keelson" ? arn : undefined },
  ).arn;
}
