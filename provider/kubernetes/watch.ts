import type { ObjectName } from "../../core/kubernetes/causes";
import type { LookAtWaitArgs, LookAtWaitResult } from "../../core/resources/kubernetes";
import type { PluginFunction } from "../plugin/resource";
import type { KubernetesClient } from "./client";
import { clientOf } from "./cluster";
import { Commentary } from "./commentary";
import { findCause } from "./find-cause";
import { lastRevision, objectsOf } from "./helm-record";

/** One wait of the Kubernetes provider, which we look at from the side. */
class Watch {
  private readonly commentary: Commentary;
  private release?: { readonly revision: number; readonly objects: readonly ObjectName[] };

  constructor(private readonly args: LookAtWaitArgs) {
    this.commentary = new Commentary(args.what, args.timeoutSeconds, args.secrets);
  }

  async look(client: KubernetesClient): Promise<LookAtWaitResult> {
    const said: { status?: string; warning?: string } = {};
    const cause = await findCause(client, await this.objects(client));
    if (cause) {
      await this.commentary.tell(cause, client, {
        progress: (status) => (said.status = status),
        warn: (warning) => (said.warning = warning),
      });
    }
    return said;
  }

  /** Helm records a revision, with its hooks, before it makes any of its objects. */
  private async objects(client: KubernetesClient): Promise<readonly ObjectName[]> {
    const { release, objects = [] } = this.args;
    if (!release) return objects;
    const last = await lastRevision(client, release);
    if (!last?.status.startsWith("pending-")) return last?.status === "failed" ? (this.release?.objects ?? []) : [];
    if (this.release?.revision !== last.number) {
      this.release = { revision: last.number, objects: await objectsOf(client, last, release.namespace) };
    }
    return this.release.objects;
  }
}

const watches = new Map<string, Watch>();

/** What there is to tell of a release or of manifests that are waited for. It only reads, and never fails a run. */
export const lookAtWait: PluginFunction<LookAtWaitArgs, LookAtWaitResult> = async (args, context) => {
  const watch = watches.get(args.id) ?? new Watch(args);
  watches.set(args.id, watch);
  return watch.look(clientOf(context)).catch(() => ({}));
};
