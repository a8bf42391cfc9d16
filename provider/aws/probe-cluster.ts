import type { Probe } from "../../core/eks/preflight";
import type { ProbeClusterArgs } from "../../core/resources/eks";
import { ApiError, KubernetesClient, Unreachable } from "../kubernetes/client";
import type { PluginFunction } from "../plugin/resource";

const MAY_I_DO_ANYTHING = { spec: { resourceAttributes: { verb: "*", group: "*", resource: "*" } } };

/** Asks an API server whether the caller is an administrator there. */
export const probeCluster: PluginFunction<ProbeClusterArgs, Probe> = async ({ kubeconfig }, { signal }) => {
  try {
    const { status } = await new KubernetesClient(kubeconfig, signal).request<{ status: { allowed: boolean } }>(
      "POST",
      "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
      MAY_I_DO_ANYTHING,
    );
    return { outcome: status.allowed ? "admitted" : "refused" };
  } catch (error) {
    if (error instanceof ApiError) return { outcome: "refused" };
    if (error instanceof Unreachable) return { outcome: "unreachable" };
    throw error;
  }
};
