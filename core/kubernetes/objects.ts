/** A manifest. Only the fields that say which object it is are typed. */
export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** Every API group that Kubernetes itself serves, with its kinds that live in no namespace. */
const BUILT_IN = new Map<string, readonly string[]>([
  ["", ["Namespace", "Node", "PersistentVolume"]],
  [
    "admissionregistration.k8s.io",
    ["Mutating", "Validating"].flatMap((verb) =>
      ["WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding"].map((noun) => verb + noun),
    ),
  ],
  ["apiextensions.k8s.io", ["CustomResourceDefinition"]],
  ["apiregistration.k8s.io", ["APIService"]],
  ["apps", []],
  ["autoscaling", []],
  ["batch", []],
  ["certificates.k8s.io", ["CertificateSigningRequest", "ClusterTrustBundle"]],
  ["coordination.k8s.io", []],
  ["discovery.k8s.io", []],
  ["events.k8s.io", []],
  ["flowcontrol.apiserver.k8s.io", ["FlowSchema", "PriorityLevelConfiguration"]],
  ["networking.k8s.io", ["IngressClass", "IPAddress", "ServiceCIDR"]],
  ["node.k8s.io", ["RuntimeClass"]],
  ["policy", []],
  ["rbac.authorization.k8s.io", ["ClusterRole", "ClusterRoleBinding"]],
  ["resource.k8s.io", ["DeviceClass", "ResourceSlice"]],
  ["scheduling.k8s.io", ["PriorityClass"]],
  ["storage.k8s.io", ["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]],
]);

/** The namespaces that every cluster has. They are never ours to create or delete. */
export const SYSTEM_NAMESPACES: readonly string[] = ["default", "kube-node-lease", "kube-public", "kube-system"];

export function groupOf({ apiVersion }: Pick<KubernetesObject, "apiVersion">): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

export function isCustom(object: KubernetesObject): boolean {
  return !BUILT_IN.has(groupOf(object));
}

export function isDefinition(object: KubernetesObject): boolean {
  return object.kind === "CustomResourceDefinition" && !isCustom(object);
}

/** Whether an object lives in a namespace. For a custom kind, that is known only if `others` holds its definition. */
export function isNamespaced(object: KubernetesObject, others: readonly KubernetesObject[]): boolean | undefined {
  const clusterKinds = BUILT_IN.get(groupOf(object));
  if (clusterKinds) return !clusterKinds.includes(object.kind);
  const definition = others
    .filter(isDefinition)
    .map(({ spec }) => spec as { group?: string; names?: { kind?: string }; scope?: string } | undefined)
    .find((spec) => spec?.group === groupOf(object) && spec.names?.kind === object.kind);
  return definition && definition.scope === "Namespaced";
}

/** Gives `namespace` to every object that may need one and names none. */
export function inNamespace(objects: readonly KubernetesObject[], namespace: string): KubernetesObject[] {
  return objects.map((object) =>
    object.metadata.namespace || isNamespaced(object, objects) === false
      ? object
      : { ...object, metadata: { ...object.metadata, namespace } },
  );
}

/** What tells an object from all others in its cluster, such as `IPAddressPool.metallb.io/metallb-system/default`. */
export function identityOf(object: KubernetesObject): string {
  const kind = [object.kind, groupOf(object)].filter(Boolean).join(".");
  return [kind, object.metadata.namespace, object.metadata.name].filter(Boolean).join("/");
}

/** How long the Kubernetes provider is told to wait for an object, if it is. */
export function timeoutOf({ metadata }: KubernetesObject): number | undefined {
  return Number(metadata.annotations?.["pulumi.com/timeoutSeconds"]) || undefined;
}
