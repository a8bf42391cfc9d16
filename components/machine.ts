import type { HostConnection, Login } from "../core/connection";
import { UserError } from "../core/errors";
import { guestEndpoint, guestLogin, sshCommand } from "../core/guest-login";
import { MACHINE_DEFAULTS } from "../core/machine-defaults";
import type * as types from "../core/resources/machine";
import type { Endpoint, Machine } from "./contracts";
import type { Deployment } from "./deployment";
import type { MachineArgs } from "./machine-args";
import { declareResource, type DeepInput, type InputsOf, type OutputsOf, resolved } from "./resource";
import { declareRunSteps } from "./run-steps";
import * as pulumi from "./sdk";

/** What a machine needs from the component of its host. */
export interface Hypervisor<Placement> {
  readonly name: string;
  readonly deployment: Deployment;
  readonly provider: pulumi.ProviderResource;
  readonly connection: pulumi.Output<HostConnection>;
  readonly placement: pulumi.Output<Placement>;
}

/** A NIC whose route is plain, because it decides how the machine is reached. */
export type NicInputs<Attachment> = InputsOf<types.Nic<Attachment>> &
  Pick<types.Nic<Attachment>, "network" | "behindHost" | "ports">;

/** What differs between hypervisors. */
export interface MachineParts<Placement, Attachment> {
  readonly types: { readonly component: string; readonly machine: string; readonly disk: string };
  readonly host: Hypervisor<Placement>;
  readonly image: DeepInput<types.BaseImage>;
  readonly nics: readonly NicInputs<Attachment>[];
}

type VmResource = pulumi.CustomResource & OutputsOf<types.MachineOutputs>;

/** A virtual machine with its data disks and run steps, on any hypervisor. */
export abstract class VirtualMachine<Placement, Attachment> extends pulumi.ComponentResource implements Machine {
  readonly host: string;
  readonly memoryMiB: number;
  readonly provider: pulumi.ProviderResource;
  readonly ready: readonly pulumi.Resource[];
  readonly address: pulumi.Output<string>;
  readonly addresses: pulumi.Output<readonly string[]>;
  readonly login: pulumi.Output<Login>;
  readonly ssh: pulumi.Output<string>;
  readonly incarnation: pulumi.Output<string>;
  readonly staged: pulumi.Output<types.StagedChange> | undefined;
  private readonly primary: NicInputs<Attachment>;

  protected constructor(
    readonly name: string,
    args: MachineArgs,
    parts: MachineParts<Placement, Attachment>,
    options: pulumi.ComponentResourceOptions = {},
  ) {
    const aliases = args.renamedFrom ? [{ name: args.renamedFrom }] : [];
    super(parts.types.component, name, {}, pulumi.mergeOptions(options, { aliases }));
    const [primary] = parts.nics;
    if (!primary) throw new UserError(`${name}: a machine needs at least one network.`);
    const { host } = parts;
    this.primary = primary;
    this.host = host.name;
    this.provider = host.provider;
    this.memoryMiB = args.memoryMiB ?? MACHINE_DEFAULTS.memoryMiB;

    const childOptions = { parent: this, provider: host.provider, dependsOn: options.dependsOn, protect: args.protect };
    const vm = this.declareVm(args, parts, this.declareDisks(args, parts, childOptions), childOptions);
    this.address = vm.address;
    this.addresses = vm.addresses;
    this.incarnation = vm.incarnation;
    this.staged = args.stageRestarts ? vm.staged : undefined;
    this.login = pulumi.secret(this.loginTo(vm, args, host));
    this.ssh = this.commandFor(args, host);

    const target = { name, deployment: host.deployment, login: this.login, incarnation: vm.incarnation };
    this.ready = [vm, ...declareRunSteps(args.run ?? [], { ...target, after: vm, parent: this })];
    this.registerOutputs();
  }

  endpoint(port: number): pulumi.Output<Endpoint> {
    return this.address.apply((address) => guestEndpoint(this.primary, address, port));
  }

