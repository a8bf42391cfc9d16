import { placeholderFor } from "../../kubernetes/placeholders";
import type { KubernetesObject } from "../../kubernetes/objects";
import type { Workload } from "../../kubernetes/workloads";

export interface Route {
  readonly namespace: string;
  readonly service: string;
  readonly port: number;
  readonly certificateArn?: string;
}

export interface Traffic {
  /** 0 to 255. */
  readonly weight: number;
  readonly hosts: Readonly<Record<string, Route>>;
}

/** An Ingress for each host. ExternalDNS turns each into this cluster's record in a weighted set. */
export function trafficWorkload({ weight, hosts }: Traffic, ipv6 = false): Workload {
  const objects = Object.entries(hosts).map(([host, route]) => ingress(host, route, weight, ipv6));
  return {
    name: "traffic",
    after: ["aws-load-balancer-controller", "external-dns"],
    namespaces: Object.values(hosts).map(({ namespace }) => ({ name: namespace })),
    steps: [{ kind: "objects", objects }],
  };
}

function ingress(
  host: string,
  { namespace, service, port, certificateArn }: Route,
  weight: number,
  ipv6: boolean,
): KubernetesObject {
  const annotations = {
    "external-dns.alpha.kubernetes.io/set-identifier": placeholderFor("cluster.awsName"),
    "external-dns.alpha.kubernetes.io/aws-weight": String(weight),
    "alb.ingress.kubernetes.io/scheme": "internet-facing",
    "alb.ingress.kubernetes.io/target-type": "ip",
    // Only such a load balancer can have IPv6 pods as its targets.
    ...(ipv6 && { "alb.ingress.kubernetes.io/ip-address-type": "dualstack" }),
    ...(certificateArn && {
      "alb.ingress.kubernetes.io/certificate-arn": certificateArn,
      "alb.ingress.kubernetes.io/listen-ports": JSON.stringify([{ HTTP: 80 }, { HTTPS: 443 }]),
      "alb.ingress.kubernetes.io/ssl-redirect": "443",
    }),
    // The Service may come later, from Argo CD. Deletion still waits until the load balancer is gone.
    "pulumi.com/skipAwait": "true",
  };
  const backend = { service: { name: service, port: { number: port } } };
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name: host, namespace, annotations },
    spec: { ingressClassName: "alb", rules: [{ host, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }] },
  };
}
