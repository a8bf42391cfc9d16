import { randomBytes } from "node:crypto";
import type { K0sIdentityInputs, K0sIdentityOutputs } from "../../core/resources/k0s";
import type { ResourceType } from "../plugin/resource";

function workloadsOnControllers(inputs: Partial<K0sIdentityInputs>, olds?: K0sIdentityOutputs): boolean {
  return inputs.controllersRunWorkloads ?? (!inputs.hasWorkers || olds?.workloadsOnControllers === true);
}

/** What a cluster keeps for life. It lives in the state alone, and no input replaces it. */
export const k0sIdentity: ResourceType<K0sIdentityInputs, K0sIdentityOutputs> = {
  outputs: { clusterId: "plain", vrrpPassword: "secret", workloadsOnControllers: "plain" },
  preview: ({ news }, olds) => ({ ...olds, workloadsOnControllers: workloadsOnControllers(news, olds) }),
  create: async (inputs) => ({
    clusterId: randomBytes(16).toString("hex"),
    // VRRP takes eight characters at most.
    vrrpPassword: `k${randomBytes(6).toString("base64url").slice(0, 7)}`,
    workloadsOnControllers: workloadsOnControllers(inputs),
  }),
  read: async () => ({}),
  update: async (inputs, olds) => ({ ...olds, workloadsOnControllers: workloadsOnControllers(inputs, olds) }),
  delete: async () => undefined,
};
