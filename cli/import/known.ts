/** What a stack has already, as far as an import must know. */
import type { Taken } from "../../core/import/entries";
import type { FoundVm, Wiring } from "../../core/import/found";
import { matchKind } from "../../core/names";
import { isRecord, own, required } from "../../core/objects";
import { describeOwner } from "../../core/owner-mark";
import { withSharedFiles } from "../../stack/extends";
import { type Stack, type StackSource, virtualMachines } from "../../stack/model";
import { portGroupOf, switchOf } from "../../stack/resolve/esxi";
import { kvmWiringOf } from "../../stack/resolve/networks";
import type { HostSpec } from "../../stack/schema/hosts";

export function takenIn(stack: Stack, source: StackSource): Taken {
  // An entry that is `false` removes one of a shared file, and so is in the stack's own file alone.
  const written = (section: string): string[] => Object.keys(mapAt(source.config, `keelson:${section}`));
  const formerNames = Object.values(stack.machines).flatMap(({ renamedFrom }) => renamedFrom ?? []);
  return {
    machines: [...stack.declared.machines, ...written("machines"), ...formerNames],
    networks: [...stack.declared.networks, ...written("networks")],
    macs: virtualMachines(stack).flatMap(({ nics }) => nics.map(({ mac }) => mac)),
    wiringsOn: (host) => wiringsOn(stack, host),
  };
}

function wiringsOn(stack: Stack, host: string): [string, Wiring][] {
  const inUse = virtualMachines(stack).flatMap((vm) => (vm.host === host ? vm.nics.map(({ network }) => network) : []));
  return Object.entries(stack.networks).map(([name, network]) => [
    name,
    matchKind<HostSpec, Wiring>(required(stack.hosts, host), {
      kvm: () => (network.mode === "existing" ? kvmWiringOf(network, host) : {}),
      esxi: () =>
        switchOf(stack, name, network) === undefined || inUse.includes(name)
          ? { portGroup: portGroupOf(stack, name, network, host) }
          : {},
    }),
  ]);
}

/** The machine of this stack that a VM is, or is about to become. */
export function machineOf(stack: Stack, host: string, { vmName, mark }: FoundVm): string | undefined {
  const adopter = virtualMachines(stack).find((machine) => machine.host === host && machine.adopt === vmName);
  const isOurs = mark?.project === stack.project && mark.stack === stack.stack;
  return adopter?.name ?? (isOurs && own(stack.machines, mark.name) ? mark.name : undefined);
}

export function reasonToSkip(stack: Stack, host: string, vm: FoundVm): string | undefined {
  const machine = machineOf(stack, host, vm);
  if (machine) return `it is this stack's machine ${machine}`;
  if (vm.mark) return `it ${describeOwner(vm.mark)}`;
  const [image] = Object.entries(stack.images).find(([, spec]) => spec.vm === vm.vmName) ?? [];
  return image && own(stack.hosts, host)?.kind === "esxi" ? `it is the base of the image ${image}` : vm.obstacle;
}

/** The entries of `keelson:machines` that name no network, since the stack has only one. */
export function entriesOnTheOnlyNetwork(stack: Stack, source: StackSource): string[] {
  const entries = mapAt(withSharedFiles(source).config, "keelson:machines");
  const groups = virtualMachines(stack).flatMap(({ name, group }) => {
    const entry = mapAt(entries, group);
    return (entry.networks ?? mapAt(mapAt(entry, "instances"), name).networks) ? [] : group;
  });
  return [...new Set(groups)];
}

function mapAt(map: Readonly<Record<string, unknown>>, key: string): Readonly<Record<string, unknown>> {
  const value = own(map, key);
  return isRecord(value) ? value : {};
}
