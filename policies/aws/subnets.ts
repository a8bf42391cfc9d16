import { type Field, independently, Undecided } from "../field";
import { defineRule, ofType, type Resource } from "../rule";
import { KARPENTER_NODE_CLASS, LAUNCH_TEMPLATE, NODE_GROUP, SUBNET } from "./types";

const ROUTE_TABLE = "aws:ec2/routeTable:RouteTable";

export const eksNodesPrivate = defineRule({
  name: "eks-nodes-private",
  description: "EKS nodes are in private subnets, and get no public address.",
  levels: { dev: "advisory", production: "mandatory" },
  atEnd: true,

  check(resource, { others, report }) {
    const refuse = (field: Field): void => {
      if (field.flag()) report(field, "gives nodes public addresses", "Set it to false.");
    };
    const { type, inputs } = resource;
    if (type === KARPENTER_NODE_CLASS) refuse(inputs.get("spec", "associatePublicIPAddress"));
    if (
      type === LAUNCH_TEMPLATE &&
      ofType(others, NODE_GROUP).some((group) => uses(group, "launchTemplate", resource))
    ) {
      inputs.get("networkInterfaces").each((nic) => refuse(nic.get("associatePublicIpAddress")));
    }
    if (type !== NODE_GROUP) return;

    const checkSubnet = (subnet: Resource): void => {
      const reason = whyPublic(subnet, others);
      const fix = "Use subnets that reach the internet through a NAT gateway, if at all.";
      if (reason) report(inputs.get("subnetIds"), `holds ${subnet.name}, which ${reason}`, fix);
    };
    independently(...subnetsOf(resource, others).map((subnet) => () => checkSubnet(subnet)));
  },
});

function subnetsOf(group: Resource, stack: readonly Resource[]): Resource[] {
  const ids = group.inputs.get("subnetIds");
  const subnets = ofType(stack, SUBNET).filter((subnet) => uses(group, "subnetIds", subnet));
  // A list that was picked from a longer one depends on all of that.
  if (subnets.length > ids.items().length) throw new Undecided(ids.path);
  return subnets;
}

function whyPublic(subnet: Resource, stack: readonly Resource[]): string | undefined {
  if (subnet.inputs.get("mapPublicIpOnLaunch").flag()) return "gives instances public addresses";
  const associations = ofType(stack, "aws:ec2/routeTableAssociation:RouteTableAssociation");
  const own = associations.filter((association) => uses(association, "subnetId", subnet));
  const tables = ofType(stack, ROUTE_TABLE).filter((table) => own.some((each) => uses(each, "routeTableId", table)));
  return tables.some((table) => leadsToInternet(table, stack)) ? "has a route to an internet gateway" : undefined;
}

function leadsToInternet(table: Resource, stack: readonly Resource[]): boolean {
  const gateways = ofType(stack, "aws:ec2/internetGateway:InternetGateway");
  const isGateway = (id: Field, owner: Resource, key: string): boolean =>
    id.isKnown ? /^igw-/.test(id.text() ?? "") : gateways.some((gateway) => cameFrom(owner, key, gateway));
  const separate = ofType(stack, "aws:ec2/route:Route").filter((route) => uses(route, "routeTableId", table));
  const inline = table.inputs.get("routes");
  return (
    separate.some((route) => isGateway(route.inputs.get("gatewayId"), route, "gatewayId")) ||
    inline.items().some((route) => isGateway(route.get("gatewayId"), table, "routes"))
  );
}

/** Whether an input names another resource: by its id, or before there is one, by where the input came from. */
function uses(resource: Resource, key: string, target: Resource): boolean {
  const input = resource.inputs.get(key);
  const ids = input.isKnown ? input.items().map((item) => (item.get("id").isGiven ? item.get("id") : item)) : [input];
  if (target.id === undefined || ids.some((id) => !id.isKnown)) return cameFrom(resource, key, target);
  return ids.some((id) => id.text() === target.id);
}

function cameFrom(resource: Resource, key: string, target: Resource): boolean {
  return resource.sources?.[key]?.includes(target.urn) ?? false;
}
