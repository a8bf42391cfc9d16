import type * as pulumi from "@pulumi/pulumi";
import { administratorsOf } from "../../core/eks/access";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { permissionSetName } from "../../core/eks/names";
import { coreAddonsOf, fixedSettings } from "../../core/eks/spec";
import { planSubnets } from "../../core/eks/subnets";
import { KeelsonProvider } from "../resource";
import { type Survey, surveyEks } from "./survey";
import { surveyAdoption } from "./survey-adoption";
import type { ClusterToDeclare } from "./types";

/** Asks AWS what `declareEks` must know. Throws if the update could not succeed. */
export async function surveyCluster(
  cluster: ClusterToDeclare,
  login: AwsLogin | undefined,
  opts?: pulumi.InvokeOptions,
): Promise<Survey> {
  const { awsName, spec, inputs = spec } = cluster;
  const { vpc, endpoint, version } = inputs;
  const permissionSets = Object.entries(spec.sso?.permissionSets ?? {})
    .filter(([, { access, namespaces }]) => access === "admin" && !namespaces)
    .map(([name]) => permissionSetName(awsName, name));
  const provider = new KeelsonProvider(`${awsName}/preflight`, {});
  const preflight = { provider, endpoint, admins: { principals: administratorsOf(spec), permissionSets }, login };
  const adoption = await surveyAdoption(cluster, { provider, login }, opts);
  const coreAddons = Object.entries(coreAddonsOf(inputs)).filter(([addon]) => !adoption?.addonsLeftOut.includes(addon));
  const found = await surveyEks(
    {
      name: adoption?.cluster.name ?? awsName,
      adoption,
      version,
      coreAddons: Object.fromEntries(coreAddons),
      fixed: fixedSettings({ ...cluster, spec: inputs }),
      existingVpc: vpc.id === undefined ? undefined : { id: vpc.id, privateSubnets: vpc.privateSubnets ?? [] },
      preflight: spec.manageKubernetes && endpoint.preflight ? preflight : undefined,
      upgradeChecks: {
        provider,
        login,
        force: spec.forceUpgrade,
        nodeGroups: inputs.nodeGroups,
        fargate: spec.fargate !== undefined || adoption !== undefined,
        manageKubernetes: spec.manageKubernetes,
      },
    },
    opts,
  );
  // Planned again later; here it is for its refusal of zones that the region lacks.
  if (vpc.cidr !== undefined) planSubnets(vpc.cidr, vpc.zones ?? 3, found.zones);
  return found;
}
