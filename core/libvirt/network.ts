import { addressOf, lastAddressOf, offsetAddress, prefixOf } from "../addresses";
import type { OwnerMark } from "../owner-mark";
import type { NetworkInputs, NetworkOutputs } from "../resources/kvm";
import { createXml, formatXml, type Tag, tag } from "../xml";
import { markTag } from "./mark";

export function networkXml(inputs: NetworkInputs, { networkName, uuid }: NetworkOutputs, mark: OwnerMark): string {
  const { mode, subnet, hostAddress, mtu } = inputs;
  const network = tag(
    "network",
    {},
    tag("name", {}, networkName),
    tag("uuid", {}, uuid),
    tag("metadata", {}, markTag(mark)),
    mode === "nat" && tag("forward", { mode: "nat" }),
    // With spanning tree on, a new port forwards nothing for its first seconds.
    tag("bridge", { name: `kls${uuid.slice(0, 8)}`, stp: "off" }),
    mtu !== undefined && tag("mtu", { size: mtu }),
    subnet !== undefined && ipTag(subnet, hostAddress ?? offsetAddress(addressOf(subnet), 1)),
  );
  return formatXml(createXml(network));
}

/** The top of the subnet, at most half of it and 128 addresses, less the last, which may be the host's. */
function dhcpRange(subnet: string): { start: string; end: string } {
  const size = Math.min(128, 2 ** (31 - prefixOf(subnet)));
  return { start: offsetAddress(lastAddressOf(subnet), 1 - size), end: offsetAddress(lastAddressOf(subnet), -2) };
}

function ipTag(subnet: string, address: string): Tag {
  return tag("ip", { address, prefix: prefixOf(subnet) }, tag("dhcp", {}, tag("range", dhcpRange(subnet))));
}
