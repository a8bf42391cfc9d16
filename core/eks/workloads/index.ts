import type { KeyPath } from "../../mistakes";
import { factAnnotations, gitOpsWorkload, roleAnnotations } from "../../kubernetes/gitops";
import type { PlannedWorkload, Workload } from "../../kubernetes/workloads";
import { fargateLogGroup } from "../names";
import { hasAddon, identitiesOf, isFargateOnly, type NamedEks } from "../spec";
import type { EksSpec } from "../types";
import { autoModeWorkload } from "./auto-mode";
import { devicePluginsWorkload } from "./device-plugins";
import { fargateLoggingWorkload } from "./fargate-logging";
import { networkPolicyWorkload } from "./network-policy";
import { type IdentityMode, serviceAccountsWorkload } from "./service-accounts";
import { storageWorkload } from "./storage";
import { trafficWorkload } from "./traffic";

/** What any EKS cluster can be given, whoever made it. `at` is the place of its settings. */
export function baseWorkloads(
  { defaultStorageClass, identities, autoMode }: Pick<EksSpec, "defaultStorageClass" | "identities" | "autoMode">,
  at: KeyPath,
  identityMode?: IdentityMode,
): PlannedWorkload[] {
  const accounts = identitiesOf(identities, identityMode);
  return [
    ...(defaultStorageClass
      ? [{ ...storageWorkload(autoMode !== undefined), at: [...at, "defaultStorageClass"] }]
      : []),
    ...(Object.keys(accounts).length > 0 ? [{ ...serviceAccountsWorkload(accounts), at: [...at, "identities"] }] : []),
  ];
}

/** Adds what a cluster's own settings install, to its add-ons, charts and manifests. */
export function withOwnWorkloads(
  { awsName, spec }: NamedEks,
  planned: readonly PlannedWorkload[],
  at: KeyPath,
): PlannedWorkload[] {
  if (!spec.manageKubernetes) return [...planned];
  const defaultStorageClass = spec.defaultStorageClass && !isFargateOnly(spec);
  const base = baseWorkloads({ ...spec, defaultStorageClass }, at, spec.identityMode);
  const patterns = Object.entries(patternWorkloads(spec, planned)).flatMap(([key, workload]) =>
    workload ? [{ ...workload, after: workload.after.filter((addon) => hasAddon(spec, addon)), at: [...at, key] }] : [],
  );
  const all = [...patterns, ...base, ...planned];
  if (!spec.fargate) return all;
  const logging = { ...fargateLoggingWorkload(fargateLogGroup(awsName)), at: [...at, "fargate"] };
  return [logging, ...all.map((workload) => ({ ...workload, after: [logging.name, ...workload.after] }))];
}

function patternWorkloads(spec: EksSpec, planned: readonly PlannedWorkload[]): Record<string, Workload | undefined> {
  const { gitops, traffic, networkPolicy } = spec;
  const addons = planned.filter(({ name }) => hasAddon(spec, name));
  const annotations = {
    ...factAnnotations(),
    ...(traffic && { traffic_weight: String(traffic.weight) }),
    ...roleAnnotations(Object.keys(spec.identities)),
  };
  return {
    gitops: gitops && gitOpsWorkload(gitops, addons, annotations),
    traffic: traffic && trafficWorkload(traffic, spec.ipFamily === "ipv6"),
    nodeGroups: devicePluginsWorkload(spec),
    networkPolicy: networkPolicy && networkPolicyWorkload(networkPolicy.defaultDeny, spec),
    autoMode:
      spec.autoMode &&
      autoModeWorkload({
        // That controller's chart has a class of the same name, and so may an adopted cluster.
        ingressClass: !hasAddon(spec, "aws-load-balancer-controller") && !spec.adopt,
        networkPolicy: networkPolicy !== undefined,
      }),
  };
}
