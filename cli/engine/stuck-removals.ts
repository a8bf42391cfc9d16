import { leavesOf } from "../../core/objects";
import { KubernetesClient } from "../../provider/kubernetes/client";
import { describeCause } from "../../provider/kubernetes/describe-cause";
import { findCause } from "../../provider/kubernetes/find-cause";
import { lastRevision, objectsOf } from "../../provider/kubernetes/helm-record";
import { installationsIn, kubeconfigOf, releasesIn } from "../deployed/installations";
import { say } from "../terminal";
import type { Workspace } from "./workspace";

const ANSWER_SECONDS = 10;

/**
 * After a run that failed: tells what holds up each release that Helm began to uninstall. Removals come once the program
 * has ended, so it cannot watch them as it does installs.
 */
export async function explainStuckRemovals(workspace: Workspace): Promise<void> {
  const explanations = installationsIn(await workspace.state({ secrets: true })).map(async (installation) => {
    const client = new KubernetesClient(kubeconfigOf(installation) ?? "", new AbortController().signal, ANSWER_SECONDS);
    // The state does not tell which of a release's values are secret, so all are masked.
    const secrets = leavesOf(installation.resources.map(({ inputs }) => inputs?.values)).filter(
      (leaf) => typeof leaf === "string",
    );
    for (const release of releasesIn(installation)) {
      const last = await lastRevision(client, release);
      if (last?.status !== "uninstalling") continue;
      const cause = await findCause(client, await objectsOf(client, last, release.namespace));
      if (cause)
        say(`The release ${release.name} could not be removed: ${await describeCause(client, cause, secrets)}`);
    }
  });
  // The run's own error has been shown, and a cluster that cannot be asked adds nothing to it.
  await Promise.allSettled(explanations);
}
