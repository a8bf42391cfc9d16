import type { HostConnection, SshOptions } from "../../core/connection";
import { UserError } from "../../core/errors";
import { KVM_POOL, type KvmPlacement, type OnPool, type PoolInputs, type PoolOutputs } from "../../core/resources/kvm";
import type { Deployment } from "../deployment";
import type { Hypervisor } from "../machine";
import { declareResource, type InputsOf, KeelsonProvider, type OutputsOf, resolved } from "../resource";
import * as pulumi from "../sdk";

export interface KvmHostArgs {
  readonly deployment: Deployment;
  /** A new address replaces nothing. @default "qemu:///system" */
  readonly uri?: pulumi.Input<string>;
  /** Beyond what `~/.ssh/config` and the agent say. New credentials replace nothing. */
  readonly ssh?: InputsOf<SshOptions>;
  /** The folder for disks. It cannot change. @default a folder of Keelson's among libvirt's own */
  readonly poolPath?: pulumi.Input<string>;
  /** `true` always emulates, and `false` refuses to. @default KVM where it works, else emulation with a warning */
  readonly emulate?: boolean;
  /** The name that this host had before. */
  readonly renamedFrom?: string;
  /** The id that the server must have. Set it to accept a reinstalled one. @default the one in the state */
  readonly serverId?: string;
  /** The host is gone for good. Declare nothing on it, and what it held is forgotten with no contact. */
  readonly lost?: boolean;
}

/** A libvirt host: the connection to it, and a storage pool. */
export class KvmHost extends pulumi.ComponentResource implements Hypervisor<KvmPlacement> {
  readonly deployment: Deployment;
  readonly provider: pulumi.ProviderResource;
  readonly connection: pulumi.Output<HostConnection>;
  /** Nothing on a lost host. It sweeps up our leftovers when it goes, so all else on the host depends on it. */
  readonly pool: (pulumi.CustomResource & OutputsOf<PoolOutputs>) | undefined;
  readonly sharedInputs: InputsOf<OnPool> | undefined;
  private readonly place: pulumi.Output<KvmPlacement> | undefined;

  constructor(
    readonly name: string,
    args: KvmHostArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { renamedFrom, serverId } = args;
    const aliases = renamedFrom ? [{ name: renamedFrom }] : [];
    super("keelson:kvm:KvmHost", name, {}, pulumi.mergeOptions(options, { aliases }));
    const { uri = "qemu:///system", ssh, lost } = args;
    this.deployment = args.deployment;
    this.connection = resolved<HostConnection>({ name, uri, ssh });
    this.provider = new KeelsonProvider(name, { name, uri, ssh, lost, renamedFrom, serverId }, { parent: this });
    this.pool = lost ? undefined : this.declarePool(args);
    this.place = this.pool && resolved<KvmPlacement>({ folder: this.pool.folder, emulate: args.emulate });
    this.sharedInputs = this.pool && {
      pool: resolved<PoolOutputs>({ folder: this.pool.folder, claim: this.pool.claim }),
    };
    this.deployment.declarations.add(this.provider);
    this.registerOutputs();
  }

  get placement(): pulumi.Output<KvmPlacement> {
    if (!this.place) throw new UserError(`${this.name} is marked lost, so nothing can be put on it.`);
    return this.place;
  }

  private declarePool({ deployment: { deploymentId }, poolPath }: KvmHostArgs): KvmHost["pool"] {
    const { name, provider } = this;
    return declareResource<PoolInputs, PoolOutputs>(
      { type: KVM_POOL, name, inputs: { deploymentId, host: name, path: poolPath }, outputs: ["folder", "claim"] },
      // Its delete sweeps the host, and holds back only if its replacement is there already.
      { parent: this, provider, deleteBeforeReplace: false },
    );
  }
}
