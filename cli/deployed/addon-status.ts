import { formatName, type ObjectName } from "../../core/kubernetes/causes";
import type { KubernetesObject } from "../../core/kubernetes/objects";
import { memoize } from "../../core/lazy";
import type { ReleaseName } from "../../core/resources/kubernetes";
import type { KubernetesClient } from "../../provider/kubernetes/client";
import { summarizeCause } from "../../provider/kubernetes/describe-cause";
import { findCause } from "../../provider/kubernetes/find-cause";
import { lastRevision, objectsOf } from "../../provider/kubernetes/helm-record";
import type { StackState } from "../engine/state";
import { collectionPath } from "./collection-path";
import { installationsIn, releasesIn } from "./installations";

const REPAIR = "Run: keelson up --refresh";

export interface AddonStatus {
  /** `ready`, `not ready`, `missing`, or what Helm calls a release that it has not deployed. */
  readonly state: string;
  readonly problem?: string;
}

/** How each release of a cluster is, and under `manifests` all its other objects together. */
export async function addonStatuses(
  client: KubernetesClient,
  name: string,
  state: StackState,
): Promise<Record<string, AddonStatus>> {
  const { resources = [] } = installationsIn(state).find(({ cluster }) => cluster === name) ?? {};
  const releases = releasesIn({ resources });
  const objects = resources
    .filter(({ type, inputs }) => type.startsWith("kubernetes:") && inputs?.kind !== undefined)
    .map(({ inputs }) => inputs as KubernetesObject);
  const entries = releases.map(async (release) => [release.name, await releaseStatus(client, release)] as const);
  if (objects.length > 0) entries.push(objectsStatus(client, objects).then((status) => ["manifests", status]));
  return Object.fromEntries((await Promise.all(entries)).sort(([a], [b]) => a.localeCompare(b)));
}

async function releaseStatus(client: KubernetesClient, release: ReleaseName): Promise<AddonStatus> {
  const last = await lastRevision(client, release);
  if (!last) return { state: "missing", problem: `it is not installed. ${REPAIR}` };
  const status = await workloadStatus(client, await objectsOf(client, last, release.namespace));
  if (last.status === "deployed") return status;
  return {
    state: last.status,
    problem: status.problem ?? "its last change did not finish. Run: keelson up",
  };
}

async function objectsStatus(client: KubernetesClient, objects: readonly KubernetesObject[]): Promise<AddonStatus> {
  const names = objects.map(({ kind, metadata: { name, namespace } }) => ({ kind, name, namespace }));
  // One listing serves all the objects of a kind in a namespace.
  const listing = memoize(async (key) => {
    const [apiVersion = "", kind = "", namespace] = JSON.parse(key) as string[];
    const path = await collectionPath(client, { apiVersion, kind }, namespace);
    return path ? client.list(path) : [];
  });
  const present = await Promise.all(
    objects.map(async ({ apiVersion, kind, metadata }) => {
      const listed = await listing(JSON.stringify([apiVersion, kind, metadata.namespace]));
      // A Job that has finished may remove itself.
      return kind === "Job" || listed.some(({ name }) => name === metadata.name);
    }),
  );
  const missing = names[present.indexOf(false)];
  return missing
    ? { state: "missing", problem: `${formatName(missing)} is gone. ${REPAIR}` }
    : workloadStatus(client, names);
}

async function workloadStatus(client: KubernetesClient, objects: readonly ObjectName[]): Promise<AddonStatus> {
  const cause = await findCause(client, objects);
  return cause ? { state: "not ready", problem: summarizeCause(cause) } : { state: "ready" };
}
