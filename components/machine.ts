import type { HostConnection, Login } from "../core/connection";
import { declarationOf } from "../core/erasing";
import { UserError } from "../core/errors";
import { guestEndpoint, guestLogin, sshCommand } from "../core/guest-login";
import { MACHINE_DEFAULTS } from "../core/machine-defaults";
import type * as types from "../core/resources/machine";
import type { Endpoint, Machine, RebuildTurn } from "./contracts";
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
  /** Further inputs of every resource on the host. */
  readonly sharedInputs?: object;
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
  readonly ssh: pulumi.Output<string>;
  readonly incarnation: pulumi.Output<string>;
  readonly staged: pulumi.Output<types.StagedChange> | undefined;
  readonly rebuild: Machine["rebuild"];
  private turn: RebuildTurn | undefined;
  private readonly primary: NicInputs<Attachment>;
  private readonly makeLogin: () => pulumi.Output<Login>;
  private madeLogin: pulumi.Output<Login> | undefined;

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
    const { generation = MACHINE_DEFAULTS.generation } = args;
    if (args.rebuildInTurn && generation > MACHINE_DEFAULTS.generation) {
      this.rebuild = { generation, giveTurn: (turn): void => void (this.turn = turn) };
    }

    const dependsOn = withDeclaration(name, args, host, options);
    const childOptions = { parent: this, provider: host.provider, dependsOn, protect: args.protect };
    const vm = this.declareVm(args, parts, this.declareDisks(args, parts, childOptions), childOptions);
    this.address = vm.address;
    this.addresses = vm.addresses;
    this.incarnation = vm.incarnation;
    this.staged = args.stageRestarts ? vm.staged : undefined;
    this.makeLogin = (): pulumi.Output<Login> => pulumi.secret(this.loginTo(vm, args, host));
    this.ssh = this.commandFor(args, host);
    this.ready = [vm, ...this.declareSteps(args, host, vm)];
    this.registerOutputs();
  }

  /** Made on first use, since each `Output` takes kilobytes and most machines of a large stack need none. */
  get login(): pulumi.Output<Login> {
    return (this.madeLogin ??= this.makeLogin());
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
          {
            type: tokens.disk,
            name: `${this.name}.${name}`,
            inputs: { ...inputs, ...host.sharedInputs },
            outputs: ["path", "device"],
          },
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
    // A cluster is declared after its machines, so its word is read once the program has come that far.
    const turn = this.rebuild && Promise.resolve().then(() => this.turn);
    const after = turn && { dependsOn: pulumi.output(turn.then((given) => given?.after ?? [])) };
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
      turn:
        turn &&
        resolved<types.MachineInputs["turn"]>(turn.then((given) => given?.inputs as types.MachineInputs["turn"])),
    };
    const outputs = ["address", "addresses", "incarnation", "hostKey", "adopted", "staged"] as const;
    return declareResource<types.MachineInputs, types.MachineOutputs>(
      {
        type: tokens.machine,
        name: this.name,
        inputs: { ...(args.transform?.(inputs) ?? inputs), ...host.sharedInputs },
        outputs,
      },
      {
        ...options,
        ...(after && { dependsOn: pulumi.mergeOptions(options, after).dependsOn }),
        ...(args.userData !== undefined && { additionalSecretOutputs: ["userData"] }),
      },
    );
  }

  private declareSteps(
    { run = [] }: MachineArgs,
    { deployment }: Hypervisor<Placement>,
    after: VmResource,
  ): readonly pulumi.Resource[] {
    if (run.length === 0) return [];
    const { name, login, incarnation } = this;
    return declareRunSteps(run, { name, deployment, login, incarnation, after, parent: this });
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
    return pulumi
      .all([this.address, access.user, routeTo(host)])
      .apply(([address, user, route]) =>
        sshCommand(guestLogin(this.primary, address, route, { user, hostKey: "", privateKey: undefined })),
      );
  }
}

/** A replacement deletes while the program still runs, so what has anything to keep waits until the gate knows it. */
function withDeclaration(
  name: string,
  args: MachineArgs,
  { provider, deployment }: Hypervisor<unknown>,
  { dependsOn }: pulumi.ComponentResourceOptions,
): pulumi.ResourceOptions["dependsOn"] {
  if (!args.protect && Object.keys(args.dataDisks ?? {}).length === 0) return dependsOn;
  return pulumi.mergeOptions(
    { dependsOn },
    { dependsOn: deployment.declarations.add(provider, declarationOf(name, args)) },
  ).dependsOn;
}

const routes = new WeakMap<object, pulumi.Output<HostConnection>>();

/** How to reach a host as a jump host: its name, and none of its credentials. */
function routeTo(host: Hypervisor<unknown>): pulumi.Output<HostConnection> {
  const route =
    routes.get(host) ??
    pulumi.unsecret(
      host.connection.apply(({ uri, ssh }) => ({ uri, ssh: { host: ssh?.host, port: ssh?.port, user: ssh?.user } })),
    );
  routes.set(host, route);
  return route;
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
