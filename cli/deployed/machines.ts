import type { HostConnection, Login } from "../../core/connection";
import { UserError } from "../../core/errors";
import { guestLogin } from "../../core/guest-login";
import { maintenanceRefusal } from "../../core/maintenance";
import type { HypervisorKind } from "../../core/names";
import { keyWhere } from "../../core/objects";
import { ESXI_VM } from "../../core/resources/esxi";
import { EXISTING_MACHINE } from "../../core/resources/existing";
import { KVM_DOMAIN } from "../../core/resources/kvm";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { nameOf, type StackState } from "../engine/state";
import { hasShutDown } from "./maintenance";

const TYPES: Record<DeployedMachine["kind"], string> = { kvm: KVM_DOMAIN, esxi: ESXI_VM, ssh: EXISTING_MACHINE };

/** A machine as the last `up` left it. One whose creation failed is there too, with what was known of it. */
export interface DeployedMachine {
  readonly name: string;
  readonly kind: HypervisorKind | "ssh";
  /** Its hypervisor, or for `ssh` the machine itself. It has `maintenance` once this machine is shut down for that. */
  readonly connection: HostConnection;
  /** Its host is in maintenance, and the run that should have shut it down did not get that far. */
  readonly awaitsShutdown?: boolean;
  /** Empty while unknown. */
  readonly address: string;
  readonly vm?: DeployedVm;
}

export type DeployedVm = MachineInputs & Pick<MachineOutputs, "vmName" | "uuid" | "hostname"> & Partial<MachineOutputs>;

/** The machines in a state that was read with its secrets, by name. */
export function deployedMachines(state: StackState): DeployedMachine[] {
  const connectionOf = storedConnections(state);
  const machines = state.resources.flatMap((resource) => {
    const kind = keyWhere(TYPES, (type) => type === resource.type);
    if (!kind) return [];
    const known = { ...resource.inputs, ...resource.outputs };
    const connection = connectionOf(resource.provider);
    const awaitsShutdown = connection.maintenance && !hasShutDown(state, resource);
    return {
      kind,
      name: nameOf(resource),
      connection: awaitsShutdown ? { ...connection, maintenance: undefined } : connection,
      awaitsShutdown,
      address: typeof known.address === "string" ? known.address : "",
      vm: kind === "ssh" ? undefined : (known as unknown as DeployedVm),
    };
  });
  return machines.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** The login that the plugin itself uses: the deploy key, the pinned host key, and the jump through the host. */
export function loginOf({ name, connection, address, vm }: DeployedMachine): Login {
  if (!vm) return connection.ssh as Login;
  if (connection.maintenance) throw new UserError(maintenanceRefusal(connection.name, `${name} is off`));
  const [primary] = vm.nics;
  if (!primary || !(address || primary.ports)) {
    throw new UserError(`The address of ${name} is not known yet. Once it runs: keelson pulumi refresh`);
  }
  const privateKey = vm.adopted ? undefined : vm.deployKey.privateKey;
  return guestLogin(primary, address, connection, { user: vm.user, hostKey: vm.hostKey ?? "", privateKey });
}

/** Looks up the configuration of a provider, by the reference that its resources hold. */
export function storedConnections({ resources }: StackState): (reference: string | undefined) => HostConnection {
  const inputs = new Map(resources.map(({ urn, id, inputs }) => [`${urn}::${id}`, inputs]));
  return (reference = "") => {
    const { label, uri, ssh, lost, maintenance, serverId } = inputs.get(reference) ?? {};
    return { name: label, uri, ssh, lost, maintenance, serverId } as HostConnection;
  };
}
