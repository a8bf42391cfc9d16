import type * as pulumi from "@pulumi/pulumi";
import type { MachineSettings } from "../core/machine-fields";
import type { GuestAccess, GuestNic, MachineInputs, StaticRoute } from "../core/resources/machine";
import type { Hypervisor } from "./hypervisor";
import type { DeepInput, InputsOf, Plain } from "./resource";
import type { RunStep } from "./run-steps";

export interface DataDiskArgs {
  /** It can grow, with a restart on ESXi, and never shrink. */
  readonly sizeMiB: pulumi.Input<number>;
  /** A blank disk is formatted and mounted there. A change restarts nothing. @default none: the guest gets a raw device */
  readonly mount?: pulumi.Input<string>;
  /** Used only when the disk is blank, so a change does nothing. @default "ext4" */
  readonly filesystem?: pulumi.Input<"ext4" | "xfs">;
  /** One of the host's `pools`, or "default" for its own storage. A change moves the disk, with a restart. @default the machine's */
  readonly pool?: pulumi.Input<string>;
  /** Keep the disk when it, or its machine, leaves the stack. The erasing gate reads it first. @default true */
  readonly retain?: Plain<boolean>;
  /** An existing disk to take over, by name. The erasing gate reads it first. @default a new disk */
  readonly adopt?: Plain<string>;
}

/** What a network gives each NIC on it that has none of its own. A change is made in the guest, with no restart. */
export interface NetworkDefaultsArgs {
  /** For NICs with a static address. For dual stack, list one of each family. @default none */
  readonly gateway?: DeepInput<string | readonly string[]>;
  /** Static routes. @default none */
  readonly routes?: DeepInput<readonly StaticRoute[]>;
  /** Name servers. @default none but DHCP's */
  readonly dns?: pulumi.Input<readonly pulumi.Input<string>[]>;
  /** Search domains. @default none but DHCP's */
  readonly search?: pulumi.Input<readonly pulumi.Input<string>[]>;
}

type Listed = "address" | "moreAddresses" | "gateway" | "secondGateway";

export interface NicArgs<Network> extends InputsOf<Omit<GuestNic, "network" | Listed>> {
  /** With its prefix length. Logins use the first of a list. It changes in the guest, with no restart. @default DHCP */
  readonly address?: DeepInput<string | readonly string[] | undefined>;
  /** One, or one of each family. Used on the primary NIC only. A change restarts nothing. @default the network's */
  readonly gateway?: DeepInput<string | readonly string[] | undefined>;
  /** Another needs a restart. */
  readonly network: Plain<Network>;
}

type PlainField = "power" | "generation" | "protect";

/** The fields that a machine has on any hypervisor. */
export interface MachineArgs
  extends Partial<InputsOf<Omit<MachineSettings, PlainField>>>, Plain<Partial<Pick<MachineSettings, PlainField>>> {
  /** Who may log in. A new `user` needs a rebuild, and all else changes in place. @default the deployment's */
  readonly access?: InputsOf<GuestAccess>;
  /** By name; each is a resource. Adding or removing one needs a restart. @default none */
  readonly dataDisks?: Plain<Readonly<Record<string, DataDiskArgs>>>;
  /** Commands to run in order, once the machine is up; each is a resource. @default none */
  readonly run?: Plain<readonly RunStep[]>;
  /** The name that this machine had before, so that its resources stay. @default none */
  readonly renamedFrom?: Plain<string>;
  /** With a new `host`: the one that it is on now, to move it with its disks. Removing it later changes nothing. @default none: a new host needs a rebuild */
  readonly movedFrom?: Plain<Hypervisor<unknown>>;
  /** Leave restarts to the machine's cluster, which drains it first. It decides their order. @default true for a member */
  readonly stageRestarts?: Plain<boolean>;
  /**
   * A higher `generation` waits until the machine's cluster has drained it. Neither the cluster's arguments nor another
   * member may then depend on the machine. It decides the order of rebuilds.
   * @default true for a member, unless something that is declared after it may depend on it
   */
  readonly rebuildInTurn?: Plain<boolean>;
  /** The last word on the inputs of the machine's resource. Policies judge the result. @default none */
  readonly transform?: Plain<(inputs: InputsOf<MachineInputs>) => InputsOf<MachineInputs>>;
}
