import type { Difference } from "../../resources/eks-checks";
import type { AutoModeSettings } from "../auto-mode";
import { publicRangesOf } from "../live";
import { addonDifferences, type WantedAddon } from "./addon-differences";
import { asYaml, CLUSTER_PART, Differences } from "./differences";
import { groupDifferences, type WantedGroup } from "./group-differences";
import type { Found } from "./plan";
import type { AdoptOptions } from "./settings";

type Named<Value> = Readonly<Record<string, Value>>;

const FIXED = "EKS cannot change it.";

/** The settings that are compared, with their defaults. */
export interface WantedCluster {
  readonly version: string;
  readonly vpc: { readonly id?: string };
  readonly endpoint: { readonly publicCidrs: readonly string[] };
  readonly serviceCidr?: string;
  readonly ipFamily?: string;
  readonly kmsKeyArn?: string;
  readonly logs: { readonly types: readonly string[] };
  readonly protect: boolean;
  readonly autoMode?: AutoModeSettings;
  readonly networkPolicy?: unknown;
  readonly tags: Named<string>;
  readonly nodeGroups: Named<WantedGroup>;
  readonly coreAddons: Named<WantedAddon | undefined>;
  /** Keelson would make a StorageClass, and make it the default. */
  readonly addsStorageClass: boolean;
  /** The keys that make access entries, and have something in them. */
  readonly accessKeys: readonly string[];
  /** The types that `overrides` names, of those that are adopted. */
  readonly overriddenTypes: readonly string[];
}

/** Every way in which the running cluster is not as the stack says. */
export function differencesFrom(wanted: WantedCluster, options: Required<AdoptOptions>, found: Found): Difference[] {
  const differences = new Differences(CLUSTER_PART);
  compareControlPlane(wanted, found, differences);
  compareNetwork(wanted, found, differences);
  compareAccess(wanted, found, differences);
  if (wanted.addsStorageClass) {
    differences.note(
      "defaultStorageClass",
      "it would change where new volumes go. Write `defaultStorageClass: false`.",
    );
  }
  for (const type of wanted.overriddenTypes) {
    differences.note("overrides", `the one for ${type} cannot be compared. Remove it.`);
  }
  return [...differences.all, ...groupDifferences(wanted, options, found), ...addonDifferences(wanted, found)];
}

function compareControlPlane(wanted: WantedCluster, { cluster, keyArn }: Found, differences: Differences): void {
  differences.compare("version", wanted.version, cluster.version);
  differences.compare("logs.types", wanted.logs.types, cluster.enabledClusterLogTypes ?? []);
  differences.compare("protect", wanted.protect, cluster.deletionProtection ?? false);
  differences.compareTags(wanted.tags, cluster.tags);
  const kept = "An adopted cluster keeps its own.";
  if (wanted.kmsKeyArn) differences.compareFixed("kmsKeyArn", wanted.kmsKeyArn, keyArn, kept);
  const [compute] = cluster.computeConfigs ?? [];
  differences.compareFixed("autoMode", Boolean(wanted.autoMode), compute?.enabled ?? false, kept);
  if (compute?.enabled && wanted.autoMode?.nodePools) {
    differences.compareFixed("autoMode.nodePools", wanted.autoMode.nodePools, compute.nodePools, kept);
  }
}

function compareNetwork(wanted: WantedCluster, { cluster, groups }: Found, differences: Differences): void {
  const { vpcId: id, subnetIds } = cluster.vpcConfig;
  if (wanted.vpc.id !== id) {
    const ofNodes = [...new Set(groups.flatMap((group) => group.subnetIds))];
    const vpc = asYaml({ id, privateSubnets: (ofNodes.length > 1 ? ofNodes : subnetIds).toSorted() });
    differences.refuse("vpc", `the cluster is in ${id}. Write \`vpc: ${vpc}\`.`);
  }
  differences.compare("endpoint.publicCidrs", wanted.endpoint.publicCidrs, publicRangesOf(cluster));
  const [network] = cluster.kubernetesNetworkConfigs ?? [];
  differences.compareFixed("ipFamily", wanted.ipFamily ?? "ipv4", network?.ipFamily || "ipv4", FIXED);
  if (wanted.serviceCidr) {
    differences.compareFixed("serviceCidr", wanted.serviceCidr, network?.serviceIpv4Cidr || undefined, FIXED);
  }
}

export function takesAccessEntries({ accessConfigs }: Found["cluster"]): boolean {
  return accessConfigs?.[0]?.authenticationMode !== "CONFIG_MAP";
}

function compareAccess({ accessKeys }: WantedCluster, found: Found, differences: Differences): void {
  const { cluster, foreignEntries } = found;
  const command = `aws eks update-cluster-config --name ${cluster.name} --access-config authenticationMode=API_AND_CONFIG_MAP`;
  for (const key of takesAccessEntries(cluster) ? [] : accessKeys) {
    differences.refuse(key, `the cluster reads only aws-auth. Remove it, or run \`${command}\` first.`);
  }
  for (const principal of foreignEntries) {
    const fix = "Take it out of the stack; it keeps the access that it has.";
    differences.refuse(principal, `it has an access entry that Keelson did not make. ${fix}`);
  }
}
