import { addressOf, offsetAddress, prefixOf } from "../addresses";
import { UserError } from "../errors";

/** The largest region has six zones. */
export const MAX_ZONES = 6;

/** AWS allows nothing larger than a /16. A /22 leaves each public subnet the /27 that a load balancer needs. */
export const VPC_PREFIX = { largest: 16, smallest: 22 } as const;

export interface ZoneSubnets {
  readonly zone: string;
  /** 1 to 6. It names the zone's resources and fixes its addresses. */
  readonly slot: number;
  readonly privateCidr: string;
  readonly publicCidr: string;
}

/**
 * Divides a VPC. Each of six slots owns an eighth of it for nodes and pods, and a thirty-second for load balancers,
 * whether or not a zone uses the slot. So adding or removing a zone moves no other subnet.
 *
 * @param zones How many of the region's zones to take, or their names. A named zone's slot follows from its letter.
 */
export function planSubnets(
  cidr: string,
  zones: number | readonly string[],
  regionZones: readonly string[],
): ZoneSubnets[] {
  if (prefixOf(cidr) > VPC_PREFIX.smallest) {
    throw new UserError(`${cidr} is too small for a VPC: use a /${VPC_PREFIX.smallest} or larger.`);
  }
  const part = (extraBits: number, index: number): string => {
    const prefix = prefixOf(cidr) + extraBits;
    return `${offsetAddress(addressOf(cidr), index * 2 ** (32 - prefix))}/${prefix}`;
  };
  const firstPublic = MAX_ZONES * 4;
  return chooseZones(zones, regionZones).map(({ zone, slot }) => ({
    zone,
    slot,
    privateCidr: part(3, slot - 1),
    publicCidr: part(5, firstPublic + slot - 1),
  }));
}

/** A slot's /64 within the VPC's IPv6 range. The private ones come first, and the public ones start at the ninth. */
export function ipv6Subnet(vpcRange: string, slot: number, side: "private" | "public"): string {
  const index = slot - 1 + (side === "public" ? 8 : 0);
  return `${offsetAddress(addressOf(vpcRange), index * 2 ** 64)}/64`;
}

function chooseZones(
  zones: number | readonly string[],
  regionZones: readonly string[],
): Pick<ZoneSubnets, "zone" | "slot">[] {
  const usable = regionZones.toSorted().slice(0, MAX_ZONES);
  const offer = `This account can run EKS in ${usable.join(", ")}.`;
  if (typeof zones === "number") {
    if (zones > usable.length) throw new UserError(`The VPC asks for ${zones} zones. ${offer}`);
    return usable.slice(0, zones).map((zone, index) => ({ zone, slot: index + 1 }));
  }
  return zones.map((zone) => {
    const slot = "abcdef".indexOf(zone.slice(-1)) + 1;
    if (slot === 0 || !usable.includes(zone)) throw new UserError(`The VPC asks for the zone ${zone}. ${offer}`);
    return { zone, slot };
  });
}
