import type { KubernetesObject } from "../../kubernetes/objects";
import type { Workload } from "../../kubernetes/workloads";

const DNS = {
  to: [
    {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "kube-system" } },
      podSelector: { matchLabels: { "k8s-app": "kube-dns" } },
    },
  ],
  ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })),
};

/** Closes namespaces to all traffic but DNS. The exception comes first, so running pods never lose their names. */
export function networkPolicyWorkload(namespaces: readonly string[]): Workload {
  const inEach = (name: string, spec: object): KubernetesObject[] =>
    namespaces.map((namespace) => ({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name, namespace },
      spec: { podSelector: {}, ...spec },
    }));
  return {
    name: "network-policy",
    after: [],
    namespaces: namespaces.map((name) => ({ name })),
    steps: [
      { kind: "objects", objects: inEach("allow-dns", { policyTypes: ["Egress"], egress: [DNS] }) },
      { kind: "objects", objects: inEach("default-deny", { policyTypes: ["Ingress", "Egress"] }) },
    ],
  };
}
