import * as z from "zod";
import { esxiNetworkFields } from "./esxi";
import { address, flag, integer, matching } from "./fields";
import { kvmNetworkFields } from "./kvm";

export const networkSchema = z.strictObject({
  mode: z
    .enum(["existing", "nat", "isolated", "user"])
    .describe("`existing` joins a bridge or port group. The others are made on each host that uses them."),
  gateway: address.optional().describe("The default route of machines whose static primary address is here."),
  dns: z.array(address).default([]).describe("Name servers."),
  search: z
    .array(matching(/^[A-Za-z0-9][A-Za-z0-9.-]*$/, "not a domain", "Write one such as home.arpa."))
    .default([])
    .describe("Search domains."),
  mtu: integer(1280, 9000).optional().describe("The MTU of guests' NICs, and of a network that Keelson makes."),
  adopt: flag
    .optional()
    .describe("Take over the network of this name that another deployment made, as after a lost state."),
  ...kvmNetworkFields,
  ...esxiNetworkFields,
});

export type NetworkSpec = z.output<typeof networkSchema>;