  private declareDisks(
    { dataDisks = {} }: MachineArgs,
    { types: tokens, host }: MachineParts<Placement, Attachment>,
    options: ChildOptions,
  ): InputsOf<types.AttachedDisk>[] {
    const { deployment, placement } = host;
    return Object.entries(dataDisks)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { sizeMiB, mount, filesystem = "ext4", retain = true, adopt }]) => {
        const { deploymentId } = deployment;
        const inputs = { deploymentId, host: host.name, placement, machine: this.name, name, sizeMiB, retain, adopt };
        const { path, device } = declareResource<types.DiskInputs<Placement>, types.DiskOutputs>(
          { type: tokens.disk, name: `${this.name}.${name}`, inputs, outputs: ["path", "device"] },
          options,
        );
        return { name, path, device, sizeMiB, mount, filesystem };
      });
  }

  private declareVm(
    args: MachineArgs,
    { types: tokens, host, image, nics }: MachineParts<Placement, Attachment>,
    dataDisks: InputsOf<types.AttachedDisk>[],
    options: ChildOptions,
  ): VmResource {
    const inputs: InputsOf<types.MachineInputs> = {
      ...withDefaults(args),
      ...args.access,
      deploymentId: host.deployment.deploymentId,
      deployKey: host.deployment.deployKey,
      name: this.name,
      host: host.name,
      placement: host.placement,
      image,
      nics,
      dataDisks,
      passwordHash: args.access.passwordHash && pulumi.secret(args.access.passwordHash),
      userData: args.userData,
      adopt: args.adopt,
    };
    const outputs = ["address", "addresses", "incarnation", "hostKey", "adopted", "staged"] as const;
    return declareResource<types.MachineInputs, types.MachineOutputs>(
      { type: tokens.machine, name: this.name, inputs: args.transform?.(inputs) ?? inputs, outputs },
      options,
    );
  }

  private loginTo(vm: VmResource, { access }: MachineArgs, host: Hypervisor<Placement>): pulumi.Output<Login> {
    const guest = resolved<{ user: string; hostKey: string; privateKey: string }>({
      user: access.user,
      hostKey: vm.hostKey,
      privateKey: host.deployment.deployKey.privateKey,
    });
    return pulumi
      .all([vm.address, vm.adopted, guest, host.connection])
      .apply(([address, adopted, { privateKey, ...rest }, connection]) =>
        guestLogin(this.primary, address, connection, { ...rest, privateKey: adopted ? undefined : privateKey }),
      );
  }

  private commandFor({ access }: MachineArgs, host: Hypervisor<Placement>): pulumi.Output<string> {
    // The command holds the jump host's name, and none of its credentials.
    const route = pulumi.unsecret(
      host.connection.apply(({ ssh }) => ({ host: ssh?.host, port: ssh?.port, user: ssh?.user })),
    );
    const uri = pulumi.unsecret(host.connection.apply((connection) => connection.uri));
    return pulumi
      .all([this.address, resolved<string>(access.user), uri, route])
      .apply(([address, user, uri, ssh]) =>
        sshCommand(guestLogin(this.primary, address, { uri, ssh }, { user, hostKey: "", privateKey: undefined })),
      );
  }
}

type ChildOptions = pulumi.CustomResourceOptions & { readonly provider: pulumi.ProviderResource };
type Defaulted = keyof typeof MACHINE_DEFAULTS | "stageRestarts" | "protect";

function withDefaults(args: MachineArgs): Pick<types.MachineInputs, Defaulted> {
  const defaults = {
    ...MACHINE_DEFAULTS,
    firmware: args.arch === "arm64" ? "uefi" : MACHINE_DEFAULTS.firmware,
    stageRestarts: false,
    protect: false,
  };
  const entries = Object.entries(defaults).map(([key, fallback]) => [key, args[key as Defaulted] ?? fallback]);
  return Object.fromEntries(entries) as Pick<types.MachineInputs, Defaulted>;
}
