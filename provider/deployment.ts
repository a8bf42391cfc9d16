import { randomBytes } from "node:crypto";
import type { DeploymentInputs, DeploymentOutputs } from "../core/resources/deployment";
import type { ResourceType } from "./plugin/resource";
import { generateKeyPair } from "./ssh/keygen";

/** A stack's random id and deploy key. They live in the state alone. */
export const deploymentIdentity: ResourceType<DeploymentInputs, DeploymentOutputs> = {
  outputs: { deploymentId: "plain", publicKey: "plain", privateKey: "secret" },
  preview: (_proposal, olds) => olds ?? {},
  create: async () => ({ deploymentId: randomBytes(6).toString("hex"), ...generateKeyPair("keelson-deploy") }),
  read: async () => ({}),
  update: async (_inputs, olds) => olds,
  delete: async () => undefined,
};
