import { UserError } from "../../core/errors";
import { isHost } from "../../core/moving";
import type { HypervisorKind } from "../../core/names";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import type { Change } from "../plugin/resource";

type MachineChange = Change<MachineInputs, MachineOutputs>;

/** Whether a new host takes the machine along with its disks. Throws if it is meant to, and cannot. */
export function isMove({ olds, news, changed }: MachineChange, kind: HypervisorKind, { config }: Context): boolean {
  if (!changed.has("host") || news.host === undefined) return false;
  const rebuilds = (news.generation ?? olds.generation) > olds.generation;
  const returns = isHost(olds.move?.origin.host, config);
  if (news.movedFrom === undefined) return returns && !rebuilds;
  const refuse = (reason: string): UserError => new UserError(`${news.name ?? olds.name}: ${reason}`);
  if (!isHost(olds.host, { ...news.formerHost?.connection, name: news.movedFrom })) {
    throw refuse(`it is on ${olds.host}, not on ${news.movedFrom}. To move it, set movedFrom: ${olds.host}.`);
  }
  if (rebuilds) {
    throw refuse(
      "a move keeps the root disk, and a higher generation erases it. Do one at a time, or remove movedFrom.",
    );
  }
  if (kind === "kvm" || returns) return true;
  throw refuse("no machine can move to ESXi. Undo the change; or remove movedFrom, for a blank machine.");
}

/** `movedFrom` may leave the stack once it has done its work. Its host's login matters only until then. */
export function spentInputs({ olds, news }: MachineChange): (keyof MachineInputs)[] {
  if (news.movedFrom === undefined) return ["movedFrom", "formerHost"];
  return olds.move ? [] : ["formerHost"];
}
