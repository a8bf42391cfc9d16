import { BUILT_IN_POOLS } from "../../core/eks/auto-mode";
import { planSubnets } from "../../core/eks/subnets";
import type { NamedEks } from "../../stack/eks/resolve";
import { type Card, linesOf, type Panel, type Part } from "./diagram";

/** An EKS cluster's VPC and compute. Clusters that share a VPC give the same panel. */
export function eksPart(cluster: NamedEks): Part {
  const [vpc, cards, to] = [vpcPanel(cluster), computeCards(cluster), `cluster ${cluster.key}`];
  const compute: Panel = { id: `compute ${cluster.key}`, column: "machines", heading: { title: "Compute" }, cards };
  return {
    panels: [vpc, compute],
    links: [
      { from: vpc.id, to: compute.id, colour: 0 },
      ...(cards.length > 0 ? cards : [compute]).map(({ id }) => ({ from: id, to })),
    ],
  };
}

function vpcPanel({ vpcName, spec: { vpc } }: NamedEks): Panel {
  const id = `vpc ${vpc.id ?? vpcName}`;
  const card = (title: string, ...texts: (string | false)[]): Card => ({
    id: `${id} ${title}`,
    title,
    colour: 0,
    lines: linesOf(...texts),
  });
  const heading = { title: `VPC ${vpc.id ?? vpcName}`, note: vpc.cidr ?? "existing" };
  if (vpc.cidr === undefined) {
    const subnets = [
      card("private subnets", ...(vpc.privateSubnets ?? [])),
      card("public subnets", ...(vpc.publicSubnets ?? [])),
    ];
    return { id, column: "networks", heading, cards: subnets.filter(({ lines }) => lines.length > 0) };
  }
  // Which zones a count stands for, only AWS can tell.
  const zones = vpc.zones ?? 3;
  const names = typeof zones === "number" ? Array.from({ length: zones }, (_, index) => `zone ${index + 1}`) : zones;
  const cards = planSubnets(vpc.cidr, zones, names).map(({ zone, privateCidr, publicCidr }) =>
    card(zone, `private ${privateCidr}`, vpc.internet && `public ${publicCidr}`),
  );
  return { id, column: "networks", heading, cards };
}

function computeCards({ key, spec }: NamedEks): Card[] {
  const groups = Object.entries(spec.nodeGroups).map(([title, { instanceTypes, min, max, capacity }]) => ({
    id: `nodes ${key} ${title}`,
    title,
    tag: "node group",
    lines: linesOf(instanceTypes.join(", "), `${min} to ${max} nodes, ${capacity}`),
  }));
  const profiles = Object.entries(spec.fargate?.profiles ?? {}).map(([title, { namespaces }]) => ({
    id: `fargate ${key} ${title}`,
    title,
    tag: "Fargate",
    lines: linesOf(`namespaces ${namespaces.join(", ")}`),
  }));
  const pools = (spec.autoMode ? (spec.autoMode.nodePools ?? BUILT_IN_POOLS) : []).map((title) => ({
    id: `auto ${key} ${title}`,
    title,
    tag: "Auto Mode",
    lines: linesOf("nodes as pods need them"),
  }));
  return [...groups, ...profiles, ...pools];
}
