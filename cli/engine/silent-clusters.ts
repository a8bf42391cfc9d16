import { messageOf } from "../../core/errors";
import { own } from "../../core/objects";
import { ApiError, KubernetesClient } from "../../provider/kubernetes/client";
import type { Stack } from "../../stack/model";
import { resolveKubeconfig } from "../../stack/resolve/kubeconfig";
import { MASK } from "../../stack/secrets";
import { type Installation, installationsIn, kubeconfigOf } from "../deployed/installations";
import type { StackState } from "./state";
import type { Workspace } from "./workspace";

const ANSWER_SECONDS = 15;

/** A cluster with add-ons whose API server does not answer. */
export interface SilentCluster extends Installation {
  readonly silence: string;
}

/** Asks those clusters of the state that matter to this run. */
export async function silentClusters(
  workspace: Workspace,
  state: StackState,
  stack: Stack | undefined,
  matters: (installation: Installation) => boolean,
): Promise<SilentCluster[]> {
  if (!installationsIn(state).some(matters)) return [];
  const asked = installationsIn(await workspace.state({ secrets: true })).filter(matters);
  const answers = asked.map(async (installation) => {
    const silence = await silenceOf(installation, stack);
    return silence === undefined ? [] : { ...installation, silence };
  });
  return (await Promise.all(answers)).flat();
}

async function silenceOf(installation: Installation, stack: Stack | undefined): Promise<string | undefined> {
  const kubeconfig = currentKubeconfig(installation, stack);
  if (kubeconfig === undefined) return undefined;
  try {
    // Unlike /version, this needs etcd.
    await new KubernetesClient(kubeconfig, new AbortController().signal, ANSWER_SECONDS).get(
      "/api/v1/namespaces/kube-system",
    );
    return undefined;
  } catch (error) {
    // The run itself may have newer credentials for a cluster that is not ours.
    const refused = error instanceof ApiError && [401, 403].includes(error.status);
    return refused && installation.kind === "existing" ? undefined : messageOf(error);
  }
}

/** An existing cluster's as the stack file has it now, where that can be read here, and else that of the last `up`. */
function currentKubeconfig(installation: Installation, stack: Stack | undefined): string | undefined {
  const spec = stack && own(stack.clusters, installation.cluster);
  if (stack && spec?.kind === "existing" && spec.kubeconfig !== undefined && spec.kubeconfig !== MASK) {
    return resolveKubeconfig(stack.root, spec.kubeconfig, spec.context);
  }
  return kubeconfigOf(installation);
}
