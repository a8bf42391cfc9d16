import type * as pulumi from "@pulumi/pulumi";
import type { Machine } from "../../components/contracts";
import type { MachineArgs } from "../../components/machine-args";
import { lazy } from "../../core/lazy";
import { mapValues, required } from "../../core/objects";
import { isLost, membersOf, type ResolvedMachine, type ResolvedVm, type Stack } from "../model";
import type { HostSpec } from "../schema/hosts";
import type { Composition, PlaceMachine } from "./composition";

const sshMachines = lazy<typeof import("./ssh-machines")>(__filename, "./ssh-machines");
const esxi = lazy<typeof import("./esxi")>(__filename, "./esxi");
const kvm = lazy<typeof import("./kvm")>(__filename, "./kvm");

/** Declares every host, and every machine that is not on a lost one. */
export function composeMachines(composition: Composition, dependsOn: pulumi.Resource[]): Record<string, Machine> {
  const { stack } = composition;
  const hosts = mapValues(stack.hosts, (host, name) => composeHost(name, host, composition));
  const clusterOf = k0sMembership(stack);
  const compose = (machine: ResolvedMachine): Machine => {
    if (machine.kind === "ssh") return sshMachines().composeExistingMachine(machine, composition, dependsOn);
    return required(hosts, machine.host)(machine, machineArgs(machine, stack, clusterOf.get(machine.name)), {
      dependsOn,
    });
  };
  for (const machine of Object.values(stack.machines)) {
    if (machine.kind === "ssh" && machine.lost) sshMachines().composeLostMachine(machine, composition);
  }
  const present = Object.values(stack.machines).filter((machine) => !isLost(stack, machine));
  return Object.fromEntries(present.map((machine) => [machine.name, compose(machine)]));
}

function composeHost(name: string, host: HostSpec, composition: Composition): PlaceMachine {
  if (host.kind === "kvm") return kvm().composeKvmHost(name, host, composition);
  return esxi().composeEsxiHost(name, host, composition);
}

function k0sMembership(stack: Stack): Map<string, { readonly protect: boolean }> {
  const clusters = Object.values(stack.clusters).filter((cluster) => cluster.kind === "k0s");
  const members = clusters.flatMap((cluster) =>
    membersOf(stack, [...cluster.controllers, ...cluster.workers]).map(({ name }) => [name, cluster] as const),
  );
  return new Map(members);
}

function machineArgs(
  machine: ResolvedVm,
  stack: Stack,
  cluster: { readonly protect: boolean } | undefined,
): MachineArgs {
  const { kind, name, group, host, image, nics, pathOf, dataDisks, protect, ...fields } = machine;
  return {
    ...fields,
    access: stack.access,
    dataDisks: mapValues(dataDisks, ({ size, ...disk }) => ({ ...disk, sizeMiB: size })),
    protect: protect || cluster?.protect === true,
    stageRestarts: cluster !== undefined,
    rebuildInTurn: cluster !== undefined,
  };
}
