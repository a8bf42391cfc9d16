import * as pulumi from "@pulumi/pulumi";
import { governsNodes } from "../../core/eks/nodes/karpenter-changes";
import { groupOf, identityOf, isCustom, type KubernetesObject, timeoutOf } from "../../core/kubernetes/objects";
import { leavesOf, mapValues } from "../../core/objects";
import { ADMISSION, type AdmissionInputs } from "../../core/resources/kubernetes";
import { declareResource, type InputsOf } from "../resource";
import type { Target } from "./target";
import { watchWait } from "./watch";

/** The fields, by kind, that the Kubernetes provider would edit in place to no avail. */
const FIXED_FIELDS = new Map([
  // Agones reads it once.
  ["agones.dev/GameServer", ["spec"]],
  // The API server refuses a change. Volumes outlive their class.
  ["storage.k8s.io/StorageClass", ["reclaimPolicy"]],
]);
/** The Kubernetes provider's own, for a workload. */
const TIMEOUT_SECONDS = 600;

class ObjectResource extends pulumi.CustomResource {}

/** Declares objects side by side. Custom ones wait until the cluster would admit them. */
export function declareObjects(
  stage: string,
  objects: readonly KubernetesObject[],
  fill: (object: KubernetesObject) => InputsOf<KubernetesObject>,
  target: Target,
): pulumi.Resource[] {
  const { cluster, parent, dependsOn } = target;
  const sortOf = (object: KubernetesObject): string =>
    governsNodes(object) ? identityOf(object) : `${typeOf(object)} ${!object.metadata.namespace}`;
  const kinds = new Map(objects.filter(isCustom).map((object) => [sortOf(object), object]));
  const hasSecrets = leavesOf(target.secrets).length > 0;
  const secrets = hasSecrets ? (pulumi.secret(target.secrets) as pulumi.Output<string[]>) : undefined;
  const inputs = { cluster: cluster.identifier, samples: [...kinds.values()].map(fill), secrets };
  const admitted =
    kinds.size > 0 &&
    declareResource<AdmissionInputs, object>(
      { type: ADMISSION, name: `${cluster.name}/${stage}`, inputs, outputs: [] },
      { parent, provider: cluster.pluginProvider, dependsOn: [...dependsOn] },
    );

  // The name leaves the workload out, so that an object can move between workloads and stay as it is.
  const resources = objects.map(
    (object) =>
      new ObjectResource(typeOf(object), `${cluster.name}/${identityOf(object)}`, concealed(object, fill(object)), {
        parent,
        provider: cluster.provider,
        dependsOn: admitted && isCustom(object) ? [...dependsOn, admitted] : [...dependsOn],
        replaceOnChanges: FIXED_FIELDS.get(`${groupOf(object)}/${object.kind}`),
        deleteBeforeReplace: true,
      }),
  );
  const wait = {
    id: `${cluster.name}/${stage}`,
    what: `the objects of ${stage.replace(/\/\d+$/, "")}`,
    timeoutSeconds: Math.min(...objects.map((object) => timeoutOf(object) ?? TIMEOUT_SECONDS)),
    objects: objects.map(({ kind, metadata: { name, namespace } }) => ({ kind, name, namespace })),
  };
  watchWait({ ...wait, resources, inputs: objects.map(fill) }, target);
  return resources;
}

function typeOf(object: KubernetesObject): string {
  return `kubernetes:${groupOf(object) ? "" : "core/"}${object.apiVersion}:${object.kind}`;
}

function concealed({ apiVersion, kind }: KubernetesObject, fields: InputsOf<KubernetesObject>): pulumi.Inputs {
  if (apiVersion !== "v1" || kind !== "Secret") return fields;
  return mapValues(fields, (value, key) => (key === "data" || key === "stringData" ? pulumi.secret(value) : value));
}
