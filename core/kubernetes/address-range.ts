import ipaddr from "ipaddr.js";

export interface AddressRange {
  readonly family: "ipv4" | "ipv6";
  readonly first: bigint;
  readonly last: bigint;
}

/** Reads `first-last` or a CIDR, as MetalLB does. */
export function parseAddressRange(text: string): AddressRange | undefined {
  const [, base, prefix] = /^(.+)\/(\d+)$/.exec(text) ?? [];
  const ends = (base === undefined ? text.split("-") : [base, base]).map((end) => single(end.trim()));
  const [from, to] = ends;
  if (ends.length !== 2 || !from || !to || from.family !== to.family || from.first > to.first) return undefined;
  if (prefix === undefined) return { ...from, last: to.last };
  const hostBits = (from.family === "ipv4" ? 32 : 128) - Number(prefix);
  if (hostBits < 0) return undefined;
  const mask = (1n << BigInt(hostBits)) - 1n;
  return { family: from.family, first: from.first & ~mask, last: from.first | mask };
}

/** Whether two ranges share an address. */
export function rangesOverlap(one: string, other: string): boolean {
  const [a, b] = [one, other].map(parseAddressRange);
  return a !== undefined && a.family === b?.family && a.first <= b.last && b.first <= a.last;
}

export function findOverlap(ranges: readonly string[]): [string, string] | undefined {
  for (const [index, one] of ranges.entries()) {
    const other = ranges.slice(index + 1).find((later) => rangesOverlap(one, later));
    if (other !== undefined) return [one, other];
  }
  return undefined;
}

function single(text: string): AddressRange | undefined {
  if (!ipaddr.IPv4.isValidFourPartDecimal(text) && !ipaddr.IPv6.isValid(text)) return undefined;
  const address = ipaddr.parse(text);
  const value = address.toByteArray().reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  return { family: address.kind(), first: value, last: value };
}
