import { prefixOf } from "../../addresses";
import { nodeRule } from "../nodes/fields";
import { ruleName } from "../nodes/ingress";
import type { NodeRule } from "../nodes/options";
import { isFargateOnly } from "../spec";
import type { EksSpec, NodeGroupSpec, VpcSpec } from "../types";
import { devicePluginsWorkload } from "../workloads/device-plugins";
import { checkPrefixSupport } from "./node-options";
import type { EksReport } from "./report";

const SMALLEST_VPC_FOR_PUBLIC_PREFIXES = 20;

/** Where a cluster's nodes are, and who may reach them. */
export function checkNodeNetwork(spec: EksSpec, region: string | undefined, report: EksReport): void {
  checkNodeRules(spec.nodeRules ?? [], report);
  for (const [name, group] of Object.entries(spec.nodeGroups)) {
    checkZones(group, spec.vpc, region, report.under("nodeGroups", name));
    if (group.public) checkPublic(spec.vpc, report.under("nodeGroups", name));
    checkPrefixSupport(group, spec, report.under("nodeGroups", name));
  }
  if (spec.prefixDelegation && spec.ipFamily !== "ipv6" && Object.values(spec.nodeGroups).some((group) => group.public))
    checkPublicPrefixes(spec.vpc, report);
  if (spec.ipFamily === "ipv6" && spec.prefixDelegation === false)
    report.mistake(["prefixDelegation"], "an IPv6 cluster always uses prefixes", "Remove it.");
  if (spec.ipFamily === "ipv6" && region?.startsWith("cn-"))
    report.mistake(["ipFamily"], "the China regions have no IPv6 clusters", "Remove it.");
  if (!spec.vpc.internet && spec.manageKubernetes && spec.imageMirror === undefined && devicePluginsWorkload(spec)) {
    const problem = "the device plugin's image is on the internet, which this VPC has no route to";
    const fix = "Set `imageMirror`, or `devicePlugin: false`.";
    report.whole.warning([...report.root, "nodeGroups"], undefined, problem, fix);
  }
  if (spec.autoMode) report.unwanted([], ["prefixDelegation"], "Auto Mode decides this itself", "Remove it.");
  if (isFargateOnly(spec) && !report.mayHaveLost("nodeGroups"))
    report.unwanted(
      [],
      ["nodeRules", "prefixDelegation"],
      "has no effect on Fargate",
      "Remove it, or add a node group.",
    );
}

export function checkNodeRules(rules: readonly NodeRule[], report: EksReport): void {
  const names = new Set<string>();
  rules.forEach((rule, index) => {
    const at = ["nodeRules", index];
    if (!report.accepts(at, nodeRule, rule)) return;
    const { ports, protocol = "tcp" } = rule;
    const hasPorts = protocol === "tcp" || protocol === "udp";
    if (hasPorts && ports === undefined)
      report.mistake([...at, "ports"], "missing", "Give a port or a range, or set `protocol: all`.");
    else if (!hasPorts && ports !== undefined)
      report.mistake([...at, "ports"], `has no meaning for ${protocol}`, "Remove it, or use tcp or udp.");
    else if (names.has(ruleName(rule))) report.tolerated(at, "listed twice", "List each rule once.");
    names.add(ruleName(rule));
  });
}

/** Where the VPC's zones are a count or an existing VPC's, only AWS knows them. */
function checkZones({ zones = [] }: NodeGroupSpec, vpc: VpcSpec, region: string | undefined, report: EksReport): void {
  zones.forEach((zone, index) => {
    if (region !== undefined && zone.slice(0, -1) !== region)
      report.mistake(["zones", index], `not in ${region}`, `Use zones such as ${region}a.`);
    else if (typeof vpc.zones === "object" && !vpc.zones.includes(zone))
      report.mistake(["zones", index], "not one of the VPC's zones", `Use one of: ${vpc.zones.join(", ")}.`);
  });
}

function checkPublic(vpc: VpcSpec & { readonly publicSubnets?: readonly string[] }, report: EksReport): void {
  if (!vpc.internet)
    report.mistake(["public"], "needs the internet gateway that this VPC lacks", "Remove it, or `internet: false`.");
  else if (vpc.id !== undefined && !vpc.publicSubnets?.length)
    report.mistake(["public"], "needs public subnets", "List some in `vpc.publicSubnets`.");
}

/** AWS reserves addresses in a subnet's first and last /28, and a node or a NAT gateway can spoil two more. */
function checkPublicPrefixes({ cidr }: VpcSpec, report: EksReport): void {
  if (cidr === undefined || prefixOf(cidr) <= SMALLEST_VPC_FOR_PUBLIC_PREFIXES) return;
  const problem = "its public subnets are too small for the blocks that `prefixDelegation` gives a public group's pods";
  report.mistake(["vpc", "cidr"], problem, `Use a /${SMALLEST_VPC_FOR_PUBLIC_PREFIXES} or larger.`);
}
