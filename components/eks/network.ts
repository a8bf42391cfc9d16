import * as ec2 from "@pulumi/aws/ec2";
import * as pulumi from "@pulumi/pulumi";
import { DISCOVERY_TAG, VPC_TAG } from "../../core/eks/names";
import { checkVpcLayout } from "../../core/eks/rules/network";
import { ipv6Subnet, type ZoneSubnets } from "../../core/eks/subnets";
import type { VpcSpec } from "../../core/eks/types";
import type { Plain } from "../resource";
import { ipv6Route, routeIpv6Out } from "./network-ipv6";
import { enforceOn } from "./outputs";
import type { Tags } from "./types";

/** A VPC as a cluster needs it: an `EksNetwork`, or the ids of one that already exists. */
export interface EksVpc {
  readonly vpcId: pulumi.Input<string>;
  /** For nodes and pods. */
  readonly privateSubnetIds: readonly pulumi.Input<string>[];
  readonly publicSubnetIds: readonly pulumi.Input<string>[];
  /** Default: the private subnets. EKS never lets their set of zones change. */
  readonly controlPlaneSubnetIds?: readonly pulumi.Input<string>[];
  /** What carries the nodes' traffic out. It is made before them and removed after them. */
  readonly egress?: readonly pulumi.Resource[];
  /** Its addresses, which those of Services must not overlap. */
  readonly cidr?: pulumi.Input<string>;
  /** It has no route to the internet. */
  readonly isolated?: boolean;
  /** The zone of each subnet in turn, and what the subnets give instances. Default: asked of AWS when it matters. */
  readonly layout?: { readonly zones: readonly string[]; readonly publicNodes: boolean; readonly ipv6: boolean };
}

export interface EksNetworkArgs {
  /** Changing it replaces the VPC and all that is in it. */
  readonly cidr: pulumi.Input<string>;
  /** From `planSubnets`. The first two zones hold the control plane's interfaces, and the first a single NAT gateway. Each names its subnets. */
  readonly zones: Plain<readonly ZoneSubnets[]>;
  /** `none` also leaves out the internet gateway and the public subnets. A change adds or removes gateways and routes. */
  readonly nat: Plain<"single" | "per-zone" | "none">;
  /** The public subnets give instances public addresses, as a `public` node group needs. A change is made in place. @default false */
  readonly publicNodes?: Plain<boolean>;
  /** Gives the VPC and its subnets IPv6 ranges and routes too. Turning it off replaces the subnets. @default false */
  readonly ipv6?: Plain<boolean>;
  /** Set on every resource. A change is made in place. @default {} */
  readonly tags?: Tags;
}

/** A VPC with a private and a public subnet in each zone, tagged for load balancers. */
export class EksNetwork extends pulumi.ComponentResource implements EksVpc {
  readonly vpcId: pulumi.Output<string>;
  readonly privateSubnetIds: pulumi.Output<string>[] = [];
  readonly publicSubnetIds: pulumi.Output<string>[] = [];
  readonly controlPlaneSubnetIds: pulumi.Output<string>[];
  readonly privateRouteTableIds: pulumi.Output<string>[] = [];
  readonly egress: pulumi.Resource[] = [];
  readonly cidr: pulumi.Input<string>;
  readonly isolated: boolean;
  readonly layout: NonNullable<EksVpc["layout"]>;
  private readonly ipv6Range: pulumi.Output<string>;

  constructor(
    private readonly name: string,
    private readonly args: EksNetworkArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:Network", name, {}, opts);
    const layout = { cidr: args.cidr, zones: args.zones.map(({ zone }) => zone) };
    enforceOn<Pick<VpcSpec, "cidr" | "zones">>(`network ${name}`, layout, (known, report) =>
      checkVpcLayout(known, undefined, report),
    );
    this.cidr = args.cidr;
    this.isolated = args.nat === "none";
    const { publicNodes = false, ipv6 = false } = args;
    this.layout = { zones: layout.zones, publicNodes, ipv6 };
    const addresses = { cidrBlock: args.cidr, ...(ipv6 && { assignGeneratedIpv6CidrBlock: true }) };
    const vpc = new ec2.Vpc(
      name,
      { ...addresses, enableDnsHostnames: true, enableDnsSupport: true, tags: this.tags(name) },
      { parent: this },
    );
    this.vpcId = vpc.id;
    this.ipv6Range = vpc.ipv6CidrBlock;
    const gateways = this.isolated ? [] : this.addPublicSide();
    args.zones.forEach((zone, index) => this.addPrivateSubnet(zone, gateways[index] ?? gateways[0]));
    if (ipv6 && !this.isolated) this.egress.push(...routeIpv6Out(name, this, args.zones, this.tags(name)));
    this.controlPlaneSubnetIds = this.privateSubnetIds.slice(0, 2);
    this.registerOutputs({ vpcId: this.vpcId });
  }

