import type * as pulumi from "@pulumi/pulumi";
import type { Machine } from "../../components/contracts";
import { ExistingMachine, type ExistingMachineArgs, LostMachine } from "../../components/existing/machine";
import type { ResolvedSshMachine } from "../model";
import type { Composition } from "./composition";

function argsOf(
  { target, address, run, generation, protect, renamedFrom }: ResolvedSshMachine,
  { deployment }: Composition,
): ExistingMachineArgs {
  return { deployment, ssh: target, address, run, generation, protect, renamedFrom };
}

export function composeExistingMachine(
  machine: ResolvedSshMachine,
  composition: Composition,
  dependsOn: pulumi.Resource[],
): Machine {
  return new ExistingMachine(machine.name, argsOf(machine, composition), { dependsOn });
}

export function composeLostMachine(machine: ResolvedSshMachine, composition: Composition): void {
  new LostMachine(machine.name, argsOf(machine, composition));
}
