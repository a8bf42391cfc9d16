import type { KubernetesObject } from "../../kubernetes/objects";
import type { Workload } from "../../kubernetes/workloads";
import type { EksSpec } from "../types";

const DNS = {
  to: [
    {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "kube-system" } },
      podSelector: { matchLabels: { "k8s-app": "kube-dns" } },
    },
  ],
  ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })),
};

/** Those from which EKS chooses the addresses of Services. */
const DEFAULT_SERVICE_RANGES = ["10.100.0.0/16", "172.20.0.0/16", "fd00::/8"];

/** In Auto Mode no pod serves DNS: each node answers at the address of the Service. */
function dnsOnNodes(serviceCidr: string | undefined): object {
  const ranges = serviceCidr === undefined ? DEFAULT_SERVICE_RANGES : [serviceCidr];
  return { to: ranges.map((cidr) => ({ ipBlock: { cidr } })), ports: DNS.ports };
}

/** Closes namespaces to all traffic but DNS. The exception comes first, so running pods never lose their names. */
export function networkPolicyWorkload(
  namespaces: readonly string[],
  { autoMode, serviceCidr }: Pick<EksSpec, "autoMode" | "serviceCidr"> = {},
): Workload {
  const dns = autoMode ? dnsOnNodes(serviceCidr) : DNS;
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
      { kind: "objects", objects: inEach("allow-dns", { policyTypes: ["Egress"], egress: [dns] }) },
      { kind: "objects", objects: inEach("default-deny", { policyTypes: ["Ingress", "Egress"] }) },
    ],
  };
}
