/** The look-ups for a cluster that something else made. */
import { getLaunchTemplate, getSecurityGroup } from "@pulumi/aws/ec2";
import { getAccessEntry, getCluster, type GetClusterResult, getClusters } from "@pulumi/aws/eks";
import { getOpenIdConnectProvider } from "@pulumi/aws/iam";
import type * as pulumi from "@pulumi/pulumi";
import { takesAccessEntries } from "../../core/eks/adoption/cluster-differences";
import type { Found, FoundGroup, LiveTemplate } from "../../core/eks/adoption/plan";
import type { AwsAccount } from "../../core/eks/arns";
import type { LiveNodeGroup } from "../../core/eks/live";
import { CREATOR_TAG, NODE_GROUP_TAG } from "../../core/eks/names";
import { UserError } from "../../core/errors";
import { type OidcProvider, OWNER_TAG } from "./adoption";
import { liveAddon, liveNodeGroups, unlessAbsent } from "./survey-live";

/** The disk of EKS's images. */
const DEFAULT_DISK_GIB = 20;

/** `formerName` is the name that the entry's cluster has without `adopt`. */
export async function findCluster(
  name: string,
  formerName: string,
  account: AwsAccount,
  opts: pulumi.InvokeOptions,
): Promise<GetClusterResult> {
  const { names } = await getClusters({}, opts);
  const running = [...new Set([name, formerName])].filter((other) => names.includes(other));
  const clusters = await Promise.all(running.map((other) => getCluster({ name: other }, opts)));
  const ours = clusters.find(({ tags }) => tags?.[CREATOR_TAG]);
  if (ours) {
    throw new UserError(
      `Keelson made the EKS cluster ${ours.name}, and \`adopt\` would take it out of its stack. Remove \`adopt\`. ` +
        "To use it from another stack, write `kind: existing`. Nothing was changed.",
    );
  }
  if (clusters[0] && running[0] === name) return clusters[0];
  const others = names.length > 0 ? `It has: ${names.join(", ")}.` : "It has none.";
  throw new UserError(
    `Account ${account.accountId} has no EKS cluster ${name} in ${account.region} to adopt. ${others} ` +
      "Correct `adopt`, or if the cluster is gone, take its entry out of the stack.",
  );
}

export async function findParts(
  cluster: GetClusterResult,
  wanted: { readonly addons: readonly string[]; readonly principals: readonly string[] },
  opts: pulumi.InvokeOptions,
): Promise<Found> {
  const { name: clusterName } = cluster;
  const withTemplate = async (group: LiveNodeGroup): Promise<FoundGroup> => ({
    ...group,
    template: await templateOf(group, opts),
  });
  const isForeign = async (principalArn: string): Promise<boolean> => {
    const entry = await unlessAbsent(getAccessEntry({ clusterName, principalArn }, opts));
    return entry !== undefined && !{ ...entry.tags, ...entry.tagsAll }[OWNER_TAG];
  };
  const principals = takesAccessEntries(cluster) ? [...new Set(wanted.principals)] : [];
  const [groups, addons, foreign] = await Promise.all([
    liveNodeGroups(clusterName, opts).then((all) => Promise.all(all.map(withTemplate))),
    Promise.all(wanted.addons.map(async (addon) => [addon, await liveAddon(clusterName, addon, opts)] as const)),
    Promise.all(principals.map(isForeign)),
  ]);
  return {
    cluster,
    groups,
    addons: Object.fromEntries(addons.flatMap(([addon, live]) => (live ? [[addon, live]] : []))),
    foreignEntries: principals.filter((_, index) => foreign[index]),
  };
}

/** The provider shows only a template's latest version, so the type and disk of an older one are not known. */
async function templateOf(group: LiveNodeGroup, opts: pulumi.InvokeOptions): Promise<LiveTemplate | undefined> {
  const [used] = group.launchTemplates ?? [];
  if (!used) return undefined;
  const template = await unlessAbsent(getLaunchTemplate({ id: used.id }, opts));
  // EKS runs a group from a copy, so the template may be gone.
  if (!template) return { securityGroupIds: [] };
  const ofInterfaces = (template.networkInterfaces ?? []).flatMap(({ securityGroups }) => securityGroups ?? []);
  const securityGroupIds = [...(template.vpcSecurityGroupIds ?? []), ...ofInterfaces].toSorted();
  if (used.version !== String(template.latestVersion)) return { securityGroupIds };
  const device = group.amiType?.startsWith("BOTTLEROCKET") ? "/dev/xvdb" : "/dev/xvda";
  const disk = template.blockDeviceMappings?.find(({ deviceName }) => deviceName === device)?.ebs[0]?.volumeSize;
  const isEksImage = /^(AL2|BOTTLEROCKET)/.test(group.amiType ?? "");
  const diskGiB = disk || (isEksImage ? DEFAULT_DISK_GIB : undefined);
  return { securityGroupIds, instanceType: template.instanceType, diskGiB };
}

/**
 * The group that the cluster's nodes have, which new nodes share so that they reach the others and the control plane.
 * Once Keelson has made nodes, theirs decides.
 */
export async function nodeSecurityGroup({ cluster, groups }: Found, opts: pulumi.InvokeOptions): Promise<string> {
  const primary = cluster.vpcConfig.clusterSecurityGroupId;
  const [first] = groups.toSorted((a, b) => a.nodeGroupName.localeCompare(b.nodeGroupName));
  const ids = (groups.find(({ tags }) => tags?.[NODE_GROUP_TAG]) ?? first)?.template?.securityGroupIds ?? [];
  if (ids.includes(primary)) return primary;
  const described = ids.length > 1 ? await Promise.all(ids.map((id) => getSecurityGroup({ id }, opts))) : [];
  return described.find(({ tags }) => tags?.[`kubernetes.io/cluster/${cluster.name}`])?.id ?? ids[0] ?? primary;
}

export async function findOidcProvider(
  { identities }: GetClusterResult,
  { partition, accountId }: AwsAccount,
  opts: pulumi.InvokeOptions,
): Promise<OidcProvider> {
  const issuer = identities[0]?.oidcs[0]?.issuer.replace("https://", "");
  const arn = `arn:${partition}:iam::${accountId}:oidc-provider/${issuer}`;
  const found = await unlessAbsent(getOpenIdConnectProvider({ arn }, opts));
  return { arn, maker: !found ? "nobody" : found.tags?.[OWNER_TAG] ? "keelson" : "another" };
}
