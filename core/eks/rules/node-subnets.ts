import type { EksReport } from "./report";

export interface SubnetNeeds {
  readonly zones?: readonly string[];
  readonly public?: boolean;
  readonly ipv6?: boolean;
}

export interface SubnetFacts {
  /** Follows "the subnet" in a message. */
  readonly name: string;
  readonly zone: string;
  /** It gives each instance a public address. */
  readonly publicAddresses: boolean;
  /** It gives each instance an IPv6 address. */
  readonly ipv6: boolean;
}

/** The positions of the subnets that a node group uses, among all the private or all the public ones. */
export function chooseSubnets(subnets: readonly SubnetFacts[], needs: SubnetNeeds, report: EksReport): number[] {
  if (subnets.length === 0) {
    report.mistake(["public"], "the VPC has no public subnets", "Give it some, or remove `public`.");
    return [];
  }
  const offered = [...new Set(subnets.map(({ zone }) => zone))];
  needs.zones?.forEach((zone, index) => {
    const problem = `the VPC has no ${needs.public ? "public" : "private"} subnet there`;
    if (!offered.includes(zone)) report.mistake(["zones", index], problem, `Use one of: ${offered.join(", ")}.`);
  });
  const chosen = subnets.filter(({ zone }) => needs.zones?.includes(zone) ?? true);
  for (const { name, publicAddresses, ipv6 } of chosen) {
    if (needs.public && !publicAddresses) {
      const fix = "Turn on the subnet's MapPublicIpOnLaunch. For an EksNetwork, set `publicNodes`.";
      report.mistake(["public"], `the subnet ${name} gives instances no public address`, fix);
    }
    if (needs.ipv6 && !ipv6) {
      const fix =
        "Give the subnet an IPv6 range, and turn on its AssignIpv6AddressOnCreation. For an EksNetwork, set `ipv6`.";
      report.mistake([], `the subnet ${name} gives instances no IPv6 address`, fix);
    }
  }
  return chosen.map((subnet) => subnets.indexOf(subnet));
}
