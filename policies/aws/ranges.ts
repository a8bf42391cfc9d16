import ipaddr from "ipaddr.js";
import * as z from "zod";
import type { Field } from "../field";

const PRIVATE = ["private", "uniqueLocal", "carrierGradeNat"];

export const widestPrefix = z
  .int()
  .min(1)
  .max(32)
  .default(8)
  .describe("A public range with a shorter prefix counts as the world.");

/** Two halves are as open as `0.0.0.0/0`, so any very wide range counts. An IPv6 prefix is given twice the bits. */
export function isWorld(cidr: Field, widest: number): boolean {
  const text = cidr.text()?.trim() ?? "";
  if (!ipaddr.isValidCIDR(text)) return false;
  const [address, prefix] = ipaddr.parseCIDR(text);
  const family = address.kind() === "ipv6" ? ipaddr.IPv6 : ipaddr.IPv4;
  const ends = [family.networkAddressFromCIDR(text), family.broadcastAddressFromCIDR(text)];
  if (ends.every((end) => PRIVATE.includes(end.range()))) return false;
  return prefix < (address.kind() === "ipv6" ? 2 * widest : widest);
}
