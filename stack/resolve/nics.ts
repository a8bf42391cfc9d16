import { forwardedPorts } from "../../core/guest-login";
import { hostAddressOn, type NicLayout } from "../../core/layout";
import { type HypervisorKind, stableMac } from "../../core/names";
import { own } from "../../core/objects";
import type { Report } from "../../core/mistakes";
import { addressingOf, type OneOrMore } from "../../core/routing";
import type { Unresolved } from "../model";
import type { NicSpec } from "../schema/machines";
import type { NetworkSpec } from "../schema/networks";
import type { Instance } from "./instances";
import { networkLayoutOf } from "./networks";

export function resolveNics(
  instance: Instance,
  host: string,
  kind: HypervisorKind,
  stack: Unresolved,
  report: Report,
): NicLayout[] {
  const { networks: declared } = stack.declared;
  const at = instance.pathOf("networks");
  const specs = instance.spec.networks ?? (declared.length === 1 ? declared.map((name) => ({ name })) : []);
  // An adopted VM may have no NIC, or only kinds that a stack cannot describe.
  if (specs.length === 0 && !(instance.spec.adopt && instance.spec.networks)) {
    const fix = declared.length > 0 ? `List some of: ${declared.join(", ")}.` : "Add one under keelson:networks.";
    report.mistake(at, undefined, "missing", fix);
  }
  const firstName = instance.spec.renamedFrom ?? instance.name;
  return specs.map(({ name, address, mac, interface: inGuest, ports }: NicSpec, index) => {
    report.reference([...at, index], name, "networks", declared);
    const network = own(stack.networks, name);
    return {
      network: name,
      ...addressingOf({ address }),
      ...(inGuest && { interface: inGuest }),
      mac: mac ?? stableMac(kind, stack, firstName, name),
      fixedMac: mac !== undefined,
      link: network && networkLayoutOf(stack, name, network, host, kind),
      ...(network && settingsFrom(network, address)),
      ports: network?.mode === "user" && index === 0 ? forwardedPorts(stack, firstName, ports) : ports,
    };
  });
}

function settingsFrom(network: NetworkSpec, address: OneOrMore | undefined): Partial<NicLayout> {
  const { mode, search, mtu, routes } = network;
  const router = mode === "nat" && address ? hostAddressOn(network) : undefined;
  const dns = network.dns.length === 0 && router ? [router] : network.dns;
  return {
    // Nothing answers DHCP on an isolated network that has no subnet.
    ...(mode === "isolated" && !network.subnet && !address && { dhcp: false }),
    ...addressingOf({ address, routes, gateway: address && (router ?? network.gateway) }),
    ...(dns.length > 0 && { dns }),
    ...(search.length > 0 && { search }),
    ...(mtu && { mtu }),
  };
}
