import { messageOf } from "../../core/errors";
import type { HypervisorKind } from "../../core/names";
import type { EsxiPlacement } from "../../core/resources/esxi";
import { findRegistered } from "../../provider/esxi/find";
import { lines, Virsh } from "../../provider/libvirt/virsh";
import { perHost } from "../../provider/per-host";
import type { Context } from "../../provider/plugin/context";
import { Deadline } from "../deadline";
import { nameOf } from "../engine/state";
import { type ClusterStatus, clusterStatus } from "./cluster-status";
import type { DeployedMachine, DeployedVm } from "./machines";
import type { DeployedStack } from "./stack";

const DEADLINE_SECONDS = 15;

export interface MachineStatus {
  readonly host: string | null;
  readonly address: string;
  /**
   * `unknown` where the host could not be asked, `maintenance` where it was not, and `null` for a machine that Keelson
   * did not make.
   */
  readonly power: "running" | "off" | "paused" | "missing" | "unknown" | "maintenance" | null;
  /** Whether a login works now. */
  readonly ssh: boolean;
  readonly problem?: string;
}

export interface StackStatus {
  readonly stack: string;
  /** Nothing has a problem, and no run was left unfinished. */
  readonly healthy: boolean;
  readonly machines: Readonly<Record<string, MachineStatus>>;
  readonly clusters: Readonly<Record<string, ClusterStatus>>;
  /** The resources that a run began and did not finish. */
  readonly unfinished: readonly string[];
}

/** Asks every host, machine and cluster at once. */
export async function statusOf(stack: DeployedStack): Promise<StackStatus> {
  const deadline = new Deadline(DEADLINE_SECONDS);
  const [machines, clusters] = await Promise.all([
    Promise.all(stack.machines.map(async (each) => [each.name, await machineStatus(each, stack, deadline)] as const)),
    Promise.all(
      Object.keys(stack.clusters).map(async (name) => [name, await clusterStatus(name, stack, deadline)] as const),
    ),
  ]).finally(() => deadline.clear());
  const { resources, pendingOperations } = stack.state;
  const unfinished = [
    ...resources.filter(({ outputs }) => outputs?.ready === false),
    ...pendingOperations.map(({ resource }) => resource),
  ].map((resource) => `${resource.type} ${nameOf(resource)}`);
  return {
    stack: stack.name,
    healthy:
      unfinished.length === 0 &&
      machines.every(([, { problem }]) => !problem) &&
      clusters.every(([, each]) => isClusterHealthy(each)),
    machines: Object.fromEntries(machines),
    clusters: Object.fromEntries(clusters),
    unfinished,
  };
}

function isClusterHealthy({ problem, addons = {}, unreadyPods = [] }: ClusterStatus): boolean {
  return !problem && unreadyPods.length === 0 && Object.values(addons).every((addon) => !addon.problem);
}

async function machineStatus(
  machine: DeployedMachine,
  stack: DeployedStack,
  deadline: Deadline,
): Promise<MachineStatus> {
  const { vm, address, connection } = machine;
  const base = { host: vm?.host ?? null, address };
  if (connection.maintenance) return { ...base, power: "maintenance", ssh: false };
  const logIn = async (): Promise<unknown> => stack.shell(machine).output(["true"]);
  const login = vm?.power === "off" ? undefined : deadline.race(logIn()).then(() => undefined, messageOf);
  let power: MachineStatus["power"];
  try {
    power = await deadline.race(powerOf(machine, stack));
  } catch (error) {
    const ssh = login !== undefined && (await login) === undefined;
    return { ...base, power: "unknown", ssh, problem: `${base.host}: ${messageOf(error)}` };
  }
  if (machine.awaitsShutdown) {
    const problem = `it has not been shut down for the maintenance of ${base.host}. Run: keelson up`;
    return { ...base, power, ssh: login !== undefined && (await login) === undefined, problem };
  }
  const wanted = vm ? (vm.power === "on" ? "running" : "off") : null;
  if (power !== wanted) {
    return { ...base, power, ssh: false, problem: `it should be ${wanted}. Run: keelson up --refresh` };
  }
  const problem = await login;
  return { ...base, power, ssh: login !== undefined && problem === undefined, problem };
}

const domainStates = perHost(async (context) => {
  const listing = (flag: string): string[] => ["list", "--uuid", flag];
  const answers = await new Virsh(context).query(...["--all", "--state-running", "--inactive"].map(listing));
  const [all = [], running = [], off = []] = answers.map(lines);
  return new Map(
    all.map((id) => [id, running.includes(id) ? "running" : off.includes(id) ? "off" : "paused"] as const),
  );
});

const POWER_OF: Record<HypervisorKind, (context: Context, vm: DeployedVm) => Promise<MachineStatus["power"]>> = {
  kvm: async (context, vm) => (await domainStates(context)).get(vm.uuid) ?? "missing",
  async esxi(context, vm) {
    const found = await findRegistered(context, { ...vm, placement: vm.placement as EsxiPlacement });
    return !found ? "missing" : found.power === "on" ? "running" : found.power === "off" ? "off" : "paused";
  },
};

async function powerOf(
  { kind, vm, connection }: DeployedMachine,
  stack: DeployedStack,
): Promise<MachineStatus["power"]> {
  return vm && kind !== "ssh" ? POWER_OF[kind](stack.hosts.context(connection), vm) : null;
}
