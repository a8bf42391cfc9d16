import { randomBytes } from "node:crypto";
import { rebuiltAfter } from "../../core/k0s/rebuild-order";
import type { K0sIdentityInputs, K0sIdentityOutputs } from "../../core/resources/k0s";
import type { ResourceType } from "../plugin/resource";
import { recoverIdentity } from "./recover";

type Decided = Pick<K0sIdentityOutputs, "workloadsOnControllers" | "rebuilt">;

/** The outputs that follow from the inputs and their past. */
function decide(inputs: Partial<K0sIdentityInputs>, olds?: K0sIdentityInputs & K0sIdentityOutputs): Decided {
  return {
    workloadsOnControllers:
      inputs.controllersRunWorkloads ?? (!inputs.hasWorkers || olds?.workloadsOnControllers === true),
    rebuilt: rebuiltAfter(olds, inputs.generations),
  };
}

function fresh(inputs: K0sIdentityInputs): K0sIdentityOutputs {
  return {
    clusterId: randomBytes(16).toString("hex"),
    // VRRP takes eight characters at most.
    vrrpPassword: `k${randomBytes(6).toString("base64url").slice(0, 7)}`,
    ...decide(inputs),
  };
}

/** What a cluster keeps for life. It lives in the state alone, and no input replaces it. */
export const k0sIdentity: ResourceType<K0sIdentityInputs, K0sIdentityOutputs> = {
  outputs: { clusterId: "plain", vrrpPassword: "secret", workloadsOnControllers: "plain", rebuilt: "plain" },
  preview: ({ news }, olds) => ({ ...olds, ...decide(news, olds) }),
  create: async (inputs) => fresh(inputs),
  async recover(inputs, context) {
    const found = await context.step(`cluster ${inputs.cluster}`, () => recoverIdentity(inputs, context));
    const outputs = { ...fresh(inputs), ...found };
    return { ...outputs, ...decide(inputs, { ...inputs, ...outputs }), ready: true };
  },
  read: async () => ({}),
  update: async (inputs, olds) => ({ ...olds, ...decide(inputs, olds) }),
  delete: async () => undefined,
};
