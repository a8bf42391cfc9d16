import { isIpv6, subnetOf } from "../../core/addresses";
import { hostAddressOn, ipv4GatewayOf, type NetworkLayout } from "../../core/layout";
import { attachmentTo, type KvmWiring } from "../../core/libvirt/wiring";
import { digestOf, type HypervisorKind, nameOnHost, type StackName } from "../../core/names";
import { mapValues, own, required } from "../../core/objects";
import type { KvmAttachment } from "../../core/resources/kvm";
import { listed } from "../../core/routing";
import { forHost, type Stack } from "../model";
import type { Sections } from "../schema";
import type { NicSpec } from "../schema/machines";
import type { NetworkSpec } from "../schema/networks";
import { portGroupOf, switchOf } from "./esxi";

/** Gives a subnet to each network that needs its KVM host to be on it: a NAT one, or an isolated one that is a primary. */
export function withSubnets(sections: Sections, stack: string): Sections["networks"] {
  const lists = nicListsOnKvm(sections);
  return mapValues(sections.networks, (network, name) => {
    const isPrimary = lists.some(([first]) => first?.name === name);
    if (network.subnet || !(network.mode === "nat" || (network.mode === "isolated" && isPrimary))) return network;
    const used = lists
      .flat()
      .flatMap((nic) => (nic.name === name ? listed(nic.address) : []))
      .find((address) => !isIpv6(address));
    // Clear of home routers' usual ranges, and of libvirt's own 192.168.122.0/24.
    const derived = `192.168.${128 + (parseInt(digestOf("subnet", stack, name).slice(0, 4), 16) % 48)}.0`;
    return { ...network, subnet: subnetOf(used ?? `${ipv4GatewayOf(network) ?? derived}/24`) };
  });
}

function nicListsOnKvm({ machines, hosts, networks }: Sections): (readonly NicSpec[])[] {
  const [onlyHost = ""] = Object.keys(hosts);
  const byDefault = Object.keys(networks).map((name) => ({ name }));
  return Object.values(machines)
    .flatMap((entry) => [entry, ...Object.values(entry.instances ?? {}).map((instance) => ({ ...entry, ...instance }))])
    .filter(({ ssh, host = onlyHost }) => ssh === undefined && own(hosts, host)?.kind === "kvm")
    .map((machine) => machine.networks ?? byDefault);
}

export function kvmWiringOf(network: NetworkSpec, host: string): KvmWiring {
  return {
    bridge: forHost(network.bridge, host),
    libvirtNetwork: forHost(network.libvirtNetwork, host),
    vlan: tagsEsxiAlone(network) ? undefined : forHost(network.vlan, host),
  };
}

/** A plain `vlan` is that of the port group, where Keelson makes one. KVM hosts then have a bridge of that VLAN's own. */
export function tagsEsxiAlone({ mode, vlan, vswitch, uplinks }: NetworkSpec): boolean {
  return typeof vlan === "number" && (mode !== "existing" || (vswitch ?? uplinks) !== undefined);
}

/** What a NIC on this network plugs into on a KVM host. */
export function kvmAttachmentOf(stack: Stack, name: string, host: string): KvmAttachment {
  const network = required(stack.networks, name);
  if (network.mode === "user") return { kind: "user" };
  if (network.mode === "existing") return attachmentTo(kvmWiringOf(network, host));
  return { kind: "network", network: nameOnHost(stack, name) };
}

export function networkLayoutOf(
  stack: StackName,
  name: string,
  network: NetworkSpec,
  host: string,
  kind?: HypervisorKind,
): NetworkLayout {
  const { mode, subnet, gateway, uplinks } = network;
  const onEsxi = {
    portGroup: portGroupOf(stack, name, network, host),
    vswitch: switchOf(stack, name, network),
    uplinks,
  };
  const onKvm = kind === "kvm" && kvmWiringOf(network, host);
  return {
    ...onEsxi,
    ...onKvm,
    name,
    at: ["networks", name],
    mode,
    subnet,
    gateway,
    hostAddress: hostAddressOn(network),
  };
}
