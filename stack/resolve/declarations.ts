import { type Declaration, declarationOf, mergeDeclarations } from "../../core/erasing";
import { membersOf, type Stack, virtualMachines } from "../model";

/** What the components tell each erasing gate, worked out without running them. */
export function declaredBy(stack: Stack): Declaration {
  const guarded = Object.entries(stack.clusters).flatMap(([name, cluster]) => {
    if (cluster.kind !== "k0s" || !cluster.protect) return [];
    const members = membersOf(stack, [...cluster.controllers, ...cluster.workers]);
    return { protectedClusters: [name], protectedMachines: members.map((member) => member.name) };
  });
  const machines = virtualMachines(stack);
  return mergeDeclarations([...guarded, ...machines.map((machine) => declarationOf(machine.name, machine))]);
}
