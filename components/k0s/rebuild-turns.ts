import { rebuildLine } from "../../core/k0s/rebuild-order";
import { type K0sRole, NO_TURN } from "../../core/resources/k0s";
import type { MachineInputs } from "../../core/resources/machine";
import type { RebuildTurn } from "../contracts";
import { resolved } from "../resource";
import type { Resource } from "../sdk";
import type { K0sMemberArgs } from "./args";
import { factsOf, ownInputsOf, type Shared } from "./members";

/** The generation of each member that waits its turn for a rebuild, or nothing if none does. */
export function generationsOf(members: readonly K0sMemberArgs[]): Record<string, number> | undefined {
  const entries = members.flatMap(({ machine }) =>
    machine.rebuild ? [[machine.name, machine.rebuild.generation]] : [],
  );
  return entries.length > 0 ? (Object.fromEntries(entries) as Record<string, number>) : undefined;
}

/** Chains the machines whose generation has risen, so that each is rebuilt only once those before it are up again. */
export function giveRebuildTurns(
  shared: Shared,
  controllers: readonly K0sMemberArgs[],
  workers: readonly K0sMemberArgs[],
): void {
  const members = [...controllers, ...workers];
  const names = (list: readonly K0sMemberArgs[]): string[] => list.map(({ machine }) => machine.name);
  const roleOf = (member: K0sMemberArgs): K0sRole => (controllers.includes(member) ? "controller" : "worker");

  const named = (list: readonly string[]): K0sMemberArgs[] =>
    members.filter(({ machine }) => list.includes(machine.name));

  const turnOf = (member: K0sMemberArgs, rebuilt: readonly string[]): RebuildTurn & { after: Resource[] } => {
    const line = rebuildLine(rebuilt, names(controllers), names(workers));
    const place = line.indexOf(member.machine.name);
    if (place < 0) return { after: [], inputs: rebuilt.includes(member.machine.name) ? NO_TURN : undefined };
    const earlier = named(line.slice(0, place));
    const steady = controllers.filter(({ machine }) => !line.slice(place).includes(machine.name));
    return {
      after: [...earlier, ...steady].flatMap(({ machine }) => machine.ready),
      inputs: {
        role: roleOf(member),
        nodeName: member.nodeName,
        cluster: { ...shared.cluster, controllers: steady.map((each) => factsOf(each, "controller")) },
        earlier: earlier.map((each) => ownInputsOf(shared, each, roleOf(each))),
        followed: place < line.length - 1,
      },
    };
  };

  const { rebuilt } = shared.identity;
  for (const member of members) {
    // Apart, so that the order stays known in a preview in which the other machines' logins are not.
    member.machine.rebuild?.giveTurn({
      after: rebuilt.apply((known = []) => turnOf(member, known).after),
      inputs: rebuilt.apply((known = []) => resolved<MachineInputs["turn"]>(turnOf(member, known).inputs)),
    });
  }
}
