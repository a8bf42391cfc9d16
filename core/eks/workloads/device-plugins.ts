/** What offers a node's GPUs or Neuron devices to pods. These need no chart, so a closed network needs only their images. */
import type { KubernetesObject } from "../../kubernetes/objects";
import type { Workload } from "../../kubernetes/workloads";
import { type Accelerator, DEVICE_PLUGIN_LABEL, devicePluginFor, imageOf, sharedAccelerator } from "../nodes/images";
import { hasAddon } from "../spec";
import type { EksSpec } from "../types";

const namespace = "kube-system";
const SOCKETS = { sockets: "/var/lib/kubelet/device-plugins" };
const RBAC = "rbac.authorization.k8s.io";

const PLUGINS: Record<Accelerator, (name: string, registry: string) => KubernetesObject[]> = {
  nvidia: (name, registry) => [
    daemonSet(name, "nvidia", { image: `${registry}nvcr.io/nvidia/k8s-device-plugin:v0.20.0` }, SOCKETS),
  ],
  neuron(name, registry) {
    const image = `${registry}public.ecr.aws/neuron/neuron-device-plugin:2.29.16.0`;
    const env = [{ name: "NODE_NAME", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } }];
    return [...neuronAccount(name), daemonSet(name, "neuron", { image, env }, { ...SOCKETS, run: "/run" }, name)];
  },
};

/** Nothing if no group needs one. The add-on `nvidia-device-plugin`, which has more settings, takes the place of NVIDIA's. */
export function devicePluginsWorkload(spec: EksSpec): Workload | undefined {
  const needed = Object.values(spec.nodeGroups).flatMap(
    ({ os, instanceTypes, devicePlugin = true }) =>
      (devicePlugin && devicePluginFor(imageOf(os), sharedAccelerator(instanceTypes))) || [],
  );
  const kinds = [...new Set(needed)].filter((kind) => kind !== "nvidia" || !hasAddon(spec, "nvidia-device-plugin"));
  if (kinds.length === 0) return undefined;
  const registry = spec.imageMirror === undefined ? "" : `${spec.imageMirror}/`;
  const objects = kinds.sort().flatMap((kind) => PLUGINS[kind](`keelson-${kind}-device-plugin`, registry));
  return { name: "keelson-device-plugins", after: [], namespaces: [], steps: [{ kind: "objects", objects }] };
}

function daemonSet(
  name: string,
  kind: Accelerator,
  container: object,
  hostPaths: Readonly<Record<string, string>>,
  serviceAccountName?: string,
): KubernetesObject {
  const labels = { "app.kubernetes.io/name": name };
  const mounts = Object.entries(hostPaths);
  const plugin = {
    name: "plugin",
    ...container,
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    volumeMounts: mounts.map(([name, mountPath]) => ({ name, mountPath })),
  };
  const pod = {
    ...(serviceAccountName ? { serviceAccountName } : { automountServiceAccountToken: false }),
    priorityClassName: "system-node-critical",
    nodeSelector: { [DEVICE_PLUGIN_LABEL]: kind },
    tolerations: [{ operator: "Exists" }],
    containers: [plugin],
    volumes: mounts.map(([name, path]) => ({ name, hostPath: { path } })),
  };
  return {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    // Such groups are often empty, and a node with a faulty card must hold up nothing else.
    metadata: { name, namespace, annotations: { "pulumi.com/skipAwait": "true" } },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
  };
}

/** Neuron's plugin records on nodes and pods which devices each has. */
function neuronAccount(name: string): KubernetesObject[] {
  const allow = (resource: string, ...verbs: string[]): object => ({ apiGroups: [""], resources: [resource], verbs });
  const rules = [
    allow("nodes", "get", "list", "watch"),
    allow("nodes/status", "patch", "update"),
    allow("pods", "get", "list", "watch", "patch", "update"),
    allow("events", "create", "patch"),
  ];
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } },
    { apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name, namespace }],
    },
  ];
}
