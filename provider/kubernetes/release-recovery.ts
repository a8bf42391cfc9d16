import type { ReleaseArgs } from "../../core/resources/kubernetes";
import type { PluginFunction } from "../plugin/resource";
import { clientOf, isOutOfReach, ownerOf } from "./cluster";
import { handBack, handOver, lastRevision, setStatus } from "./helm-record";
import { markerPath } from "./release-claim";

/**
 * Runs before a release in every `up`, since an interrupted run changes no input. Helm refuses to upgrade a `pending-*`
 * release, or to install over a `deployed` one, but does both from a `failed` one and keeps its objects.
 */
export const prepareRelease: PluginFunction<ReleaseArgs, { confirm: boolean }> = async (release, context) => {
  const client = clientOf(context);
  const { name, namespace } = release;
  try {
    const [marker, last] = await Promise.all([client.get(markerPath(release)), lastRevision(client, release)]);
    if (ownerOf(marker?.metadata)?.deployment !== release.deployment) return { confirm: false };
    const recorded = marker?.data?.recorded === "true";
    if (last?.status.startsWith("pending-")) {
      await setStatus(client, last, "failed", "Interrupted");
      const undo = ` If you no longer want that change: helm rollback ${name} --namespace ${namespace}`;
      context.warn(
        `Recovered the release ${name}, which an interrupted run left ${last.status}.${last.number > 1 ? undo : ""}`,
      );
    } else if (last && last.status !== "failed" && !recorded) {
      await handOver(client, last);
    } else if (!last && recorded) {
      await client.merge(markerPath(release), { data: { recorded: "false" } });
    }
    return { confirm: !recorded || !last };
  } catch (error) {
    // Whatever needs the cluster will say so. A refresh or destroy that runs the program must get that far.
    if (isOutOfReach(error)) return { confirm: false };
    throw error;
  }
};

/** Runs once Pulumi has the release in its state: from now on it upgrades the release, and never installs over it. */
export const confirmRelease: PluginFunction<ReleaseArgs, object> = async (release, context) => {
  const client = clientOf(context);
  const last = await lastRevision(client, release);
  if (!last) return {};
  // Pulumi may have had it after all, and so installed nothing.
  await handBack(client, last);
  await client.merge(markerPath(release), { data: { recorded: "true" } });
  return {};
};
