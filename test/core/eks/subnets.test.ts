import assert from "node:assert/strict";
import fc from "fast-check";
import { addressOf, contains, overlaps, prefixOf, subnetOf } from "../../../core/addresses";
import { planSubnets } from "../../../core/eks/subnets";

const ZONES = [..."abcdef"].map((letter) => `us-east-1${letter}`);
const vpcs = fc
  .tuple(fc.ipV4(), fc.integer({ min: 16, max: 22 }))
  .map(([address, prefix]) => subnetOf(`${address}/${prefix}`));

describe("planSubnets", () => {
  it("gives each zone of a /16 a private /19 and a public /21", () => {
    assert.deepEqual(planSubnets("10.20.0.0/16", 2, ZONES), [
      { zone: "us-east-1a", slot: 1, privateCidr: "10.20.0.0/19", publicCidr: "10.20.192.0/21" },
      { zone: "us-east-1b", slot: 2, privateCidr: "10.20.32.0/19", publicCidr: "10.20.200.0/21" },
    ]);
  });

  it("keeps subnets aligned, inside the VPC, apart, and large enough for a load balancer", () => {
    fc.assert(
      fc.property(vpcs, (vpc) => {
        const all = planSubnets(vpc, 6, ZONES).flatMap(({ privateCidr, publicCidr }) => [privateCidr, publicCidr]);
        for (const [index, cidr] of all.entries()) {
          assert.ok(cidr === subnetOf(cidr) && contains(vpc, addressOf(cidr)) && prefixOf(cidr) <= 27);
          assert.ok(!all.slice(0, index).some((other) => overlaps(cidr, other)));
        }
      }),
      { numRuns: 30 },
    );
  });

  it("moves no subnet when a zone is added, by count or by name in any order", () => {
    fc.assert(
      fc.property(vpcs, fc.shuffledSubarray(ZONES, { minLength: 2 }), (vpc, zones) => {
        assert.deepEqual(planSubnets(vpc, zones.length, ZONES).slice(0, -1), planSubnets(vpc, zones.length - 1, ZONES));
        assert.deepEqual(planSubnets(vpc, zones, ZONES).slice(1), planSubnets(vpc, zones.slice(1), ZONES));
      }),
      { numRuns: 30 },
    );
  });

  it("takes the zones that the account has, and names them when asked for others", () => {
    const tokyo = ["ap-northeast-1d", "ap-northeast-1a", "ap-northeast-1c"];
    assert.deepEqual(
      planSubnets("10.0.0.0/16", 2, tokyo).map(({ zone }) => zone),
      ["ap-northeast-1a", "ap-northeast-1c"],
    );
    assert.throws(
      () => planSubnets("10.0.0.0/16", ["ap-northeast-1b"], tokyo),
      /can run EKS in ap-northeast-1a, ap-northeast-1c/,
    );
  });
});
