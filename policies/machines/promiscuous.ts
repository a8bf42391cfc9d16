import * as z from "zod";
import { ESXI_PORT_GROUP } from "../../core/resources/esxi";
import { defineRule } from "../rule";
import { matches } from "../wildcard";

const PLACES = new Map([
  [ESXI_PORT_GROUP, ["security", "promiscuous"]],
  ["vsphere:index/hostPortGroup:HostPortGroup", ["allowPromiscuous"]],
  ["vsphere:index/hostVirtualSwitch:HostVirtualSwitch", ["allowPromiscuous"]],
  ["vsphere:index/distributedPortGroup:DistributedPortGroup", ["allowPromiscuous"]],
  ["vsphere:index/distributedVirtualSwitch:DistributedVirtualSwitch", ["allowPromiscuous"]],
]);

export const esxiNoPromiscuousMode = defineRule({
  name: "esxi-no-promiscuous-mode",
  description: "Port groups and vSwitches reject promiscuous mode, unless they are allowed it.",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: { allowed: z.array(z.string()).default([]).describe("Their names on the host. `*` is a wildcard.") },

  check({ type, inputs }, { settings, report }) {
    const keys = PLACES.get(type);
    // Left out, it is inherited, and a vSwitch starts out rejecting it.
    if (!keys || !inputs.get(...keys).flag()) return;
    const name = inputs.get("name");
    if (settings.allowed.some((pattern) => matches(pattern, name.text() ?? ""))) return;
    const fix = `Turn it off, or add ${name.shown} to this rule's \`allowed\`.`;
    report(inputs.get(...keys), "lets each guest read the others' traffic", fix);
  },
});
