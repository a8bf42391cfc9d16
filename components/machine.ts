import type { Login } from "../core/connection";
import { declarationOf } from "../core/erasing";
import { UserError } from "../core/errors";
import { guestEndpoint } from "../core/guest-login";
import type { VmLayout } from "../core/layout";
import { MACHINE_FIELDS, type MachineSettings, withDefaults } from "../core/machine-fields";
import { OFF_FOR_MAINTENANCE } from "../core/maintenance";
import { poolOfDisk } from "../core/pools";
import type * as types from "../core/resources/machine";
import type { StagedChange } from "../core/resources/staged";
import { checkMachineValues } from "../core/rules/values";
import type { Endpoint, Machine, Membership } from "./contracts";
import type { Deployment } from "./deployment";
import type { MachineArgs } from "./machine-args";
import { type GuestPlace, loginTo, sshCommandFor } from "./machine-login";
import { formerTypeOf, MACHINE_TYPES, moveInputsOf } from "./machine-move";
import { type MachineParts, type NicInputs, nicInputsOf, vmLayoutOf } from "./machine-parts";
import { placedIn } from "./pools";
import { declareResource, dependingOn, type InputsOf, type OutputsOf, whenKnown } from "./resource";
import { declareRunSteps } from "./run-steps";
import * as pulumi from "./sdk";

type VmResource = pulumi.CustomResource & OutputsOf<types.MachineOutputs>;
type ChildOptions = pulumi.CustomResourceOptions & { readonly provider: pulumi.ProviderResource };

/** A virtual machine with its data disks and run steps, on any hypervisor. */
export abstract class VirtualMachine<Placement, Attachment> extends pulumi.ComponentResource implements Machine {
  readonly host: string;
  readonly memoryMiB: number | undefined;
  readonly deployment: Deployment;
  readonly layout: InputsOf<VmLayout>;
  readonly provider: pulumi.ProviderResource;
  readonly ready: readonly pulumi.Resource[];
  readonly address: pulumi.Output<string>;
  readonly addresses: pulumi.Output<readonly string[]>;
  readonly ssh: pulumi.Output<string>;
  readonly incarnation: pulumi.Output<string>;
  readonly staged: pulumi.Output<StagedChange> | undefined;
  readonly rebuild: Machine["rebuild"];
  private membership: Membership | undefined | "closed";
  private readonly access: InputsOf<types.GuestAccess>;
  private readonly guest: GuestPlace;
  private madeLogin: pulumi.Output<Login> | undefined;

  protected constructor(
    readonly name: string,
    private readonly args: MachineArgs,
    private readonly parts: MachineParts<Placement, Attachment>,
    options: pulumi.ComponentResourceOptions = {},
  ) {
    const { host, kind } = parts;
    const aliased = pulumi.mergeOptions(options, formerTypeOf("component", kind, args));
    super(MACHINE_TYPES[kind].component, name, {}, host.deployment.layout.guarded(aliased, args.renamedFrom));
    const nics = nicInputsOf(name, parts);
    if (!nics[0] && args.adopt === undefined) throw new UserError(`${name}: a machine needs at least one network.`);
    const settings = settingsOf({ ...args, protect: args.protect || pulumi.isProtected(this) });
    this.host = host.name;
    this.deployment = host.deployment;
    this.provider = host.provider;
    this.access = args.access ?? host.deployment.access;
    this.memoryMiB = typeof settings.memoryMiB === "number" ? settings.memoryMiB : undefined;
    this.layout = vmLayoutOf(name, args, { ...settings, user: this.access.user }, parts, nics);
    const mayBeAwaited = this.deployment.circles.note(args, options);
    const { generation } = settings;
    if (args.rebuildInTurn !== false && generation > MACHINE_FIELDS.generation.default) {
      this.rebuild = { generation, canWaitForCluster: () => args.rebuildInTurn ?? !mayBeAwaited() };
    }

    const judged = this.deployment.layout.add("machines", this.layout, checkMachineValues);
    const own = { parent: this, provider: host.provider, dependsOn: options.dependsOn, protect: args.protect };
    const childOptions = dependingOn(own, judged, this.declareToGate(settings.protect));
    const vm = this.declareVm(settings, nics, childOptions);
    this.guest = { vm, primary: nics[0] ?? { network: "", attachment: undefined }, host, user: this.access.user };
    this.address = vm.address;
    this.addresses = vm.addresses;
    this.incarnation = vm.incarnation;
    this.staged = args.stageRestarts === false ? undefined : vm.staged;
    this.ssh = sshCommandFor(this.guest);
    this.ready = [vm, ...(args.run?.length ? declareRunSteps(args.run, this, vm) : [])];
    this.registerOutputs();
  }

  /** Made on first use, since each `Output` takes kilobytes and most machines of a large stack need none. */
  get login(): pulumi.Output<Login> {
    return (this.madeLogin ??= pulumi.secret(loginTo(this.guest)));
  }

