import { Deployment } from "../../components/deployment";
import { Overrides } from "../../components/overrides";
import * as pulumi from "../../components/sdk";
import { mapValues } from "../../core/objects";
import { formatMistake, Report, StackMistakes } from "../../core/mistakes";
import type { Override } from "../../core/overrides";
import type { Stack } from "../model";
import type { ClusterSpec } from "../schema/clusters";
import type { Composition } from "./composition";
import { composeCluster } from "./clusters";
import { type AwsFindings, surveyAws, usesAws } from "../eks/survey";
import { composeMachines } from "./machines";
import { sealer } from "./seal";
import { composeWorkloads } from "./workloads";

export interface StackOutputs {
  readonly machines: Readonly<Record<string, object>>;
  readonly clusters: Readonly<Record<string, object>>;
}

/** Declares a stack for deployment. One with EKS clusters asks AWS first, and declares nothing if preflight refuses. */
export function deployStack(stack: Stack): { [Key in keyof StackOutputs]: pulumi.Input<StackOutputs[Key]> } {
  if (!usesAws(stack)) return composeStack(stack);
  const composed = surveyAws(stack).then((aws) => composeStack(stack, aws));
  return { machines: composed.then(({ machines }) => machines), clusters: composed.then(({ clusters }) => clusters) };
}

/** Declares everything in a checked stack. Without `aws`, its EKS clusters are fit only to be drawn. */
export function composeStack(stack: Stack, aws?: AwsFindings): StackOutputs {
  for (const warning of stack.warnings) void pulumi.log.warn(formatMistake(warning, stack.file));
  const seal = sealer(Object.values(stack.secrets));
  if (Object.keys(stack.secrets).length > 0) {
    pulumi.registerStackTransformation(({ props, opts }) => ({ props: seal(props), opts }));
  }
  const deployment = new Deployment("keelson", { access: stack.access, fromStackFile: true });
  const composition = { stack, aws, seal, deployment };
  const machines = composeMachines(composition);
  const overrides = mapValues(
    stack.clusters,
    (cluster, name) => new Overrides(sealedOverrides(cluster, seal), ["clusters", name, "overrides"]),
  );
  const clusters = mapValues(stack.clusters, (cluster, name) =>
    composeCluster(name, cluster, { ...composition, machines }, overrides),
  );

  const outputs: StackOutputs = {
    machines: mapValues(machines, ({ host = null, address, addresses, ssh }) => ({ host, address, addresses, ssh })),
    clusters: mapValues(clusters, ({ access: { kind, endpoint, kubeconfig }, outputs }) => ({
      ...outputs,
      kind,
      endpoint,
      kubeconfig,
    })),
  };
  for (const cluster of Object.values(clusters)) {
    const installed = composeWorkloads(cluster.access, outputs, composition);
    cluster.afterWorkloads?.(installed);
  }
  const report = new Report();
  Overrides.confirm(Object.values(overrides), report);
  if (report.mistakes.length > 0) throw new StackMistakes(report.mistakes, stack.file);
  return seal(outputs);
}

/** The stack's own transformation seals no resource of another plugin, so these are sealed beforehand. */
function sealedOverrides({ overrides = [] }: ClusterSpec, seal: Composition["seal"]): Override[] {
  return overrides.map((override) => ({ ...override, set: seal(override.set) }));
}
