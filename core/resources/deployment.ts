export const DEPLOYMENT = "keelson:index:DeploymentIdentity";
export const DEPLOY_KEY_COMMENT = "keelson-deploy";

export type DeploymentInputs = Record<never, never>;

export interface DeploymentOutputs {
  /** Random, so that a colleague's stack of the same name is told from ours. Every owner mark holds it. */
  readonly deploymentId: string;
  readonly publicKey: string;
  /** Logs in to the stack's guests. Secret. */
  readonly privateKey: string;
}
