import * as pulumi from "@pulumi/pulumi";
import { Deployment } from "../../components/deployment";
import { mapValues } from "../../core/objects";
import { formatMistake } from "../mistakes";
import type { Stack } from "../model";
import { composeCluster } from "./clusters";
import { composeInventory } from "./inventory";
import { composeMachines } from "./machines";
import { sealer } from "./seal";
import { composeWorkloads } from "./workloads";

export interface StackOutputs {
  readonly machines: Readonly<Record<string, object>>;
  readonly clusters: Readonly<Record<string, object>>;
}

/** Declares everything in a checked stack. */
export function composeStack(stack: Stack): StackOutputs {
  for (const warning of stack.warnings) void pulumi.log.warn(formatMistake(warning));
  const seal = sealer(Object.values(stack.secrets));
  if (Object.keys(stack.secrets).length > 0) {
    pulumi.runtime.registerStackTransformation(({ props, opts }) => ({ props: seal(props), opts }));
  }
  const composition = { stack, seal, deployment: new Deployment("keelson") };
  const inventory = composeInventory(composition);
  const machines = composeMachines(composition, inventory);
  const clusters = mapValues(stack.clusters, (cluster, name) =>
    composeCluster(name, cluster, { ...composition, machines, inventory }),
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
  for (const { access } of Object.values(clusters)) composeWorkloads(access, outputs, composition);
  return seal(outputs);
}
