import * as z from "zod";
import { text } from "../../../core/fields";
import { findOverlap, parseAddressRange } from "../../../core/kubernetes/address-range";
import { defineAddon } from "../entry";

const range = z.string().refine((value) => parseAddressRange(value) !== undefined, {
  message: "not a range of addresses",
  params: { fix: "Write first-last, such as 192.0.2.200-192.0.2.220, or a CIDR. One address is a /32." },
});

/** LoadBalancer Services on a LAN, announced at layer 2. */
export const metallb = defineAddon({
  chart: { repository: "https://metallb.github.io/metallb", name: "metallb", version: "0.16.1" },
  namespace: "metallb-system",
  foundation: true,
  options: {
    addresses: z.array(range).min(1).describe("The addresses to hand out: `first-last` ranges or CIDRs."),
    interfaces: z.array(text).min(1).optional().describe("The node interfaces to announce on. By default all."),
  },

  refuse({ addresses }, cluster) {
    if (cluster.aws) {
      return {
        problem: "MetalLB cannot work on AWS, whose networks ignore its announcements",
        fix: "Use the add-on aws-load-balancer-controller.",
      };
    }
    const overlap = findOverlap(addresses);
    return overlap && { key: "addresses", problem: `${overlap.join(" and ")} overlap`, fix: "List each address once." };
  },

  plan({ addresses, interfaces }, { namespace }) {
    const object = { apiVersion: "metallb.io/v1beta1", metadata: { name: "default", namespace } };
    const advertised = { ipAddressPools: ["default"], ...(interfaces && { interfaces }) };
    return {
      privileged: true,
      values: { frrk8s: { enabled: false }, speaker: { frr: { enabled: false } } },
      objects: [
        [{ ...object, kind: "IPAddressPool", spec: { addresses } }],
        [{ ...object, kind: "L2Advertisement", spec: advertised }],
      ],
    };
  },
});
