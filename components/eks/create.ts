import * as pulumi from "@pulumi/pulumi";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { checkEksCluster } from "../../core/eks/rules/cluster";
import { checkAssumedRoles } from "../../core/eks/rules/login";
import { EksReport } from "../../core/eks/rules/report";
import { vpcSharers } from "../../core/eks/spec";
import type { PlannedWorkload } from "../../core/kubernetes/workloads";
import { lazy } from "../../core/lazy";
import { type KeyPath, ProgramReport } from "../../core/mistakes";
import { isRecord, parseJson, required, sortedByKey } from "../../core/objects";
import type { Deployment } from "../deployment";
import { enforce } from "../enforce";
import { Overrides } from "../overrides";
import type { Plain } from "../resource";
import { type DeclaredEks, declareEks } from "./declare";
import { placeOf, planInstalls, readSettings } from "./read-settings";
import type { EksSettings } from "./settings";
import { surveyCluster } from "./survey-cluster";
import type { ClusterToDeclare } from "./types";

const kubernetes = lazy<typeof import("../workloads")>(__filename, "../workloads");

export interface EksDeploymentArgs {
  /** The program's one. With another, what is installed on the cluster counts as someone else's. */
  readonly deployment: Plain<Deployment>;
  /** The profile and role with which the kubeconfig asks for a token. Give those of the AWS provider. A change updates the kubeconfig. @default the environment's */
  readonly login?: Plain<AwsLogin>;
  /** The AWS provider. One for another account or region replaces everything. @default the stack's default provider */
  readonly provider?: Plain<pulumi.ProviderResource>;
}

export interface CreateEksArgs extends EksSettings, EksDeploymentArgs {}

export interface CreatedEks extends Omit<DeclaredEks, "afterWorkloads"> {
  /** For each add-on, chart and set of manifests, what to depend on in order to come after it. */
  readonly installed: Readonly<Record<string, readonly pulumi.Resource[]>>;
}

interface PlannedCluster extends ClusterToDeclare {
  readonly workloads: readonly PlannedWorkload[];
}

/** These functions are held to a stack file's rules in full. */
class StrictReport extends ProgramReport {
  override tolerated(path: KeyPath, value: unknown, problem: string, fix: string): void {
    this.mistake(path, value, problem, fix);
  }
}

const clustersByDeployment = new WeakMap<Deployment, readonly ClusterToDeclare[]>();

/** Declares an EKS cluster, its network and all that is installed on it. It asks AWS first, and declares none of it after a refusal. */
export async function createEks(
  name: string,
  { deployment, login, provider, ...settings }: CreateEksArgs,
): Promise<CreatedEks> {
  return required(await createEksClusters({ [name]: settings }, { deployment, login, provider }), name);
}

/** As `createEks`, for clusters that share a VPC, or that must not change unless all of them can. */
export async function createEksClusters<Name extends string>(
  settings: Readonly<Record<Name, EksSettings>>,
  { deployment, login, provider }: EksDeploymentArgs,
): Promise<Record<Name, CreatedEks>> {
  const clusters = planClusters(sortedByKey(settings), deployment);
  if (!provider && clusters.some(({ spec }) => spec.manageKubernetes)) checkLogin(login);
  const surveyed = await Promise.all(
    clusters.map(async (cluster) => ({ cluster, survey: await surveyCluster(cluster, login, { provider }) })),
  );
  const opts = provider && { providers: [provider] };
  const overrides = Object.fromEntries(
    clusters.map(({ key, inputs }) => [key, new Overrides(inputs?.overrides ?? [], [...placeOf(key), "overrides"])]),
  );
  const created = surveyed.map(({ cluster, survey }) => {
    const { key, workloads } = cluster;
    const { chartMirror, repositories } = required(settings, key);
    const { afterWorkloads, ...declared } = declareEks(cluster, {
      deployment,
      survey,
      login,
      clusters,
      opts,
      overrides,
    });
    const args = { cluster: declared.access, deployment, workloads, chartMirror, repositories, checked: true };
    const installed = workloads.length > 0 ? new (kubernetes().ClusterWorkloads)(key, args).resources : {};
    afterWorkloads(installed);
    return [key, { ...declared, installed }];
  });
  enforce((report) => Overrides.confirm(Object.values(overrides), report));
  return Object.fromEntries(created) as Record<Name, CreatedEks>;
}

/** Refuses a `login` that repeats a role which the default provider reaches by a chain, or with an external ID. */
function checkLogin(login: AwsLogin | undefined): void {
  const roles = parseJson(pulumi.runtime.getConfig("aws:assumeRoles"));
  const last: unknown = [roles].flat().at(-1);
  if (login?.roleArn === undefined || !isRecord(last) || last.roleArn !== login.roleArn) return;
  enforce((report) => checkAssumedRoles(roles, ["aws:assumeRoles"], report));
}

function planClusters(settings: Readonly<Record<string, EksSettings>>, deployment: Deployment): PlannedCluster[] {
  const planned = enforce((report) =>
    Object.entries(settings).flatMap(([key, given]) => readSettings(key, given, report) ?? []),
  ).map((cluster) => ({ ...cluster, workloads: planInstalls(cluster, required(settings, cluster.key)) }));
  const earlier = clustersByDeployment.get(deployment) ?? [];
  const clusters = [...earlier, ...planned];
  enforce((all) => {
    for (const cluster of planned) {
      const { key, spec, vpcName, workloads } = cluster;
      const report = new EksReport(all, placeOf(key), spec);
      checkEksCluster(cluster, { clusters, workloads }, report);
      // A VPC's tags and endpoints follow from all who share it.
      const [sharer] = spec.vpc.id === undefined ? vpcSharers(earlier, vpcName) : [];
      const fix = "Give both clusters to one call of createEksClusters.";
      if (sharer) report.mistake(["vpc"], `an earlier call declared this VPC for ${sharer.key}`, fix);
    }
  }, new StrictReport());
  clustersByDeployment.set(deployment, clusters);
  return planned;
}
