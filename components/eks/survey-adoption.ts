import type * as pulumi from "@pulumi/pulumi";
import { grantsOf } from "../../core/eks/access";
import { differencesFrom, type WantedCluster } from "../../core/eks/adoption/cluster-differences";
import { CLUSTER_PART } from "../../core/eks/adoption/differences";
import * as plan from "../../core/eks/adoption/plan";
import { adoptOptions } from "../../core/eks/adoption/settings";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { coreAddonsOf } from "../../core/eks/spec";
import { mapValues, own } from "../../core/objects";
import { reaches } from "../../core/overrides";
import * as checks from "../../core/resources/eks-checks";
import { declareResource, invokePlugin, whenKnown } from "../resource";
import { ADOPTED_TYPES, type Adoption } from "./adoption";
import { whoAmI } from "./survey";
import { findCluster, findOidcProvider, findParts, nodeSecurityGroup } from "./survey-adopted";
import type { ClusterSpec, ClusterToDeclare } from "./types";

/** Nothing unless the cluster has `adopt`. It returns once the engine has accepted the comparison. */
export async function surveyAdoption(
  { awsName, spec, inputs = spec }: ClusterToDeclare,
  { provider, login }: { readonly provider: pulumi.ProviderResource; readonly login?: AwsLogin },
  opts: pulumi.InvokeOptions = {},
): Promise<Adoption | undefined> {
  const options = adoptOptions(spec, awsName);
  if (!options) return undefined;
  const { account } = await whoAmI(opts);
  const cluster = await findCluster(options.name, awsName, account, opts);
  const principals = Object.values(grantsOf(spec)).flatMap((grants) => grants.map(({ principal }) => principal));
  const question: checks.ClusterQuestion = { ...login, region: account.region, cluster: cluster.name };
  const [parts, oidcProvider, key] = await Promise.all([
    findParts(cluster, { addons: Object.keys(coreAddonsOf(spec)), principals }, opts),
    findOidcProvider(cluster, account, opts),
    spec.kmsKeyArn ? invokePlugin<object, checks.SecretsKey>(checks.READ_SECRETS_KEY, question, provider) : {},
  ]);
  const found = { ...parts, ...key };
  const nodeGroups = plan.adoptedGroups(Object.keys(spec.nodeGroups), options.nodeGroups, found);
  const addons = plan.adoptedAddons(found);
  const names = { cluster: cluster.name, entry: awsName };
  const comparison = {
    ...names,
    parts: [
      CLUSTER_PART,
      ...Object.values(nodeGroups).map(plan.groupPart),
      ...Object.keys(addons).map(plan.addonPart),
    ].toSorted(),
    differences: whenKnown(wantedOf(inputs), (known: WantedCluster) => differencesFrom(known, options, found)),
  };
  // One record is found by the name in AWS and one by the entry's, so that each can refuse a change of the other.
  const claim = declareResource<checks.AdoptionInputs, object>(
    {
      type: checks.ADOPTION,
      name: `${cluster.name} in AWS`,
      inputs: { ...names, parts: [], differences: [] },
      outputs: [],
    },
    { provider },
  );
  const record = declareResource<checks.AdoptionInputs, object>(
    { type: checks.ADOPTION, name: awsName, inputs: comparison, outputs: [] },
    { provider, dependsOn: claim },
  );
  await new Promise((resolve) => record.urn.apply(resolve));
  const cni = own(found.addons, "vpc-cni");
  return {
    cluster,
    nodeGroups,
    addons: mapValues(addons, (live, addon) => ({ live, given: own(inputs.coreAddons, addon) })),
    addonsLeftOut: plan.addonsLeftOut(Object.keys(spec.coreAddons), found),
    securityGroups: {
      controlPlane: cluster.vpcConfig.clusterSecurityGroupId,
      nodes: await nodeSecurityGroup(found, opts),
    },
    oidcProvider,
    cniUsesNodeRole: !spec.autoMode && !cni?.serviceAccountRoleArn && !cni?.podIdentityAssociations?.length,
    keep: options.onDestroy === "keep",
    overridden: (type, name) =>
      (inputs.overrides ?? [])
        .filter((override) => reaches(override, { type, name }))
        .flatMap(({ set }) => Object.keys(set)),
    record,
  };
}

function wantedOf(spec: ClusterSpec): WantedCluster {
  const { overrides = [] } = spec;
  const accessKeys = Object.entries(grantsOf(spec)).flatMap(([key, grants]) => (grants.length > 0 ? [key] : []));
  return {
    version: spec.version,
    endpoint: spec.endpoint,
    serviceCidr: spec.serviceCidr,
    ipFamily: spec.ipFamily,
    kmsKeyArn: spec.kmsKeyArn,
    logs: spec.logs,
    protect: spec.protect,
    autoMode: spec.autoMode,
    networkPolicy: spec.networkPolicy,
    tags: spec.tags,
    nodeGroups: spec.nodeGroups,
    coreAddons: spec.coreAddons,
    vpc: { id: spec.vpc.id },
    addsStorageClass: spec.defaultStorageClass && spec.manageKubernetes,
    accessKeys: [...accessKeys, ...(spec.sso ? ["sso"] : [])],
    overriddenTypes: Object.values(ADOPTED_TYPES).filter((type) =>
      overrides.some((override) => reaches(override, { type, name: override.name ?? "" })),
    ),
  };
}
