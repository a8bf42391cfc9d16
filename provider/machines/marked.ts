import { UserError } from "../../core/errors";
import { machineUuid } from "../../core/names";
import type { DiskInputs } from "../../core/resources/machine";
import type { MarkedVm } from "./driver";

/** The name that the machine first had. A copy of our VM, which carries our mark too, has none. */
export function hostnameOf({ mark, uuid, firstNames }: MarkedVm): string | undefined {
  if (mark.foreign) return mark.foreign.uuid === uuid ? mark.foreign.hostname : undefined;
  if (mark.adopted) return mark.name;
  return [mark.name, ...firstNames].find((name) => machineUuid(mark.deployment, name) === uuid);
}

/** The VM of one machine. */
export function originalOf(all: readonly MarkedVm[], deployment: string, name: string): MarkedVm | undefined {
  const found = all.filter((vm) => vm.mark.deployment === deployment && vm.mark.name === name && hostnameOf(vm));
  if (found.every(({ uuid }) => uuid === found[0]?.uuid)) return found[0];
  const names = found.map(({ vmName }) => vmName).join(" and ");
  throw new UserError(`${names} both have the mark of ${name}. Take it off the copy.`);
}

export function firstHostname(all: readonly MarkedVm[], { deploymentId, machine }: DiskInputs): string | undefined {
  const vm = originalOf(all, deploymentId, machine);
  return vm && hostnameOf(vm);
}
