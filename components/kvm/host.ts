import type { HostConnection } from "../../core/connection";
import { UserError } from "../../core/errors";
import type { HostLayout } from "../../core/layout";
import { isInMaintenance } from "../../core/maintenance";
import { mapValues } from "../../core/objects";
import { poolNamed } from "../../core/pools";
import { KVM_POOL, type KvmPlacement, type OnPool, type PoolInputs, type PoolOutputs } from "../../core/resources/kvm";
import {
  KVM_NAMED_POOL,
  type KvmNamedPool,
  type NamedPoolInputs,
  type NamedPoolOutputs,
  type PoolSource,
} from "../../core/resources/pools";
import type { Deployment } from "../deployment";
import type { HostArgs } from "../host-args";
import type { Hypervisor } from "../machine-parts";
import { type PoolsArg, poolsNamed } from "../pools";
import {
  declareResource,
  type InputsOf,
  KeelsonProvider,
  type OutputsOf,
  plainPartOf,
  resolved,
  withFormerName,
  type Plain,
} from "../resource";
import * as pulumi from "../sdk";

export interface KvmHostArgs extends HostArgs {
  /** A new address replaces nothing. @default "qemu:///system" */
  readonly uri?: pulumi.Input<string>;
  /** The folder for disks. It cannot change. @default a folder of Keelson's among libvirt's own */
  readonly poolPath?: pulumi.Input<string>;
  /** More storage, by the names that machines and disks give as their `pool`; each is a resource. One that holds a disk cannot change. @default none */
  readonly pools?: Plain<PoolsArg<PoolSource>>;
  /** `true` always emulates, and `false` refuses to. It counts when a VM is built. @default KVM where it works, else emulation with a warning */
  readonly emulate?: pulumi.Input<boolean>;
}

/** A libvirt host: the connection to it, and its storage pools. */
export class KvmHost extends pulumi.ComponentResource implements Hypervisor<KvmPlacement> {
  readonly deployment: Deployment;
  readonly provider: pulumi.ProviderResource;
  readonly layout: InputsOf<HostLayout>;
  readonly connection: pulumi.Output<HostConnection>;
  /** Nothing on a lost host. It sweeps up our leftovers when it goes, so all else on the host depends on it. */
  readonly pool: (pulumi.CustomResource & OutputsOf<PoolOutputs>) | undefined;
  readonly sharedInputs: InputsOf<OnPool> | undefined;
  private readonly place: pulumi.Output<KvmPlacement> | undefined;
  private readonly namedPools: Readonly<Record<string, InputsOf<KvmNamedPool>>>;

  constructor(
    readonly name: string,
    args: KvmHostArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { renamedFrom, serverId } = args;
    super("keelson:kvm:KvmHost", name, {}, withFormerName(options, renamedFrom));
    const { uri = "qemu:///system", ssh = {}, lost = false } = args;
    const maintenance = isInMaintenance(args) || undefined;
    this.deployment = args.deployment;
    this.connection = resolved<HostConnection>({ name, uri, ssh });
    this.provider = new KeelsonProvider(
      name,
      { name, uri, ssh, lost, maintenance, renamedFrom, serverId },
      { parent: this },
    );
    this.pool = lost ? undefined : this.declarePool(args);
    this.place = this.pool && resolved<KvmPlacement>({ folder: this.pool.folder, emulate: args.emulate });
    this.sharedInputs = this.pool && {
      pool: resolved<PoolOutputs>({ folder: this.pool.folder, claim: this.pool.claim }),
    };
    this.layout = {
      name,
      at: [`host ${name}`],
      renamedFrom,
      lost,
      maintenance,
      uri,
      pools: args.pools,
      privateKey: plainPartOf<string | undefined>(args.ssh?.privateKey),
    };
    this.deployment.circles.note(args, options);
    const judged = this.deployment.layout.add("hosts", this.layout);
    this.namedPools = mapValues((!lost && args.pools) || {}, (source, pool) =>
      this.declareNamedPool(pool, source, judged),
    );
    this.deployment.declarations.add(this.provider);
    this.registerOutputs();
  }

  get placement(): pulumi.Output<KvmPlacement> {
    if (!this.place) throw new UserError(`${this.name} is marked lost, so nothing can be put on it.`);
    return this.place;
  }

  placementIn(name: string | undefined, dataNames: readonly string[]): pulumi.Output<KvmPlacement> {
    const [pool, dataPools] = [poolNamed(this.namedPools, name), poolsNamed(this.namedPools, dataNames)];
    if (!pool && !dataPools) return this.placement;
    const { folder, emulate } = this.placement;
    return resolved<KvmPlacement>({ folder, emulate, pool, dataPools });
  }

  private declareNamedPool(
    name: string,
    source: InputsOf<PoolSource>,
    dependsOn: pulumi.ResourceOptions["dependsOn"],
  ): InputsOf<KvmNamedPool> {
    const inputs = { ...this.sharedInputs, deploymentId: this.deployment.deploymentId, host: this.name, name, source };
    const { folder, claim } = declareResource<NamedPoolInputs, NamedPoolOutputs>(
      { type: KVM_NAMED_POOL, name: `${this.name}/${name}`, inputs, outputs: ["folder", "claim"] },
      { parent: this, provider: this.provider, dependsOn, deleteBeforeReplace: false },
    );
    return { folder, claim, libvirtPool: source.name };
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
