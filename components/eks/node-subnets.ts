import { getSubnetOutput } from "@pulumi/aws/ec2";
import * as pulumi from "@pulumi/pulumi";
import { chooseSubnets, type SubnetFacts, type SubnetNeeds } from "../../core/eks/rules/node-subnets";
import type { EksVpc } from "./network";
import { enforce } from "../enforce";
import { EksReport } from "../../core/eks/rules/report";

/** A node group's subnets. Those of a VPC that Keelson did not make are looked up, if the group needs more than any. */
export function nodeSubnets(
  name: string,
  vpc: EksVpc,
  needs: SubnetNeeds,
  parent: pulumi.Resource,
): pulumi.Input<pulumi.Input<string>[]> {
  const ids = [...(needs.public ? vpc.publicSubnetIds : vpc.privateSubnetIds)];
  if (!needs.zones && !needs.public && !needs.ipv6) return ids;
  const choose = (subnets: readonly SubnetFacts[]): pulumi.Input<string>[] => {
    const chosen = enforce((all) => chooseSubnets(subnets, needs, new EksReport(all, [`node group ${name}`], needs)));
    return ids.filter((_, index) => chosen.includes(index));
  };
  if (vpc.layout) {
    const { zones, publicNodes, ipv6 } = vpc.layout;
    return choose(
      zones.slice(0, ids.length).map((zone) => ({ name: `in ${zone}`, zone, publicAddresses: publicNodes, ipv6 })),
    );
  }
  const found = pulumi.all(ids.map((id) => getSubnetOutput({ id }, { parent })));
  return found.apply((subnets) =>
    choose(
      subnets.map((subnet) => ({
        name: subnet.id,
        zone: subnet.availabilityZone,
        publicAddresses: subnet.mapPublicIpOnLaunch,
        ipv6: subnet.assignIpv6AddressOnCreation,
      })),
    ),
  );
}
