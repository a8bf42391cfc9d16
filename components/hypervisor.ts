import type * as pulumi from "@pulumi/pulumi";
import type { HostConnection } from "../core/connection";
import type { HostLayout } from "../core/layout";
import type { HypervisorKind } from "../core/names";
import type { Deployment } from "./deployment";
import type { InputsOf } from "./resource";

/** What a machine needs from the component of its host. */
export interface Hypervisor<Placement> {
  readonly name: string;
  readonly deployment: Deployment;
  readonly provider: pulumi.ProviderResource;
  readonly connection: pulumi.Output<HostConnection>;
  readonly placement: pulumi.Output<Placement>;
  readonly layout: InputsOf<HostLayout>;
  /** The placement of a disk in one of the host's `pools`. A machine names those of its data disks too. */
  placementIn(pool: string | undefined, dataPools: readonly string[]): pulumi.Output<Placement>;
  /** Further inputs of every resource on the host. */
  readonly sharedInputs?: object;
}

/** Only a KVM host has a libvirt URI. */
export function kindOf({ layout }: Hypervisor<unknown>): HypervisorKind {
  return layout.uri === undefined ? "esxi" : "kvm";
}
