import { addressOf } from "../../core/addresses";
import { sshTargetOf } from "../../core/connection";
import { matchKind } from "../../core/names";
import { formatMiB } from "../../core/sizes";
import type { ResolvedMachine, ResolvedVm, Stack } from "../../stack/model";
import { k0sClusters } from "../../stack/k0s/resolve";
import type { HostSpec } from "../../stack/schema/hosts";
import type { NetworkSpec } from "../../stack/schema/networks";
import { type Card, type Line, type Link, linesOf, type Panel, type Part } from "./diagram";

/** More machines than this that are alike share one card. */
const MOST_ALIKE = 4;

type Alike = readonly [ResolvedMachine, ...ResolvedMachine[]];
type Places = ReadonlyMap<string, { readonly cluster: string; readonly role: string }>;

/** Networks, hosts and machines, with the links to their clusters. */
export function machinesPart(stack: Stack): Part {
  const networks = Object.keys(stack.networks);
  const places = clusterPlaces(stack);
  const sets = gather(Object.values(stack.machines), places);
  const cardsOn = (host: string | undefined): Card[] =>
    sets.filter(([first]) => first.host === host).map((set) => machineCard(set, networks, places));
  const running = cardsOn(undefined);
  const panels: Panel[] = [
    ...Object.entries(stack.networks).map(([name, network], index) => networkPanel(name, network, index)),
    ...Object.entries(stack.hosts).map(([name, host]) => hostPanel(name, host, cardsOn(name))),
    ...(running.length > 0
      ? [{ id: "running", column: "machines", heading: { title: "Already running" }, cards: running } as const]
      : []),
  ];
  const links = sets.flatMap(([first]): Link[] => {
    const place = places.get(first.name);
    const nics = (first.kind === "ssh" ? [] : first.nics).map(({ network }) => ({
      from: `network ${network}`,
      to: `nic ${first.name} ${network}`,
      colour: networks.indexOf(network),
    }));
    return [...nics, ...(place ? [{ from: `machine ${first.name}`, to: `cluster ${place.cluster}` }] : [])];
  });
  return { panels, links };
}

function clusterPlaces(stack: Stack): Places {
  const places = k0sClusters(stack).flatMap(({ name: cluster, controllers, workers }) => [
    ...controllers.map(({ name }) => [name, { cluster, role: "controller" }] as const),
    ...workers.map(({ name }) => [name, { cluster, role: "worker" }] as const),
  ]);
  return new Map<string, { cluster: string; role: string }>(places);
}

function gather(machines: readonly ResolvedMachine[], places: Places): Alike[] {
  const sets = new Map<string, [ResolvedMachine, ...ResolvedMachine[]]>();
  for (const machine of machines) {
    const shape = machine.kind === "ssh" ? machine.name : [hardware(machine), machine.nics.map((nic) => nic.network)];
    const key = JSON.stringify([machine.group, machine.host, places.get(machine.name), shape]);
    if (!sets.get(key)?.push(machine)) sets.set(key, [machine]);
  }
  return [...sets.values()].flatMap((set): Alike[] => (set.length > MOST_ALIKE ? [set] : set.map((each) => [each])));
}

function hardware({ cpus, memoryMiB, diskMiB, image, dataDisks, power }: ResolvedVm): Line[] {
  const disks = [diskMiB, ...Object.values(dataDisks).map(({ size }) => size)].map(formatMiB).join(" + ");
  const parts = [image, `${cpus} CPU`, formatMiB(memoryMiB), `${disks} disk`, power === "off" && "off"];
  return linesOf(parts.filter(Boolean).join(" · "));
}

function machineCard(set: Alike, networks: readonly string[], places: Places): Card {
  const [first, last = first] = [set[0], set.at(-1)];
  const title = set.length > 1 ? `${first.name} … ${last.name} (${set.length})` : first.name;
  const card = { id: `machine ${first.name}`, title, tag: places.get(first.name)?.role };
  if (first.kind === "ssh") {
    const { target, address, lost } = first;
    const login = `ssh ${target.user ? `${target.user}@` : ""}${target.host}`;
    return { ...card, lines: linesOf(login, address !== target.host && address, lost && "lost") };
  }
  const nics = first.nics.map(({ network, address, dhcp }, index) => {
    const end = last !== first && last.kind !== "ssh" ? last.nics[index]?.address : undefined;
    const range = address && end ? `${addressOf(address)} … ${end}` : address;
    const text = `${network}  ${range ?? (dhcp === false ? "no address" : "DHCP")}`;
    return { id: `nic ${first.name} ${network}`, text, colour: networks.indexOf(network) };
  });
  return { ...card, lines: [...hardware(first), ...nics] };
}

function hostPanel(name: string, host: HostSpec, cards: readonly Card[]): Panel {
  const place = matchKind(host, {
    kvm: ({ uri }) => `KVM · ${sshTargetOf({ uri })?.host ?? "this computer"}`,
    esxi: ({ address }) => `ESXi · ${address}`,
  });
  const note = host.lost ? `${place} · lost` : host.maintenance ? `${place} · maintenance` : place;
  return { id: `host ${name}`, column: "machines", heading: { title: name, note }, cards };
}

function networkPanel(name: string, network: NetworkSpec, colour: number): Panel {
  const { mode, bridge, libvirtNetwork, portGroup, vlan, subnet, gateway } = network;
  const named = (what: string, setting: string | number | object | undefined): string | false =>
    setting !== undefined &&
    `${what} ${typeof setting === "object" ? [...new Set(Object.values(setting))].join(", ") : setting}`;
  const lines = linesOf(
    named("bridge", bridge),
    named("libvirt network", libvirtNetwork),
    named("port group", portGroup),
    named("VLAN", vlan),
    subnet,
    named("gateway", gateway),
  );
  const id = `network ${name}`;
  return { id: `${id} panel`, column: "networks", cards: [{ id, title: name, tag: mode, lines, colour }] };
}
