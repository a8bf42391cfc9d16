import { addressOf } from "../../core/addresses";
import { USER_MODE_ADDRESS } from "../../core/guest-login";
import { vlanOf } from "../../core/libvirt/nics";
import { FIELD_ROWS } from "../../core/machine-fields";
import { digestOf, type HypervisorKind, machineUuid, nameOnHost, stableMac, type StackName } from "../../core/names";
import { isRecord, own, stableJson } from "../../core/objects";
import type { OwnerMark } from "../../core/owner-mark";
import type { MachineIdentity, MachineInputs, MachineOutputs, Nic } from "../../core/resources/machine";
import type { FarEnd } from "../../core/resources/move";
import type { StagedChange } from "../../core/resources/staged";
import type { SeenVm, VmPlan } from "./driver";

/** The inputs that a plan is made of. */
export const PLAN_KEYS: readonly (keyof MachineInputs)[] = [
  "placement",
  "nics",
  "dataDisks",
  "parked",
  ...FIELD_ROWS.flatMap(([name, { inPlan }]) => (inPlan ? name : [])),
];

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

/** For a machine that the state does not know: one that came from ESXi has kept the MACs that it was given there. */
export function withMovedMacs(
  identity: MachineIdentity,
  owner: StackName,
  inputs: MachineInputs,
  seen: SeenVm,
): MachineIdentity {
  const kept = inputs.nics.flatMap(({ network, mac }) => {
    const former = stableMac("esxi", owner, identity.hostname, network);
    return mac === undefined && seen.macs.includes(former) ? [[network, former] as const] : [];
  });
  return { ...identity, macs: { ...identity.macs, ...Object.fromEntries(kept) } };
}

export function planOf<Placement, Attachment>(
  inputs: MachineInputs<Placement, Attachment>,
  { vmName, uuid, hostname, macs }: MachineIdentity,
  mark: OwnerMark,
  retired?: readonly string[],
): VmPlan<Placement, Attachment> {
  const planned = Object.fromEntries(PLAN_KEYS.map((key) => [key, inputs[key]])) as unknown as typeof inputs;
  const nics = inputs.nics.map((nic) => ({ ...nic, mac: macs[nic.network] ?? "" }));
  return { ...planned, vmName, uuid, hostname, mark, nics, retired };
}

/** The MACs, VLAN tags and data disks that Keelson gave the machine, and that its new inputs no longer have. */
export function retiredBy(
  olds: MachineInputs & MachineOutputs,
  inputs: MachineInputs,
  { macs }: MachineIdentity,
): string[] {
  const paths = ({ dataDisks }: MachineInputs): string[] => dataDisks.map(({ path }) => path);
  const tags = ({ nics }: MachineInputs, held: MachineIdentity["macs"]): string[] =>
    nics
      .filter(({ attachment }) => isRecord(attachment) && attachment.vlan)
      .map(({ network }) => vlanOf(own(held, network) ?? ""));
  const wanted = [...Object.values(macs), ...paths(inputs), ...tags(inputs, macs)];
  const given = new Set([
    ...(olds.retired ?? []),
    ...Object.values(olds.macs),
    ...paths(olds),
    ...tags(olds, olds.macs),
  ]);
  return [...given].filter((device) => !wanted.includes(device));
}

export function incarnationOf({ uuid, mark }: VmPlan): string {
  return digestOf(uuid, mark.generation, mark.hostKey).slice(0, 16);
}

export function outputsOfMark(plan: VmPlan): Pick<MachineOutputs, "nonce" | "incarnation" | "hostKey" | "adopted"> {
  const { nonce, hostKey = "", adopted } = plan.mark;
  return { nonce, incarnation: incarnationOf(plan), hostKey, adopted: adopted === true };
}

/** The revision tells the cluster to look again, even when the plan is the same and only the VM had drifted. */
export function stagedChange(kind: HypervisorKind, plan: VmPlan, revision = "", from?: FarEnd): StagedChange {
  return { kind, plan: stableJson({ ...plan, revision }), ...(from && { from }) };
}

/** A NIC's address where no one has to be asked for it. */
export function fixedAddress({ address, ports }: Nic<unknown>): string | undefined {
  return address ? addressOf(address) : ports ? USER_MODE_ADDRESS : undefined;
}

/** The addresses after the first, of NICs that have several. They follow those of all NICs in a machine's `addresses`. */
export function furtherAddresses(nics: readonly Nic<unknown>[]): string[] {
  return nics.flatMap(({ moreAddresses = [] }) => moreAddresses.map(addressOf));
}

/** A machine's `addresses`, with nothing in the place of each that has to be asked for. */
export function fixedAddresses(nics: readonly Nic<unknown>[]): (string | undefined)[] {
  return [...nics.map(fixedAddress), ...furtherAddresses(nics)];
}

/** The plan of a machine in the state. */
export function storedPlan<Placement, Attachment>(
  owner: StackName,
  olds: MachineInputs<Placement, Attachment> & MachineIdentity & Pick<MachineOutputs, "nonce" | "retired">,
): VmPlan<Placement, Attachment> {
  const { project, stack } = owner;
  const { name, deploymentId: deployment, nonce, generation } = olds;
  return planOf(olds, olds, { project, stack, name, deployment, nonce, generation }, olds.retired);
}
