import type { Machine } from "../../components/contracts";
import { ExistingMachine, LostMachine } from "../../components/existing/machine";
import type { MachineArgs } from "../../components/machine-args";
import { isLost } from "../../core/layout";
import { lazy } from "../../core/lazy";
import { withDefaults } from "../../core/machine-fields";
import { matchKind } from "../../core/names";
import { mapValues, required } from "../../core/objects";
import type { ResolvedVm } from "../model";
import { declaredBy } from "../resolve/declarations";
import type { HostSpec } from "../schema/hosts";
import type { ComposedHost, Composition } from "./composition";

const kvm = lazy<typeof import("./kvm")>(__filename, "./kvm");
const esxi = lazy<typeof import("./esxi")>(__filename, "./esxi");

/** Declares every host, and every machine that is not on a lost one. */
export function composeMachines(composition: Composition): Record<string, Machine> {
  const { stack, deployment } = composition;
  const hosts = mapValues(stack.hosts, (host, name) =>
    matchKind<HostSpec, ComposedHost>(host, {
      kvm: (spec) => kvm().composeHost(name, spec, composition),
      esxi: (spec) => esxi().composeHost(name, spec, composition),
    }),
  );
  const guarded = new Set(declaredBy(stack).protectedMachines);
  const machines: Record<string, Machine> = {};
  for (const machine of Object.values(stack.machines)) {
    const { name } = machine;
    if (machine.kind === "ssh") {
      const args = { ...machine, deployment, ssh: machine.target };
      if (machine.lost) new LostMachine(name, args);
      else machines[name] = new ExistingMachine(name, args);
    } else if (!isLost(machine)) {
      const movedFrom = machine.movedFrom && required(hosts, machine.movedFrom.host).host;
      const args = { ...machineArgs(machine, guarded.has(name)), movedFrom };
      machines[name] = required(hosts, machine.host).place(machine, args);
    }
  }
  return machines;
}

function machineArgs(machine: ResolvedVm, protect: boolean): MachineArgs {
  const { run, renamedFrom } = machine;
  const dataDisks = mapValues(machine.dataDisks, ({ size, ...disk }) => ({ ...disk, sizeMiB: size }));
  return { ...withDefaults(machine), run, renamedFrom, dataDisks, protect };
}
