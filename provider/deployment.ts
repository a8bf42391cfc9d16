import { randomBytes } from "node:crypto";
import { DEPLOY_KEY_COMMENT, type DeploymentInputs, type DeploymentOutputs } from "../core/resources/deployment";
import type { ResourceType } from "./plugin/resource";
import { generateKeyPair } from "./ssh/keygen";

/** A stack's random id and deploy key. They live in the state alone. */
export const deploymentIdentity: ResourceType<DeploymentInputs, DeploymentOutputs> = {
  outputs: { deploymentId: "plain", publicKey: "plain", privateKey: "secret" },
  preview: (_proposal, olds) => olds ?? {},
  create: async (_inputs, { memory }) => ({
    deploymentId: memory.recovery?.deploymentId ?? randomBytes(6).toString("hex"),
    ...generateKeyPair(DEPLOY_KEY_COMMENT),
  }),
  read: async () => ({}),
  update: async (_inputs, olds) => olds,
  delete: async () => undefined,
};
