import type { HostConnection } from "../../core/connection";
import { UserError } from "../../core/errors";
import type { HostLayout } from "../../core/layout";
import { isInMaintenance } from "../../core/maintenance";
import { mapValues } from "../../core/objects";
import { poolNamed } from "../../core/pools";
import { ESXI_HOST, type EsxiHostInputs, type EsxiPlacement, type OnDatastore } from "../../core/resources/esxi";
import { type DatastoreInputs, ESXI_DATASTORE, type PoolSource } from "../../core/resources/pools";
import type { Deployment } from "../deployment";
import type { HostArgs } from "../host-args";
import type { Hypervisor } from "../machine-parts";
import { type PoolsArg, poolsNamed } from "../pools";
import {
  declareResource,
  dependingOn,
  type InputsOf,
  KeelsonProvider,
  type OutputsOf,
  plainPartOf,
  resolved,
  withFormerName,
  type Plain,
} from "../resource";
import * as pulumi from "../sdk";

export interface EsxiHostArgs extends HostArgs {
  /** An address, a name or an SSH alias. A new one replaces nothing. */
  readonly address: pulumi.Input<string>;
  /** Where new machines, disks and images go. Machines and disks that exist stay where they are. */
  readonly datastore: pulumi.Input<string>;
  /** More datastores, by the names that machines and disks give as their `pool`; each is a resource. One that holds a disk cannot change. @default none */
  readonly pools?: Plain<PoolsArg<Required<Pick<PoolSource, "name">>>>;
}

/** A standalone ESXi host, reached over SSH alone. The free licence will do. */
export class EsxiHost extends pulumi.ComponentResource implements Hypervisor<EsxiPlacement> {
  readonly deployment: Deployment;
  readonly provider: pulumi.ProviderResource;
  readonly layout: InputsOf<HostLayout>;
  readonly connection: pulumi.Output<HostConnection>;
  /** Nothing on a lost host. It sweeps up our leftovers when it goes, so all else depends on it, through `placement`. */
  private readonly server: (pulumi.CustomResource & OutputsOf<OnDatastore>) | undefined;
  /** The UUID of each named pool's datastore. */
  private readonly datastores: Readonly<Record<string, pulumi.Output<string>>>;

  constructor(
    readonly name: string,
    args: EsxiHostArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { renamedFrom, serverId, lost = false } = args;
    super("keelson:esxi:EsxiHost", name, {}, withFormerName(options, renamedFrom));
    const ssh = { ...args.ssh, host: args.address, user: args.ssh?.user ?? "root" };
    const maintenance = isInMaintenance(args) || undefined;
    this.deployment = args.deployment;
    this.connection = resolved<HostConnection>({ name, ssh });
    this.provider = new KeelsonProvider(
      name,
      { name, ssh, lost, maintenance, renamedFrom, serverId },
      { parent: this },
    );
    this.server = lost ? undefined : this.declareServer(args);
    this.layout = {
      name,
      at: [`host ${name}`],
      renamedFrom,
      lost,
      maintenance,
      pools: args.pools,
      privateKey: plainPartOf<string | undefined>(args.ssh?.privateKey),
    };
    this.deployment.circles.note(args, options);
    const judged = this.deployment.layout.add("hosts", this.layout);
    this.datastores = mapValues((!lost && args.pools) || {}, (source, pool) =>
      this.declareDatastore(pool, source.name, judged),
    );
    this.deployment.declarations.add(this.provider);
    this.registerOutputs();
  }

  get placement(): pulumi.Output<EsxiPlacement> {
    if (!this.server) throw new UserError(`${this.name} is marked lost, so nothing can be put on it.`);
    return resolved<EsxiPlacement>({ datastore: this.server.datastore });
  }

  placementIn(name: string | undefined, dataNames: readonly string[]): pulumi.Output<EsxiPlacement> {
    const [named, dataPools] = [poolNamed(this.datastores, name), poolsNamed(this.datastores, dataNames)];
    return resolved<EsxiPlacement>({ datastore: named ?? this.placement.datastore, named: named && true, dataPools });
  }

  private declareDatastore(
    name: string,
    datastoreName: pulumi.Input<string>,
    judged: pulumi.ResourceOptions["dependsOn"],
  ): pulumi.Output<string> {
    return declareResource<DatastoreInputs, OnDatastore>(
      { type: ESXI_DATASTORE, name: `${this.name}/${name}`, inputs: { datastoreName }, outputs: ["datastore"] },
      dependingOn({ parent: this, provider: this.provider }, judged, this.server),
    ).datastore;
  }

  private declareServer({ deployment: { deploymentId }, datastore, renamedFrom }: EsxiHostArgs): EsxiHost["server"] {
    return declareResource<EsxiHostInputs, OnDatastore>(
      {
        type: ESXI_HOST,
        name: this.name,
        inputs: { deploymentId, datastoreName: datastore, renamedFrom },
        outputs: ["datastore"],
      },
      { parent: this, provider: this.provider },
    );
  }
}