  endpoint(port: number): pulumi.Output<Endpoint> {
    return this.address.apply((address) => guestEndpoint(this.guest.primary, address, port));
  }

  join(membership: Membership): boolean {
    if (this.membership === "closed") return false;
    this.membership = membership;
    return this.args.stageRestarts !== false;
  }

  /** A cluster is declared after its machines, so its word is read once the program has paused. */
  private async finalMembership(): Promise<Membership | undefined> {
    await this.deployment.layout.judged();
    const given = this.membership as Membership | undefined;
    this.membership = "closed";
    return given;
  }

  /** A replacement deletes while the program still runs, so what has anything to keep waits until the gate knows it. */
  private declareToGate(protect: boolean | undefined): pulumi.Input<pulumi.Resource[]> {
    const { renamedFrom, dataDisks = {} } = this.args;
    if (!protect && Object.keys(dataDisks).length === 0) return [];
    return this.deployment.declarations.add(
      this.provider,
      declarationOf(this.name, { protect, renamedFrom, dataDisks }),
    );
  }

  private declareDisks(options: ChildOptions): InputsOf<types.AttachedDisk>[] {
    const { kind, host } = this.parts;
    const movedFrom = this.args.movedFrom?.name;
    const { deployment } = host;
    return Object.entries(this.args.dataDisks ?? {})
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { sizeMiB, mount, filesystem = "ext4", retain = true, adopt, pool }]) => {
        const { deploymentId } = deployment;
        const vm = adopt?.startsWith("/") ? this.args.adopt : undefined;
        const inputs = { deploymentId, host: host.name, machine: this.name, name, sizeMiB, retain, adopt, vm };
        const { path, device } = declareResource<types.DiskInputs<Placement>, types.DiskOutputs>(
          {
            type: MACHINE_TYPES[kind].disk,
            name: `${this.name}.${name}`,
            inputs: { ...inputs, movedFrom, ...placedIn(host, poolOfDisk(this.args, { pool })), ...host.sharedInputs },
            outputs: ["path", "device"],
          },
          { ...options, ...formerTypeOf("disk", kind, this.args) },
        );
        return { name, path, device, sizeMiB, mount, filesystem };
      });
  }

  private declareVm(settings: Settings, nics: readonly NicInputs<Attachment>[], options: ChildOptions): VmResource {
    const { name, args, access, deployment } = this;
    const { kind, host, image } = this.parts;
    const cluster = this.finalMembership();
    const turn = this.rebuild && cluster.then((membership) => membership?.turn);
    // On KVM the input `pool` is the host's own, so the choice travels as `storage`.
    const { pool, ...fields } = settings;
    const dataPools = Object.values(args.dataDisks ?? {}).map((disk) => disk.pool);
    const inputs: InputsOf<types.MachineInputs> = {
      ...fields,
      ...access,
      deploymentId: deployment.deploymentId,
      deployKey: deployment.deployKey,
      name,
      host: host.name,
      ...placedIn(host, pool, dataPools),
      ...moveInputsOf(args),
      image: image?.base ?? { origin: "", path: "" },
      nics,
      dataDisks: this.declareDisks(options),
      passwordHash: access.passwordHash && pulumi.secret(access.passwordHash),
      stageRestarts: args.stageRestarts ?? false,
      turn: turn?.then((given) => given?.inputs as types.MachineInputs["turn"]),
    };
    const own = args.transform?.(inputs) ?? inputs;
    const asMember = {
      protect: own.protect || cluster.then((membership) => membership?.protect === true),
      stageRestarts: own.stageRestarts || (args.stageRestarts !== false && cluster.then(Boolean)),
    };
    const after = cluster.then(
      (membership) =>
        dependingOn({}, membership?.turn?.after ?? [], membership?.protect ? this.declareToGate(true) : []).dependsOn,
    );
    const outputs = ["address", "addresses", "incarnation", "hostKey", "adopted", "staged"] as const;
    return declareResource<types.MachineInputs, types.MachineOutputs>(
      {
        type: MACHINE_TYPES[kind].machine,
        name,
        inputs: { ...own, ...asMember, ...(host.layout.maintenance && OFF_FOR_MAINTENANCE), ...host.sharedInputs },
        outputs,
      },
      {
        ...dependingOn(options, after as Promise<pulumi.Resource[]>),
        ...formerTypeOf("machine", kind, args),
        ...(args.userData !== undefined && { additionalSecretOutputs: ["userData"] }),
      },
    );
  }
}

type Settings = InputsOf<MachineSettings> & Pick<MachineSettings, "generation" | "protect">;

function settingsOf(args: MachineArgs): Settings {
  const firmware =
    args.firmware ??
    whenKnown<MachineSettings["arch"] | undefined, MachineSettings["firmware"]>(
      args.arch,
      (arch) => withDefaults({ arch }).firmware,
    );
  return { ...withDefaults(args as Partial<MachineSettings>), firmware };
}
