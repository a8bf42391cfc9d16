import ipaddr from "ipaddr.js";
import { InvalidValue } from "./errors";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Whether this is a plain address. Octal, hexadecimal and short IPv4 forms are not. */
export function isAddress(text: string): boolean {
  return ipaddr.IPv4.isValidFourPartDecimal(text) || (ipaddr.IPv6.isValid(text) && !text.includes("%"));
}

export function parseAddress(text: string): string {
  if (isAddress(text)) return ipaddr.parse(text).toString();
  const fix = isAddress(addressOf(text)) ? `Write ${addressOf(text)}.` : "Write one such as 192.0.2.1.";
  throw new InvalidValue("not a plain IP address", fix);
}

/** Reads an address with its prefix length, such as `192.0.2.11/24`. */
export function parseCidr(text: string): string {
  if (isAddress(text)) {
    throw new InvalidValue(
      "the prefix length is missing",
      `Write ${text}/${text.includes(":") ? 64 : 24} or the like.`,
    );
  }
  if (!isAddress(addressOf(text)) || !ipaddr.isValidCIDR(text)) {
    throw new InvalidValue("not an IP address with a prefix length", "Write one such as 192.0.2.11/24.");
  }
  return `${parseAddress(addressOf(text))}/${prefixOf(text)}`;
}

/** Reads a range, such as `10.244.0.0/16`, which must start at its first address. */
export function parseSubnet(text: string): string {
  const cidr = parseCidr(text);
  if (cidr !== subnetOf(cidr)) throw new InvalidValue("not the start of its range", `Write ${subnetOf(cidr)}.`);
  return cidr;
}

export function addressOf(cidr: string): string {
  return cidr.replace(/\/.*/s, "");
}

export function prefixOf(cidr: string): number {
  return Number(cidr.slice(cidr.indexOf("/") + 1));
}

export function isIpv6(addressOrCidr: string): boolean {
  return addressOrCidr.includes(":");
}

export function subnetOf(cidr: string): string {
  const first = (isIpv6(cidr) ? ipaddr.IPv6 : ipaddr.IPv4).networkAddressFromCIDR(cidr);
  return `${first.toString()}/${prefixOf(cidr)}`;
}

export function lastAddressOf(cidr: string): string {
  return (isIpv6(cidr) ? ipaddr.IPv6 : ipaddr.IPv4).broadcastAddressFromCIDR(cidr).toString();
}

export function contains(cidr: string, address: string): boolean {
  return isIpv6(cidr) === isIpv6(address) && ipaddr.parse(address).match(ipaddr.parseCIDR(cidr));
}

export function overlaps(a: string, b: string): boolean {
  return contains(a, addressOf(b)) || contains(b, addressOf(a));
}

/** Whether a machine can hold this address: an IPv4 subnet keeps its first and last for itself. */
export function isUsable(cidr: string): boolean {
  if (isIpv6(cidr) || prefixOf(cidr) >= 31) return true;
  return cidr !== subnetOf(cidr) && addressOf(cidr) !== lastAddressOf(cidr);
}

/** The address that lies `steps` after this one. */
export function offsetAddress(address: string, steps: number): string {
  const bytes = ipaddr.parse(address).toByteArray();
  const sum = bytes.reduce((total, byte) => (total << 8n) | BigInt(byte), 0n) + BigInt(steps);
  return ipaddr
    .fromByteArray(bytes.map((_, i) => Number((sum >> BigInt(8 * (bytes.length - 1 - i))) & 255n)))
    .toString();
}

/** Whether others can reach a machine at this address: link-local and loopback addresses do not count. */
export function isRoutable(address: string): boolean {
  if (!isAddress(address)) return false;
  const parsed: Address = ipaddr.parse(address);
  return !["linkLocal", "loopback", "unspecified", "multicast", "broadcast"].includes(parsed.range());
}

/** Reads a MAC address in either case, with colons or dashes. */
export function parseMac(text: string): string {
  const mac = text.toLowerCase().replaceAll("-", ":");
  if (!/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/.test(mac)) {
    throw new InvalidValue("not a MAC address", 'Write six pairs in quotes, such as "52:54:00:12:34:56".');
  }
  if (parseInt(mac.slice(0, 2), 16) % 2 === 1) {
    throw new InvalidValue("a multicast MAC address", "Make its first pair an even number.");
  }
  return mac;
}

/** `host:port`, with an IPv6 address in brackets. */
export function hostAndPort(host: string, port: number): string {
  return `${isIpv6(host) ? `[${host}]` : host}:${port}`;
}
