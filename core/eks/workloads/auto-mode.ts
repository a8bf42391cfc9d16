import type { KubernetesObject } from "../../kubernetes/objects";
import type { Workload } from "../../kubernetes/workloads";

const INGRESS_CLASS: KubernetesObject = {
  apiVersion: "networking.k8s.io/v1",
  kind: "IngressClass",
  metadata: { name: "alb" },
  spec: { controller: "eks.amazonaws.com/alb" },
};

/** Auto Mode enforces no NetworkPolicy until it is told to. */
const POLICY_SWITCH: KubernetesObject = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "amazon-vpc-cni", namespace: "kube-system" },
  data: { "enable-network-policy-controller": "true" },
};

/** What Auto Mode leaves to its user. Nothing if none of it is wanted. */
export function autoModeWorkload(wanted: { ingressClass: boolean; networkPolicy: boolean }): Workload | undefined {
  const objects = [...(wanted.ingressClass ? [INGRESS_CLASS] : []), ...(wanted.networkPolicy ? [POLICY_SWITCH] : [])];
  if (objects.length === 0) return undefined;
  return { name: "auto-mode", after: [], foundation: true, namespaces: [], steps: [{ kind: "objects", objects }] };
}
