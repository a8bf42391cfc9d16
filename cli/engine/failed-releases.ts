import { leavesOf } from "../../core/objects";
import { KubernetesClient } from "../../provider/kubernetes/client";
import { describeCause } from "../../provider/kubernetes/describe-cause";
import { findCause } from "../../provider/kubernetes/find-cause";
import { lastRevision, objectsOf, valuesOf } from "../../provider/kubernetes/helm-record";
import { type Installation, installationsIn, kubeconfigOf, releasesIn } from "../deployed/installations";
import { say } from "../terminal";
import type { Workspace } from "./workspace";

const ANSWER_SECONDS = 10;

const OUTCOMES: Readonly<Record<string, string>> = { failed: "failed", uninstalling: "could not be removed" };

/**
 * Ends a run that failed with the cause of each release that did. The program cannot watch a removal, which comes after
 * its end, and may miss a hook that fails at once.
 */
export async function explainFailedReleases(workspace: Workspace): Promise<void> {
  // The run's own error has been shown, and what cannot be asked adds nothing to it.
  const installations = await workspace.state({ secrets: true }).then(installationsIn, () => []);
  await Promise.allSettled(installations.map(explain));
}

async function explain(installation: Installation): Promise<void> {
  const client = new KubernetesClient(kubeconfigOf(installation) ?? "", new AbortController().signal, ANSWER_SECONDS);
  for (const release of releasesIn(installation)) {
    const last = await lastRevision(client, release);
    const outcome = last && OUTCOMES[last.status];
    const cause = outcome && (await findCause(client, await objectsOf(client, last, release.namespace)));
    if (!cause) continue;
    // Helm does not know which of a release's values are secret, so all are masked.
    const secrets = leavesOf(await valuesOf(client, last)).filter((leaf) => typeof leaf === "string");
    say(`The release ${release.name} ${outcome}: ${await describeCause(client, cause, secrets)}`);
  }
}
