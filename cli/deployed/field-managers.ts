import type { KubernetesObject } from "../../core/kubernetes/objects";
import { groupPath, KubernetesClient } from "../../provider/kubernetes/client";
import type { StackState } from "../engine/state";
import { installationsIn, kubeconfigOf } from "./installations";

/**
 * The Kubernetes provider applies each object under a random manager, whose name is in the state alone. A lost one
 * would go on owning the object's fields, and the next change to them would be refused as a conflict.
 */
export async function dropLostFieldManagers(state: StackState): Promise<void> {
  for (const installation of installationsIn(state)) {
    const client = new KubernetesClient(kubeconfigOf(installation) ?? "", new AbortController().signal);
    for (const { inputs, outputs } of installation.resources) {
      const current = outputs?.__fieldManager;
      if (typeof current === "string") await keepOnly(client, inputs as KubernetesObject, current);
    }
  }
}

async function keepOnly(client: KubernetesClient, object: KubernetesObject, current: string): Promise<void> {
  const { name, namespace } = object.metadata;
  const served = await client.resourceFor(object);
  const place = served?.namespaced ? `/namespaces/${namespace}` : "";
  const path = `${groupPath(object.apiVersion)}${place}/${served?.name}/${encodeURIComponent(name)}`;
  const managers = (await client.get(path))?.metadata.managedFields ?? [];
  const managedFields = managers.filter(
    ({ manager }) => manager === current || !manager.startsWith("pulumi-kubernetes-"),
  );
  if (managedFields.length < managers.length) await client.merge(path, { metadata: { managedFields } });
}
