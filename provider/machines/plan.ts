import { addressOf } from "../../core/addresses";
import { USER_MODE_ADDRESS } from "../../core/machine-defaults";
import { type HypervisorKind, machineUuid, nameOnHost, stableMac, type StackName } from "../../core/names";
import { own } from "../../core/objects";
import type { OwnerMark } from "../../core/owner-mark";
import type { MachineIdentity, MachineInputs, Nic } from "../../core/resources/machine";
import type { VmPlan } from "./driver";

/** The inputs that a plan is made of. */
export const PLAN_KEYS = [
  "placement",
  "cpus",
  "memoryMiB",
  "diskMiB",
  "firmware",
  "arch",
  "nics",
  "dataDisks",
  "autostart",
  "power",
] as const;

/** A machine's names and MACs: those that it has, and derived ones for what is new. */
export function identityOf(
  kind: HypervisorKind,
  owner: StackName,
  { deploymentId, name, nics, adopt }: Pick<MachineInputs, "deploymentId" | "name" | "nics" | "adopt">,
  known?: MachineIdentity,
): MachineIdentity {
  const hostname = known?.hostname ?? name;
  const macOf = ({ network, mac }: Nic<unknown>): string =>
    mac ?? own(known?.macs ?? {}, network) ?? stableMac(kind, owner, hostname, network);
  return {
    vmName: known?.vmName ?? adopt ?? nameOnHost(owner, name),
    uuid: known?.uuid ?? machineUuid(deploymentId, name),
    hostname,
    macs: Object.fromEntries(nics.map((nic) => [nic.network, macOf(nic)])),
  };
}

export function planOf<Placement, Attachment>(
  inputs: MachineInputs<Placement, Attachment>,
  { vmName, uuid, hostname, macs }: MachineIdentity,
  mark: OwnerMark,
): VmPlan<Placement, Attachment> {
  const { placement, cpus, memoryMiB, diskMiB, firmware, arch, dataDisks, autostart, power } = inputs;
  const nics = inputs.nics.map((nic) => ({ ...nic, mac: macs[nic.network] ?? "" }));
  const hardware = { cpus, memoryMiB, diskMiB, firmware, arch, nics, dataDisks };
  return { vmName, uuid, hostname, mark, placement, autostart, power, ...hardware };
}

/** A NIC's address where no one has to be asked for it. */
export function fixedAddress({ address, ports }: Nic<unknown>): string | undefined {
  return address ? addressOf(address) : ports ? USER_MODE_ADDRESS : undefined;
}

/** The plan of a machine in the state. */
export function storedPlan<Placement, Attachment>(
  owner: StackName,
  olds: MachineInputs<Placement, Attachment> & MachineIdentity & { readonly nonce: string },
): VmPlan<Placement, Attachment> {
  const { project, stack } = owner;
  const { name, deploymentId: deployment, nonce, generation } = olds;
  return planOf(olds, olds, { project, stack, name, deployment, nonce, generation });
}
