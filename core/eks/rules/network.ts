import { addressOf, contains, isIpv6, overlaps, parseCidr, prefixOf } from "../../addresses";
import { parsed, text } from "../../fields";
import { sameValue } from "../../objects";
import { ipv4Range } from "../fields";
import type { IpFamily } from "../nodes/options";
import type { EndpointAccess } from "../preflight";
import type { NamedEks } from "../spec";
import { VPC_PREFIX } from "../subnets";
import type { VpcSpec } from "../types";
import { checkNodeNetwork } from "./node-network";
import type { EksReport } from "./report";

const anyRange = parsed(text, parseCidr);
const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const within = (ranges: readonly string[], cidr: string): boolean =>
  ranges.some((range) => contains(range, addressOf(cidr)) && prefixOf(cidr) >= prefixOf(range));

export function checkEksNetwork(
  cluster: NamedEks,
  earlier: readonly NamedEks[],
  region: string | undefined,
  report: EksReport,
): void {
  const { vpc, endpoint, manageKubernetes } = cluster.spec;
  if (vpc.id !== undefined) checkExistingVpc(vpc, report);
  else if (vpc.cidr !== undefined) {
    checkVpcLayout(vpc, region, report.under("vpc"));
    checkNewVpc(vpc, report);
    checkOtherVpcs(cluster, vpc.cidr, earlier, report);
  } else
    report.missing(["vpc"], "names no network", "Give a `cidr` such as 10.20.0.0/16, or the `id` of an existing VPC.");
  checkRanges(cluster.spec, report);
  checkNodeNetwork(cluster.spec, region, report);
  if (manageKubernetes && endpoint.preflight && endpoint.publicCidrs.length + endpoint.privateCidrs.length === 0) {
    const fix =
      "Add `publicCidrs` with your address, or `privateCidrs` with the network that you deploy from. Or set " +
      "`manageKubernetes: false`, and install add-ons from a second stack inside the VPC.";
    report.missing(["endpoint"], "admits nobody, so the deployer could not reach the cluster", fix);
  }
}

/** The size and zones of a new VPC. */
export function checkVpcLayout(
  { cidr, zones = 3 }: Pick<VpcSpec, "cidr" | "zones">,
  region: string | undefined,
  report: EksReport,
): void {
  const { largest, smallest } = VPC_PREFIX;
  if (cidr !== undefined && report.accepts(["cidr"], ipv4Range)) {
    if (prefixOf(cidr) > smallest)
      report.tolerated(["cidr"], "too small for a cluster's subnets", `Use a /${smallest} or larger; a /16 is usual.`);
    if (prefixOf(cidr) < largest) report.mistake(["cidr"], "larger than AWS allows", `Use a /${largest}.`);
  }
  if ((typeof zones === "number" ? zones : zones.length) < 2) {
    report.tolerated(["zones"], "EKS needs at least two zones", "Use 2 or more; 3 is usual.");
  }
  if (typeof zones === "number") return;
  zones.forEach((zone, index) => {
    if (zones.indexOf(zone) < index) report.tolerated(["zones", index], "listed twice", "List each zone once.");
    if (region !== undefined && zone.slice(0, -1) !== region) {
      report.mistake(["zones", index], `not in ${region}`, `Use zones such as ${region}a.`);
    }
  });
}

function checkNewVpc(vpc: VpcSpec, report: EksReport): void {
  report.unwanted(
    ["vpc"],
    ["privateSubnets", "publicSubnets"],
    "belongs to an existing VPC",
    "Remove it, or give `id` in place of `cidr`.",
  );
  if (vpc.internet && vpc.endpoints.length > 0) {
    report.tolerated(["vpc", "endpoints"], "has no effect in a VPC with NAT", "Remove it, or set `internet: false`.");
  }
  if (!vpc.internet) report.unwanted(["vpc"], ["nat"], "needs the internet gateway that this VPC lacks", "Remove it.");
}

