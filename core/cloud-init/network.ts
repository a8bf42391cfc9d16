import { contains, isIpv6 } from "../addresses";
import type { GuestNic } from "../resources/machine";

export type IdentifiedNic = GuestNic & { readonly mac: string };

/** Network configuration version 2, which netplan also reads. NICs are matched by MAC, never by order. */
export function networkConfig(nics: readonly IdentifiedNic[]): Record<string, unknown> {
  const ethernets = nics.map((nic, index) => [interfaceName(nic), ethernet(nic, index === 0)]);
  return { version: 2, ethernets: Object.fromEntries(ethernets) };
}

/** The NIC's name in the guest, as udev would derive it from the MAC. */
export function interfaceName({ mac }: IdentifiedNic): string {
  return `enx${mac.replaceAll(":", "")}`;
}

export function usesDhcp(nic: GuestNic): boolean {
  return nic.address === undefined && nic.dhcp !== false;
}

function ethernet(nic: IdentifiedNic, primary: boolean): Record<string, unknown> {
  const { mac, address, gateway, dns = [], search = [], mtu } = nic;
  const dhcp = usesDhcp(nic);
  return {
    match: { macaddress: mac },
    "set-name": interfaceName(nic),
    dhcp4: dhcp,
    // The default identifier comes from the machine-id, which clones of a careless image share.
    ...(dhcp && { "dhcp-identifier": "mac" }),
    ...(dhcp && !primary && { "dhcp4-overrides": { "use-routes": false } }),
    ...(!primary && { optional: true }),
    ...(address && { addresses: [address] }),
    ...(address && gateway && primary && { routes: [defaultRoute(address, gateway)] }),
    ...(dns.length + search.length > 0 && { nameservers: { addresses: dns, search } }),
    ...(mtu && { mtu }),
  };
}

function defaultRoute(address: string, gateway: string): Record<string, unknown> {
  return {
    to: isIpv6(gateway) ? "::/0" : "0.0.0.0/0",
    via: gateway,
    ...(!contains(address, gateway) && { "on-link": true }),
  };
}
