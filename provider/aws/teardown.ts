import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../core/errors";
import type { TeardownInputs } from "../../core/resources/eks";
import { KubernetesClient, Unreachable } from "../kubernetes/client";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { deleteLoadBalancers, deleteOtherNodePools, releaseApplications, stopArgoCd, type Sweep } from "./leftovers";

const DEADLINE_MS = 15 * 60_000;
const PAUSE_MS = 2000;
/** ExternalDNS gathers events for five seconds before it calls Route 53. */
const DNS_SETTLE_MS = 15_000;

/** Empties a cluster of what would outlive it in AWS, while the controllers that can remove it still run. */
export const teardown: ResourceType<TeardownInputs, object> = {
  outputs: {},
  preview: () => ({}),
  create: async () => ({}),
  read: async () => ({}),
  update: async () => ({}),

  async delete({ cluster, kubeconfig, externalDns }, context) {
    if (!kubeconfig) return;
    const client = new KubernetesClient(kubeconfig, context.signal);
    const run = (name: string, sweep: Sweep): Promise<boolean> =>
      repeatUntilClear(`${cluster}: ${name}`, () => sweep(client), context);
    try {
      await run("stopping Argo CD", stopArgoCd);
      await run("releasing Argo CD's applications", releaseApplications);
      const hadLoadBalancers = await run("deleting load balancers", deleteLoadBalancers);
      if (hadLoadBalancers && externalDns) await sleep(DNS_SETTLE_MS, undefined, { signal: context.signal });
      await run("deleting node pools", deleteOtherNodePools);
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

/** Says whether there was anything to wait for. */
async function repeatUntilClear(name: string, pass: () => Promise<string[]>, context: Context): Promise<boolean> {
  const deadline = Date.now() + DEADLINE_MS;
  for (let waited = false; ; waited = true) {
    const left = await pass();
    if (left.length === 0) return waited;
    if (Date.now() > deadline) {
      throw new UserError(
        `${name}: ${left.join(", ")} did not go in 15 minutes. Read their events, then run this again.`,
      );
    }
    context.progress(`${name}: waiting for ${left.join(", ")}`);
    await sleep(PAUSE_MS, undefined, { signal: context.signal });
  }
}
