import { rebuildLine } from "../../core/k0s/rebuild-order";
import type { K0sRole } from "../../core/resources/k0s";
import * as pulumi from "../sdk";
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

  for (const member of members.filter(({ machine }) => machine.rebuild)) {
    const before = shared.identity.rebuilt.apply((rebuilt = []) => {
      const line = rebuildLine(rebuilt, names(controllers), names(workers));
      const place = line.indexOf(member.machine.name);
      const steady = names(controllers).filter((name) => !line.slice(place).includes(name));
      return place < 0 ? undefined : { earlier: line.slice(0, place), steady };
    });
    const named = (list: readonly string[] = []): K0sMemberArgs[] =>
      members.filter(({ machine }) => list.includes(machine.name));

    member.machine.rebuild?.giveTurn({
      after: before.apply((known) =>
        named(known && [...known.earlier, ...known.steady]).flatMap(({ machine }) => machine.ready),
      ),
      inputs: before.apply((known) =>
        pulumi.output(
          known && {
            role: roleOf(member),
            nodeName: member.nodeName,
            cluster: { ...shared.cluster, controllers: named(known.steady).map((each) => factsOf(each, "controller")) },
            earlier: named(known.earlier).map((each) => ownInputsOf(shared, each, roleOf(each))),
          },
        ),
      ),
    });
  }
}
