import type * as pulumi from "@pulumi/pulumi";
import { coreAddonEndpoints } from "../../core/eks/core-addons";
import { hasAddon, type NamedEks, usesPodIdentity, vpcSharers } from "../../core/eks/spec";
import { planSubnets } from "../../core/eks/subnets";
import { endpointServices } from "../../core/eks/vpc-endpoints";
import type { Deployment } from "../deployment";
import { EksHostedZone } from "./hosted-zone";
import { EksNetwork, type EksVpc } from "./network";
import type { Survey } from "./survey";
import type { ClusterToDeclare, Tags } from "./types";
import { EksVpcEndpoints } from "./vpc-endpoints";

/** VPCs and hosted zones belong to no one cluster: each is declared once, for as long as any cluster names it. */
const vpcs = new WeakMap<Deployment, Map<string, EksVpc>>();
const hostedZones = new WeakMap<Deployment, Map<string, EksHostedZone>>();

export interface Surroundings {
  readonly deployment: Deployment;
  readonly survey: Survey;
  /** All that may share a VPC or a hosted zone with the cluster, itself included. */
  readonly clusters: readonly ClusterToDeclare[];
  readonly opts?: pulumi.ComponentResourceOptions;
}

export function vpcOf(cluster: ClusterToDeclare, surroundings: Surroundings): EksVpc {
  const { id, privateSubnets = [], publicSubnets = [] } = (cluster.inputs ?? cluster.spec).vpc;
  if (id !== undefined) return { vpcId: id, privateSubnetIds: privateSubnets, publicSubnetIds: publicSubnets };
  return remembered(vpcs, surroundings.deployment, cluster.vpcName, () => declareVpc(cluster, surroundings));
}

/** Nothing if the cluster has no ExternalDNS, or gives it an existing zone. */
export function zoneOf(cluster: NamedEks, { deployment, clusters, opts }: Surroundings): EksHostedZone | undefined {
  const domain = newZoneOf(cluster);
  if (domain === undefined) return undefined;
  const tags = commonTags(clusters.filter((other) => newZoneOf(other) === domain));
  return remembered(hostedZones, deployment, domain, () => new EksHostedZone(domain, { tags }, opts));
}

function declareVpc(cluster: NamedEks, { survey, clusters, opts }: Surroundings): EksVpc {
  const { account, zones: regionZones } = survey;
  const { cidr = "", zones = 3, nat = "per-zone", internet } = cluster.spec.vpc;
  const sharers = vpcSharers(clusters, cluster.vpcName);
  const tags = commonTags(sharers);
  const layout = {
    cidr,
    zones: planSubnets(cidr, zones, regionZones),
    publicNodes: sharers.some(({ spec }) => Object.values(spec.nodeGroups).some((group) => group.public)),
    ipv6: cluster.spec.ipFamily === "ipv6",
    tags,
  };
  const network = new EksNetwork(cluster.vpcName, { ...layout, nat: internet ? nat : "none" }, opts);
  if (internet) return network;
  const services = endpointServices({
    karpenter: sharers.some(({ spec }) => hasAddon(spec, "karpenter")),
    podIdentity: sharers.some(({ spec }) => usesPodIdentity(spec)),
    clusterAutoscaler: sharers.some(({ spec }) => hasAddon(spec, "cluster-autoscaler")),
    region: account.region,
    extra: sharers.flatMap(({ spec }) => [...spec.vpc.endpoints, ...coreAddonEndpoints(spec.coreAddons)]),
  });
  const endpoints = new EksVpcEndpoints(cluster.vpcName, { account, network, cidr, services, tags }, opts);
  const { vpcId, privateSubnetIds, publicSubnetIds, controlPlaneSubnetIds, egress } = network;
  return {
    vpcId,
    privateSubnetIds,
    publicSubnetIds,
    controlPlaneSubnetIds,
    layout: network.layout,
    egress: [...egress, endpoints],
  };
}

function newZoneOf({ spec }: NamedEks): string | undefined {
  const { domain, zoneId } = spec.addons["external-dns"] ?? { domain: undefined, zoneId: undefined };
  return typeof domain === "string" && zoneId === undefined ? domain : undefined;
}

/** The user's tags on which all who share something agree. */
function commonTags(sharers: readonly ClusterToDeclare[]): Tags {
  const all = sharers.map(({ spec, inputs = spec }) => inputs.tags);
  return Object.fromEntries(
    Object.entries(all[0] ?? {}).filter(([key, value]) => all.every((tags) => tags[key] === value)),
  );
}

function remembered<Value>(
  all: WeakMap<Deployment, Map<string, Value>>,
  deployment: Deployment,
  key: string,
  make: () => Value,
): Value {
  const made = all.get(deployment) ?? new Map<string, Value>();
  const value = made.get(key) ?? make();
  all.set(deployment, made.set(key, value));
  return value;
}
