import type { ClusterTraits } from "../kubernetes/traits";
import { mergeValues } from "../kubernetes/values";
import { mapValues, own } from "../objects";
import { type CoreAddons, coreAddonsFor } from "./core-addons";
import type { FixedSettings } from "./fixed-settings";
import type { ServiceAccountName } from "./iam";
import { cniEnvironment, defaultServiceRange, nodeTraits } from "./nodes/traits";
import type { ComputeSpec, EksSpec, IdentitySpec, NodeGroupSpec, VpcSpec } from "./types";
import type { IdentityMode } from "./workloads/service-accounts";

type Tags = Readonly<Record<string, string>>;

/** An EKS cluster, with the names and tags that follow from its settings. */
export interface NamedEks<Spec extends EksSpec = EksSpec> {
  /** Its name in the stack file or the program. */
  readonly key: string;
  readonly awsName: string;
  /** Of a VPC that Keelson makes. */
  readonly vpcName: string;
  /** All that its resources carry. */
  readonly tags: Tags;
  readonly spec: Spec;
}

/** A provider's `defaultTags` do not reach what launch templates and controllers make, so they are repeated here. */
export function namedEks<Spec extends EksSpec>(key: string, spec: Spec, defaultTags: Tags = {}): NamedEks<Spec> {
  const awsName = spec.name ?? key;
  const tags = { ...defaultTags, ...spec.tags, "keelson:cluster": awsName };
  return { key, awsName, vpcName: spec.vpc.name ?? awsName, tags, spec };
}

/** Those of the clusters that are in the new VPC of this name. */
export function vpcSharers<Cluster extends NamedEks>(clusters: readonly Cluster[], vpcName: string): Cluster[] {
  return clusters.filter((other) => other.spec.vpc.id === undefined && other.vpcName === vpcName);
}

export function hasAddon(spec: Pick<EksSpec, "addons">, addon: string): boolean {
  return own(spec.addons, addon) !== undefined;
}

export function hasNodeGroups(spec: ComputeSpec): boolean {
  return Object.keys(spec.nodeGroups).length > 0;
}

export function isFargateOnly(spec: ComputeSpec): boolean {
  return spec.fargate !== undefined && !hasNodeGroups(spec) && !hasAddon(spec, "karpenter");
}

export function usesPodIdentity(spec: ComputeSpec): boolean {
  return [spec.identityMode, ...Object.values(spec.identities).map(({ mode }) => mode)].includes("pod-identity");
}

/** How many nodes the cluster starts with for a pod that tolerates these taints. */
export function nodesTolerating(spec: ComputeSpec, tolerated: readonly string[]): number {
  const isOpen = ({ taints = [] }: NodeGroupSpec): boolean =>
    taints.every(({ key, effect }) => tolerated.includes(key) || effect === "PreferNoSchedule");
  return Object.values(spec.nodeGroups)
    .filter(isOpen)
    .reduce((sum, { min = 0, desired }) => sum + (desired ?? min), 0);
}

/** The nodes that CoreDNS and Karpenter can use. */
export function systemNodes(spec: ComputeSpec): number {
  return nodesTolerating(spec, ["CriticalAddonsOnly"]);
}

/** Graviton families have a `g` after their generation, as in m7g and c6gn. */
export function archOf(instanceType: string): "amd64" | "arm64" {
  return /^(a1|[a-z]+\d+g[a-z]*)[.-]/.test(instanceType) ? "arm64" : "amd64";
}

export function identitiesOf<Identity extends IdentitySpec>(
  specs: Readonly<Record<string, Identity>>,
  defaultMode: IdentityMode = "irsa",
): Record<string, Identity & ServiceAccountName & { readonly mode: IdentityMode }> {
  return mapValues(specs, (identity, name) => ({
    ...identity,
    serviceAccount: identity.serviceAccount ?? name,
    mode: identity.mode ?? defaultMode,
  }));
}

export function coreAddonsOf(spec: EksSpec, tags: Tags = {}): CoreAddons {
  const needed = coreAddonsFor({
    nodeGroups: hasNodeGroups(spec),
    instances: !isFargateOnly(spec),
    autoMode: spec.autoMode !== undefined,
    podIdentity: usesPodIdentity(spec),
    networkPolicy: spec.networkPolicy !== undefined,
    cniEnvironment: cniEnvironment(spec),
    tags,
  });
  return mapValues({ ...needed, ...spec.coreAddons }, (_, addon) =>
    mergeValues({ ...own(needed, addon) }, { ...own(spec.coreAddons, addon) }),
  );
}

/** What its add-ons are planned for. */
export function eksTraits(
  spec: ComputeSpec & { readonly vpc: Pick<VpcSpec, "internet" | "privateSubnets"> },
  tags: Tags,
): Pick<ClusterTraits, "aws" | "fargateOnly" | "eks"> {
  const eks = {
    isolated: !spec.vpc.internet,
    tags,
    nodeGroups: hasNodeGroups(spec),
    systemNodes: systemNodes(spec),
    subnetIds: spec.vpc.privateSubnets,
    identityMode: spec.identityMode,
    ...nodeTraits(spec),
  };
  return { aws: true, fargateOnly: isFargateOnly(spec), eks };
}

export function fixedSettings({ spec: { vpc, serviceCidr, ipFamily, kmsKeyArn }, vpcName }: NamedEks): FixedSettings {
  return {
    vpc: vpc.id ?? `${vpcName} ${vpc.cidr}`,
    serviceCidr: serviceCidr ?? defaultServiceRange({ ipFamily }),
    kmsKeyArn: kmsKeyArn ?? "the default",
  };
}
