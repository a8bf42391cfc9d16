import { EgressOnlyInternetGateway, Route, type RouteArgs } from "@pulumi/aws/ec2";
import type * as pulumi from "@pulumi/pulumi";
import type { ZoneSubnets } from "../../core/eks/subnets";
import type { Tags } from "./types";

interface Network extends pulumi.Resource {
  readonly vpcId: pulumi.Output<string>;
  readonly privateRouteTableIds: readonly pulumi.Output<string>[];
}

/** The default IPv6 route of the table that is named `table`. */
export function ipv6Route(table: string, route: RouteArgs, parent: pulumi.Resource): Route {
  return new Route(`${table}-ipv6`, { ...route, destinationIpv6CidrBlock: "::/0" }, { parent });
}

/** Every IPv6 address is public, so the private subnets get a gateway that lets no connection in. */
export function routeIpv6Out(name: string, network: Network, zones: readonly ZoneSubnets[], tags: Tags): Route[] {
  const gateway = new EgressOnlyInternetGateway(name, { vpcId: network.vpcId, tags }, { parent: network });
  return network.privateRouteTableIds.map((routeTableId, index) =>
    ipv6Route(`${name}-private-${zones[index]?.slot}`, { routeTableId, egressOnlyGatewayId: gateway.id }, network),
  );
}