function checkOtherVpcs(cluster: NamedEks, cidr: string, earlier: readonly NamedEks[], report: EksReport): void {
  const { vpc } = cluster.spec;
  for (const other of earlier.filter(({ spec }) => spec.vpc.id === undefined)) {
    if (other.vpcName === cluster.vpcName) {
      const differing = (["cidr", "zones", "nat", "internet"] as const).filter(
        (key) => !sameValue(vpc[key], other.spec.vpc[key]),
      );
      for (const key of differing) {
        report.tolerated(
          ["vpc", key],
          `differs from that of ${other.key}, which shares the VPC ${other.vpcName}`,
          "Write the same in both.",
        );
      }
      if ((cluster.spec.ipFamily ?? "ipv4") !== (other.spec.ipFamily ?? "ipv4")) {
        const problem = `differs from that of ${other.key}, which shares the VPC ${other.vpcName}`;
        report.mistake(["ipFamily"], problem, "Give each family a VPC of its own.");
      }
    } else if (other.spec.vpc.cidr !== undefined && overlaps(cidr, other.spec.vpc.cidr)) {
      const fix = `Choose another range, or share that VPC with \`name: ${other.vpcName}\`.`;
      report.tolerated(["vpc", "cidr"], `overlaps ${other.spec.vpc.cidr}, the VPC of ${other.key}`, fix);
    }
  }
}

function checkExistingVpc(vpc: VpcSpec, report: EksReport): void {
  report.unwanted(
    ["vpc"],
    ["cidr", "zones", "nat", "name"],
    "describes a new VPC, and `id` names an existing one",
    "Remove one of the two.",
  );
  if (vpc.endpoints.length > 0) {
    report.tolerated(
      ["vpc", "endpoints"],
      "Keelson adds nothing to an existing VPC",
      "Remove it, and make the endpoints there.",
    );
  }
  if (!report.mayHaveLost("vpc"))
    checkSubnetCount(new Set(vpc.privateSubnets).size, report.under("vpc", "privateSubnets"));
}

export function checkSubnetCount(count: number, report: EksReport): void {
  if (count < 2) report.mistake([], "EKS needs subnets in at least two zones", "List two or more.");
}

export interface Ranges {
  readonly serviceCidr?: string;
  readonly ipFamily?: IpFamily;
  readonly vpc: Pick<VpcSpec, "cidr">;
  readonly endpoint: EndpointAccess;
}

/** The addresses of Services, and those that may reach the API server. */
export function checkRanges({ serviceCidr, ipFamily, vpc, endpoint }: Ranges, report: EksReport): void {
  const wellFormed = (key: keyof EndpointAccess): string[] =>
    endpoint[key].filter((cidr, index, all) => {
      if (!report.accepts(["endpoint", key, index], anyRange)) return false;
      if (isIpv6(cidr) && ipFamily !== "ipv6")
        report.tolerated(
          ["endpoint", key, index],
          "not IPv4",
          "Use an IPv4 range; only a cluster with `ipFamily: ipv6` has IPv6.",
        );
      if (all.indexOf(cidr) < index)
        report.tolerated(["endpoint", key, index], "listed twice", "List each range once.");
      return true;
    });
  const [publicCidrs, privateCidrs] = [wellFormed("publicCidrs"), wellFormed("privateCidrs")];
  endpoint.publicCidrs.forEach((cidr, index) => {
    if (!publicCidrs.includes(cidr) || !within([...PRIVATE_RANGES, "100.64.0.0/10"], cidr)) return;
    const fix = "Give the address that the internet sees, or move this to `privateCidrs`.";
    report.tolerated(
      ["endpoint", "publicCidrs", index],
      "a private range, which never reaches the public endpoint",
      fix,
    );
  });

  if (serviceCidr === undefined || !report.accepts(["serviceCidr"], ipv4Range)) return;
  if (ipFamily === "ipv6")
    return report.mistake(["serviceCidr"], "EKS chooses the Services' range of an IPv6 cluster", "Remove it.");
  if (!within(PRIVATE_RANGES, serviceCidr) || prefixOf(serviceCidr) < 12 || prefixOf(serviceCidr) > 24) {
    const fix = `Use a /12 to /24 within ${PRIVATE_RANGES.join(", ")}.`;
    report.tolerated(["serviceCidr"], "not a range that EKS takes for Services", fix);
  }
  const clash = [vpc.cidr, ...privateCidrs].find((other) => other !== undefined && overlaps(other, serviceCidr));
  const fix = "Choose a range that no pod needs to reach, such as 172.20.0.0/16.";
  if (clash) report[clash === vpc.cidr ? "mistake" : "tolerated"](["serviceCidr"], `overlaps ${clash}`, fix);
}
