import type * as pulumi from "@pulumi/pulumi";
import { grantsOf } from "../../core/eks/access";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { archOf, coreAddonsOf, eksTraits, hasAddon, vpcSharers } from "../../core/eks/spec";
import { mapValues, own } from "../../core/objects";
import type { ClusterAccess, EksFacts } from "../contracts";
import type { Overrides } from "../overrides";
import { whenKnown, withFormerName } from "../resource";
import { EksCluster, type EksClusterArgs, type EksExtension } from "./cluster";
import { EksConnection } from "./connection";
import { EksFargate } from "./fargate";
import { EksKarpenter } from "./karpenter";
import type { EksVpc } from "./network";
import { type Surroundings, vpcOf, zoneOf } from "./shared";
import { EksSso } from "./sso";
import { declareTeardown } from "./teardown";
import type { ClusterToDeclare } from "./types";
import { EksWorkloadSupport, type IdentityOutputs, identityOutputs, supportSettings } from "./workload-support";

/** The workloads whose controllers make things in AWS, or would put back what the teardown removes. */
const CONTROLLERS = ["aws-load-balancer-controller", "karpenter", "external-dns", "traffic", "argo-cd", "gitops"];

/** What a stack file exports for the cluster, beside its kind, endpoint and kubeconfig. */
export type EksOutputs = Readonly<EksFacts> &
  Pick<EksVpc, "privateSubnetIds" | "publicSubnetIds"> & {
    readonly securityGroups: Readonly<Record<"controlPlane" | "nodes" | "primary", pulumi.Output<string>>>;
    readonly identities: IdentityOutputs;
    /** Of the hosted zone that was made for ExternalDNS. */
    readonly zoneId?: pulumi.Output<string>;
    readonly nameServers?: pulumi.Output<string[]>;
  };

export interface DeclaredEks {
  readonly cluster: EksCluster;
  readonly access: ClusterAccess;
  readonly outputs: EksOutputs;
  /** Declares the teardown, which comes after the cluster's workloads. It takes them by name. */
  afterWorkloads(installed: Readonly<Record<string, readonly pulumi.Resource[]>>): void;
}

interface DeclareSurroundings extends Surroundings {
  readonly login?: AwsLogin;
  /** Those of each cluster, by its key. */
  readonly overrides?: Readonly<Record<string, Overrides>>;
}

/** Declares all but the workloads. AWS resources are named after the name in AWS, so a new key does not touch them. */
export function declareEks(named: ClusterToDeclare, surroundings: DeclareSurroundings): DeclaredEks {
  const { key, awsName: name, vpcName, spec, inputs = spec } = named;
  const { deployment, survey, login, clusters, overrides = {} } = surroundings;
  // What clusters share takes the overrides of them all.
  const optionsOf = (owners: readonly ClusterToDeclare[]): pulumi.ComponentResourceOptions | undefined =>
    owners.reduce((all, owner) => own(overrides, owner.key)?.addTo(all) ?? all, surroundings.opts);
  const domainOf = (cluster: ClusterToDeclare): unknown => cluster.spec.addons["external-dns"]?.domain;
  const sameDomain = clusters.filter((other) => domainOf(other) === domainOf(named));
  const vpc = vpcOf(named, { ...surroundings, opts: optionsOf(vpcSharers(clusters, vpcName)) });
  const zone = zoneOf(named, { ...surroundings, opts: optionsOf(sameDomain) });
  const opts = optionsOf([named]);
  const cluster = new EksCluster(name, { ...clusterSettings(named), login, survey, vpc }, opts);
  const { controlPlane, facts } = cluster;
  const child = { parent: cluster };
  const karpenter = hasAddon(spec, "karpenter") ? new EksKarpenter(name, { controlPlane }, child) : undefined;
  const support = new EksWorkloadSupport(
    name,
    { cluster: facts, ...supportSettings(inputs, spec.identityMode, inputs.logs) },
    child,
  );
  const connection = {
    cluster,
    deployment,
    facts: { ...support.facts, ...karpenter?.facts, ...(zone && { zoneId: zone.zoneId }), vpcName },
    identityFor: support.identityFor,
    traits: traitsOf(named),
  };
  const { access } = new EksConnection(key, connection, withFormerName(opts, spec.renamedFrom));

  const { securityGroups: groups, primarySecurityGroupId: primary } = controlPlane;
  return {
    cluster,
    access,
    outputs: {
      ...facts,
      privateSubnetIds: vpc.privateSubnetIds,
      publicSubnetIds: vpc.publicSubnetIds,
      securityGroups: { controlPlane: groups.controlPlane.id, nodes: groups.nodes.id, primary },
      identities: identityOutputs(support),
      ...(zone && { zoneId: zone.zoneId, nameServers: zone.nameServers }),
    },
    afterWorkloads(installed) {
      const before = [...cluster.ready, ...CONTROLLERS.flatMap((workload) => own(installed, workload) ?? [])];
      // A cluster that outlives the stack keeps its load balancers.
      const kubeconfig = spec.manageKubernetes && !survey.adoption?.keep ? access.kubeconfig : undefined;
      const externalDns = hasAddon(spec, "external-dns");
      declareTeardown(
        name,
        { deployment, kubeconfig, externalDns, before },
        { protect: spec.protect, transformations: opts?.transformations },
      );
    },
  };
}

export function traitsOf({ spec, inputs = spec, tags }: ClusterToDeclare): ClusterAccess["traits"] {
  return eksTraits({ ...spec, vpc: inputs.vpc }, tags);
}

function clusterSettings(named: ClusterToDeclare): Omit<EksClusterArgs, "survey" | "vpc"> {
  const { awsName: name, tags, spec, inputs = spec } = named;
  const { version, endpoint, serviceCidr, kmsKeyArn, logs, protect, permissionsBoundary, fargate, sso } = inputs;
  const extensions: EksExtension[] = [];
  if (fargate) extensions.push((controlPlane, opts) => new EksFargate(name, { controlPlane, ...fargate }, opts));
  if (sso) extensions.push((controlPlane, opts) => new EksSso(name, { controlPlane, ...sso }, opts));
  return {
    version,
    endpoint,
    serviceCidr,
    kmsKeyArn,
    logs,
    protect,
    permissionsBoundary,
    extensions,
    tags,
    coreAddons: coreAddonSettings(named),
    identityMode: spec.identityMode,
    autoMode: spec.autoMode,
    sweep: true,
    nodeRules: spec.nodeRules,
    prefixDelegation: spec.prefixDelegation,
    ipFamily: spec.ipFamily,
    grants: Object.values(grantsOf(spec)).flat(),
    nodeGroups: mapValues(inputs.nodeGroups, ({ disk, desired, ...group }) => ({
      ...group,
      arch: archOf(group.instanceTypes[0] ?? ""),
      desired: desired ?? group.min,
      diskGiB: whenKnown<number, number>(disk, (sizeMiB) => Math.ceil(sizeMiB / 1024)),
    })),
  };
}

/** Some configurations hold the tags as JSON, and so must wait for them. */
function coreAddonSettings({ spec, inputs = spec, tags }: ClusterToDeclare): EksClusterArgs["coreAddons"] {
  return mapValues(coreAddonsOf(inputs), (settings, addon) => ({
    ...settings,
    configuration: whenKnown(tags, (known: typeof tags) => own(coreAddonsOf(inputs, known), addon)?.configuration),
  }));
}
