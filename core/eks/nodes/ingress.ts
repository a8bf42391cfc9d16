/** Rules of the nodes' security groups, in EC2's terms. */
import { isIpv6, parseSubnet } from "../../addresses";
import { InvalidValue } from "../../errors";
import type { NodeRule } from "./options";

export const CONTROL_PLANE = "control-plane";

/** The kubelet, metrics-server, and the ports that admission webhooks commonly use. */
export const STANDING_PORTS = [443, 4443, 6443, 8443, 9443, 10250, 10251];

export interface PortRange {
  readonly fromPort: number;
  readonly toPort: number;
}

export function parsePorts(ports: number | string): PortRange {
  const [, first, last = first] = /^(\d{1,5})(?: ?- ?(\d{1,5}))?$/.exec(String(ports).trim()) ?? [];
  const [fromPort, toPort] = [Number(first), Number(last)];
  if (fromPort <= toPort && toPort <= 65_535) return { fromPort, toPort };
  throw new InvalidValue("not a port or a range of ports", "Write one such as 8081 or 30000-32767, up to 65535.");
}

export function parseSource(from: string): string {
  if (from === CONTROL_PLANE || /^(sg|pl)-([0-9a-f]{8}|[0-9a-f]{17})$/.test(from)) return from;
  if (/^\d+\.|:/.test(from)) return parseSubnet(from);
  const fix = `Write a range such as 10.50.0.0/16, the id of a security group or prefix list, or ${CONTROL_PLANE}.`;
  throw new InvalidValue("not a source of traffic", fix);
}

/** EC2 refuses a second rule for the same traffic, so two such rules have the same name. */
export function ruleName({ from, ports, protocol = "tcp" }: NodeRule): string {
  const range = ports === undefined ? [] : [...new Set(Object.values(parsePorts(ports)))];
  if (from === CONTROL_PLANE && protocol === "tcp") return range.join("-");
  return [protocol, ...range, "from", parseSource(from)].join("-");
}

/** It takes in the next port too. People have opened the one port by hand, and EC2 would refuse the same rule again. */
export function webhookRule(port: number): NodeRule {
  return { from: CONTROL_PLANE, ports: `${port}-${Math.min(port + 1, 65_535)}` };
}

export function trafficOf({ from, ports, protocol = "tcp" }: NodeRule): { ipProtocol: string } & Partial<PortRange> {
  if (protocol === "all") return { ipProtocol: "-1" };
  if (protocol === "icmp") return { ipProtocol: isIpv6(from) ? "icmpv6" : "icmp", fromPort: -1, toPort: -1 };
  return { ipProtocol: protocol, ...parsePorts(ports ?? "") };
}

export function sourceOf<Id>(
  from: string,
  controlPlaneGroup: Id,
): { referencedSecurityGroupId?: Id | string; prefixListId?: string; cidrIpv4?: string; cidrIpv6?: string } {
  if (from === CONTROL_PLANE) return { referencedSecurityGroupId: controlPlaneGroup };
  if (from.startsWith("sg-")) return { referencedSecurityGroupId: from };
  if (from.startsWith("pl-")) return { prefixListId: from };
  return isIpv6(from) ? { cidrIpv6: from } : { cidrIpv4: from };
}

/** Whether a rule lets someone other than the control plane reach all of these ports. */
export function admits({ from, ports, protocol }: NodeRule, wanted: string): boolean {
  if (from === CONTROL_PLANE || ports === undefined) return from !== CONTROL_PLANE && protocol === "all";
  const [open, [first = 0, last = first]] = [parsePorts(ports), wanted.split("-").map(Number)];
  return open.fromPort <= first && open.toPort >= last;
}