  private addPublicSide(): ec2.NatGateway[] {
    const name = `${this.name}-public`;
    const inVpc = { vpcId: this.vpcId, tags: this.tags(name) };
    const internet = new ec2.InternetGateway(name, inVpc, { parent: this });
    const table = new ec2.RouteTable(name, inVpc, { parent: this });
    const route = new ec2.Route(
      name,
      { routeTableId: table.id, destinationCidrBlock: "0.0.0.0/0", gatewayId: internet.id },
      { parent: this },
    );
    if (this.args.publicNodes) this.egress.push(route);
    if (this.args.ipv6) this.egress.push(ipv6Route(name, { routeTableId: table.id, gatewayId: internet.id }, this));
    return this.args.zones.flatMap((zone, index) => {
      const subnetId = this.addSubnet("public", zone, table, { "kubernetes.io/role/elb": "1" });
      this.publicSubnetIds.push(subnetId);
      const needsGateway = index === 0 || this.args.nat === "per-zone";
      return needsGateway ? [this.addNatGateway(`${this.name}-nat-${zone.slot}`, subnetId, route)] : [];
    });
  }

  private addNatGateway(name: string, subnetId: pulumi.Output<string>, route: ec2.Route): ec2.NatGateway {
    const tags = this.tags(name);
    const opts = { parent: this, dependsOn: route };
    const address = new ec2.Eip(name, { domain: "vpc", tags }, opts);
    return new ec2.NatGateway(name, { subnetId, allocationId: address.id, tags }, opts);
  }

  /** Each zone has its own route table, so a change of `nat` changes routes and nothing else. */
  private addPrivateSubnet(zone: ZoneSubnets, gateway?: ec2.NatGateway): void {
    const name = `${this.name}-private-${zone.slot}`;
    const table = new ec2.RouteTable(name, { vpcId: this.vpcId, tags: this.tags(name) }, { parent: this });
    const roles = { "kubernetes.io/role/internal-elb": "1", [DISCOVERY_TAG]: this.name, [VPC_TAG]: this.vpcId };
    this.privateRouteTableIds.push(table.id);
    this.privateSubnetIds.push(this.addSubnet("private", zone, table, roles));
    if (gateway) {
      const route = { routeTableId: table.id, destinationCidrBlock: "0.0.0.0/0", natGatewayId: gateway.id };
      this.egress.push(new ec2.Route(name, route, { parent: this }));
    }
  }

  private addSubnet(
    side: "private" | "public",
    { zone, slot, privateCidr, publicCidr }: ZoneSubnets,
    table: ec2.RouteTable,
    roles: Record<string, pulumi.Input<string>>,
  ): pulumi.Output<string> {
    const name = `${this.name}-${side}-${slot}`;
    const subnet = new ec2.Subnet(
      name,
      {
        vpcId: this.vpcId,
        availabilityZone: zone,
        cidrBlock: side === "public" ? publicCidr : privateCidr,
        mapPublicIpOnLaunch: side === "public" && this.layout.publicNodes,
        ...(this.layout.ipv6 && {
          ipv6CidrBlock: this.ipv6Range.apply((range) => ipv6Subnet(range, slot, side)),
          assignIpv6AddressOnCreation: true,
        }),
        tags: { ...this.tags(name), ...roles },
      },
      { parent: this },
    );
    this.egress.push(
      new ec2.RouteTableAssociation(name, { subnetId: subnet.id, routeTableId: table.id }, { parent: this }),
    );
    return subnet.id;
  }

  private tags(name: string): Tags {
    return { ...this.args.tags, Name: name };
  }
}
