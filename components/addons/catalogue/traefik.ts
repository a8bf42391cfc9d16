import * as z from "zod";
import { isAddress, isIpv6 } from "../../../core/addresses";
import { flag } from "../../../core/fields";
import { FIXED_ADDRESS } from "../../../core/kubernetes/balancer-address";
import { serviceType } from "../../../core/kubernetes/fields";
import type { ClusterTraits } from "../../../core/kubernetes/traits";
import { defineAddon } from "../entry";

const BALANCERS = ["metallb", "aws-load-balancer-controller"];
/** Only such a load balancer of AWS's can have IPv6 pods as its targets. */
const DUAL_STACK_BALANCER = { "service.beta.kubernetes.io/aws-load-balancer-ip-address-type": "dualstack" };

const ipv4Address = z.string().refine((address) => isAddress(address) && !isIpv6(address), {
  message: "not a plain IPv4 address",
  params: { fix: "Write one such as 192.0.2.200. For IPv6, set `service.spec.ipFamilies` in `values`." },
});

/** An ingress controller, with the default IngressClass `traefik`. */
export const traefik = defineAddon({
  chart: { repository: "https://traefik.github.io/charts", name: "traefik", version: "41.3.0" },
  namespace: "traefik",
  foundation: true,
  after: BALANCERS,
  options: {
    serviceType: serviceType
      .optional()
      .describe("By default `LoadBalancer` with MetalLB or the AWS Load Balancer Controller, else `NodePort`."),
    address: ipv4Address.optional().describe("A fixed IPv4 address from MetalLB's pool. By default MetalLB chooses."),
    redirectToHttps: flag.default(false).describe("Send every plain HTTP request to HTTPS."),
  },
  plain: ["serviceType", "redirectToHttps"],

  check({ serviceType = "", address }, { cluster, at, report }) {
    if (address !== undefined && !cluster.addons.includes("metallb")) {
      report.mistake([...at, "address"], address, "needs the add-on metallb", "Add it, with this address in its pool.");
    } else if (address !== undefined && !["", "LoadBalancer"].includes(serviceType)) {
      report.mistake(
        [...at, "address"],
        address,
        `has no effect on a ${serviceType} Service`,
        "Remove one of the two.",
      );
    }
    if (serviceType === "LoadBalancer" && cluster.kind === "k0s" && !hasBalancer(cluster)) {
      const problem = "k0s has no load balancer, and Helm waits until the Service has an address";
      const fix = "Add the add-on metallb. If you install another load balancer, name it in `after`.";
      report.warning([...at, "serviceType"], serviceType, problem, fix);
    }
  },

  plan: ({ serviceType, address, redirectToHttps }, { cluster }) => ({
    values: {
      ingressClass: { name: "traefik" },
      service: {
        spec: { type: serviceType ?? (hasBalancer(cluster) ? "LoadBalancer" : "NodePort") },
        ...(cluster.eks?.ipv6 && { annotations: DUAL_STACK_BALANCER }),
        ...(address && { annotations: { [FIXED_ADDRESS]: address } }),
      },
      ...(redirectToHttps && {
        ports: { web: { http: { redirections: { entryPoint: { to: "websecure", scheme: "https" } } } } },
      }),
    },
  }),
});

function hasBalancer({ addons }: ClusterTraits): boolean {
  return BALANCERS.some((addon) => addons.includes(addon));
}
