import type { HostLayout } from "../core/layout";
import type { HypervisorKind } from "../core/names";
import { ESXI_DISK, ESXI_VM } from "../core/resources/esxi";
import { KVM_DATA_DISK, KVM_DOMAIN } from "../core/resources/kvm";
import type { MachineInputs } from "../core/resources/machine";
import { kindOf } from "./hypervisor";
import type { MachineArgs } from "./machine-args";
import type { InputsOf } from "./resource";
import * as pulumi from "./sdk";

type Part = "component" | "machine" | "disk";

export const MACHINE_TYPES: Readonly<Record<HypervisorKind, Readonly<Record<Part, string>>>> = {
  kvm: { component: "keelson:kvm:KvmMachine", machine: KVM_DOMAIN, disk: KVM_DATA_DISK },
  esxi: { component: "keelson:esxi:EsxiMachine", machine: ESXI_VM, disk: ESXI_DISK },
};

/** A machine that comes from another kind of host had other types there. With these, the engine updates it. */
export function formerTypeOf(
  part: Part,
  kind: HypervisorKind,
  { movedFrom, renamedFrom }: Pick<MachineArgs, "movedFrom" | "renamedFrom">,
): Pick<pulumi.ResourceOptions, "aliases"> {
  const former = movedFrom ? kindOf(movedFrom) : kind;
  if (former === kind) return {};
  const type = MACHINE_TYPES[former][part];
  // The component's children follow its name by themselves.
  return { aliases: [{ type }, ...(renamedFrom && part === "component" ? [{ type, name: renamedFrom }] : [])] };
}

export function moveInputsOf({
  movedFrom: host,
}: MachineArgs): InputsOf<Pick<MachineInputs, "movedFrom" | "formerHost">> {
  if (!host) return {};
  const { lost, maintenance, renamedFrom } = host.layout as HostLayout;
  const connection = host.connection.apply((known) => ({ ...known, lost, maintenance, renamedFrom }));
  const formerHost = { kind: kindOf(host), connection, placement: lost ? undefined : host.placement };
  return { movedFrom: host.name, formerHost: pulumi.secret(formerHost) };
}
