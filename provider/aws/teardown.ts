import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../core/errors";
import type { TeardownInputs } from "../../core/resources/eks";
import { KubernetesClient, Unreachable } from "../kubernetes/client";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { deleteLoadBalancers, deleteOtherNodePools, releaseApplications, stopArgoCd, type Sweep } from "./leftovers";

const DEADLINE_MS = 15 * 60_000;
const PAUSE_MS = 2000;

const STEPS: readonly (readonly [name: string, sweep: Sweep])[] = [
  ["stopping Argo CD", stopArgoCd],
  ["releasing Argo CD's applications", releaseApplications],
  ["deleting load balancers", deleteLoadBalancers],
  ["deleting node pools", deleteOtherNodePools],
];

/** Empties a cluster of what would outlive it in AWS, while the controllers that can remove it still run. */
export const teardown: ResourceType<TeardownInputs, object> = {
  outputs: {},
  preview: () => ({}),
  create: async () => ({}),
  read: async () => ({}),
  update: async () => ({}),

  async delete({ cluster, kubeconfig }, context) {
    if (!kubeconfig) return;
    const client = new KubernetesClient(kubeconfig, context.signal);
    try {
      for (const [name, sweep] of STEPS) await repeatUntilClear(`${cluster}: ${name}`, () => sweep(client), context);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (process.env.PULUMI_K8S_DELETE_UNREACHABLE === "true") return;
      throw new UserError(
        `${cluster}: ${error.message}. If your address has changed, add it to endpoint.publicCidrs and run up first. ` +
          "If the cluster is already gone, set PULUMI_K8S_DELETE_UNREACHABLE=true.",
      );
    }
  },
};

async function repeatUntilClear(name: string, pass: () => Promise<string[]>, context: Context): Promise<void> {
  const deadline = Date.now() + DEADLINE_MS;
  for (let left = await pass(); left.length > 0; left = await pass()) {
    if (Date.now() > deadline) {
      throw new UserError(
        `${name}: ${left.join(", ")} did not go in 15 minutes. Read their events, then run this again.`,
      );
    }
    context.progress(`${name}: waiting for ${left.join(", ")}`);
    await sleep(PAUSE_MS, undefined, { signal: context.signal });
  }
}
