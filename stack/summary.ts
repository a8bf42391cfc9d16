import { mapValues } from "../core/objects";
import type { ResolvedMachine, Stack } from "./model";

/** The resolved stack, as `keelson check --json` prints it. It holds no credential and no user data. */
export function summarize(stack: Stack): object {
  return {
    hosts: mapValues(stack.hosts, ({ kind, lost, maintenance }) => ({
      kind,
      lost,
      ...(maintenance && { maintenance }),
    })),
    machines: mapValues(stack.machines, summarizeMachine),
    clusters: mapValues(stack.clusters, (cluster) => ({
      kind: cluster.kind,
      version: ("version" in cluster ? cluster.version : undefined) ?? null,
    })),
    warnings: stack.warnings.map(({ line, ...warning }) => warning),
  };
}

function summarizeMachine(machine: ResolvedMachine): object {
  if (machine.kind === "ssh") {
    const { target, address = null } = machine;
    return { host: null, cpus: null, memoryMiB: null, diskMiB: null, networks: [], ssh: target.host, address };
  }
  const { host, image, cpus, memoryMiB, diskMiB, firmware, arch, power } = machine;
  return {
    host,
    image,
    cpus,
    memoryMiB,
    diskMiB,
    firmware,
    arch,
    power,
    networks: machine.nics.map(({ network, address = null, mac, ports }) => ({ name: network, address, mac, ports })),
    dataDisks: mapValues(machine.dataDisks, ({ size, mount, retain }) => ({ sizeMiB: size, mount, retain })),
  };
}
