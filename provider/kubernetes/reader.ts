import type * as kubernetes from "@kubernetes/client-node";

/** Reads a cluster's API: from this computer, or on one of its controllers. */
export interface ClusterReader {
  text(path: string): Promise<string>;
}

interface Collections {
  readonly events: kubernetes.CoreV1Event;
  readonly jobs: kubernetes.V1Job;
  readonly nodes: kubernetes.V1Node;
  readonly persistentvolumeclaims: kubernetes.V1PersistentVolumeClaim;
  readonly poddisruptionbudgets: kubernetes.V1PodDisruptionBudget;
  readonly pods: kubernetes.V1Pod;
  readonly secrets: kubernetes.V1Secret;
  readonly services: kubernetes.V1Service;
}

const GROUPS: Partial<Record<keyof Collections, string>> = {
  jobs: "/apis/batch/v1",
  poddisruptionbudgets: "/apis/policy/v1",
};

/** A collection's objects, the newest first: in one namespace, or with none in all. */
export async function listAll<Plural extends keyof Collections>(
  reader: ClusterReader,
  plural: Plural,
  namespace?: string,
  fieldSelector?: string,
): Promise<Collections[Plural][]> {
  const place = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
  const query = fieldSelector === undefined ? "" : `?${new URLSearchParams({ fieldSelector })}`;
  const text = await reader.text(`${GROUPS[plural] ?? "/api/v1"}${place}/${plural}${query}`);
  const { items } = JSON.parse(text) as { items?: Collections[Plural][] | null };
  return (items ?? []).sort((a, b) => createdAt(b) - createdAt(a));
}

/** In milliseconds since the epoch, by the cluster's clock. */
export function createdAt({ metadata }: { readonly metadata?: kubernetes.V1ObjectMeta }): number {
  return new Date(metadata?.creationTimestamp ?? 0).getTime();
}
