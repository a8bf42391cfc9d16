import { UserError } from "../../core/errors";
import { formatMark, type OwnerMark, parseMark } from "../../core/owner-mark";
import type { Context } from "../plugin/context";
import { ApiError, KubernetesClient, type Metadata, Unreachable } from "./client";

const OWNER = "keelson/owner";
const clients = new WeakMap<Context["config"], KubernetesClient>();

/** The client for the provider's cluster. Its credentials are those of now, even during a delete. */
export function clientOf({ config, signal }: Context): KubernetesClient {
  if (!config.kubeconfig) throw new UserError("This resource needs a keelson provider that has a kubeconfig.");
  const client = clients.get(config) ?? new KubernetesClient(config.kubeconfig, signal);
  clients.set(config, client);
  return client;
}

/** Whether an error means that the cluster as we knew it cannot be asked. */
export function isOutOfReach(error: unknown): error is UserError {
  return error instanceof Unreachable || (error instanceof ApiError && [401, 502, 503, 504].includes(error.status));
}

/** Runs a read or a delete. A cluster that cannot be asked counts as gone only by the Kubernetes provider's switch. */
export async function unlessGone<Result>(work: () => Promise<Result>): Promise<Result | "absent"> {
  try {
    return await work();
  } catch (error) {
    if (!isOutOfReach(error)) throw error;
    if (process.env.PULUMI_K8S_DELETE_UNREACHABLE === "true") return "absent";
    throw new UserError(`${error.message}. If the cluster is gone for good, run \`${FORGET_COMMAND}\`.`);
  }
}

export const FORGET_COMMAND = "PULUMI_K8S_DELETE_UNREACHABLE=true pulumi refresh";

export function ownerAnnotation({ project, stack }: Context, name: string, deployment: string): Record<string, string> {
  // The nonce is not needed: the same name is never created before its predecessor is deleted.
  return { [OWNER]: formatMark({ project, stack, name, deployment, nonce: "" }) };
}

export function ownerOf(metadata: Metadata | undefined): OwnerMark | undefined {
  return parseMark(metadata?.annotations?.[OWNER]);
}

/** The API path of a namespace, or of something in it. */
export function namespacePath(namespace: string, ...parts: string[]): string {
  return `/api/v1/namespaces/${[namespace, ...parts].map(encodeURIComponent).join("/")}`;
}

/** Whether a mark is this deployment's. A recovery that found no id on a hypervisor goes by the stack's name. */
export function isOwnMark(
  { project, stack, memory: { recovery } }: Context,
  mark: OwnerMark | undefined,
  deployment: string,
): boolean {
  if (mark?.deployment === deployment) return true;
  return (
    recovery !== undefined && recovery.deploymentId === undefined && mark?.project === project && mark.stack === stack
  );
}
