import { type Declaration, declarationOf, mergeDeclarations } from "../../core/erasing";
import { membersOf, type Stack, virtualMachines } from "../model";

/** What the components tell the erasing gate of one host or `ssh:` machine, worked out without running them. */
export function declarationFor(stack: Stack, host: string): Declaration {
  const guarded = Object.entries(stack.clusters).flatMap(([name, cluster]) => {
    if (cluster.kind !== "k0s" || !cluster.protect) return [];
    const members = membersOf(stack, [...cluster.controllers, ...cluster.workers]);
    return { protectedClusters: [name], protectedMachines: members.map((member) => member.name) };
  });
  const machines = virtualMachines(stack).filter((machine) => machine.host === host);
  return mergeDeclarations([...guarded, ...machines.map((machine) => declarationOf(machine.name, machine))]);
}
