import type * as pulumi from "@pulumi/pulumi";
import type { Architecture } from "../core/resources/image";
import type { GuestAccess, MachineInputs } from "../core/resources/machine";
import type { InputsOf } from "./resource";
import type { RunStep } from "./run-steps";

export interface DataDiskArgs {
  /** It can grow, never shrink. */
  readonly sizeMiB: number;
  /** With one, a blank disk is formatted and mounted there. Without, the guest gets a raw device. */
  readonly mount?: string;
  /** Used only when the disk is blank. @default "ext4" */
  readonly filesystem?: "ext4" | "xfs";
  /** Keep the disk on the host when it, or its machine, leaves the stack. @default true */
  readonly retain?: boolean;
  /** The name of an existing disk to take over, such as one that an earlier deployment retained. */
  readonly adopt?: string;
}

/** The fields that a machine has on any hypervisor. Each changes in place, unless it says that it rebuilds. */
export interface MachineArgs {
  /** A new `user` needs a rebuild. */
  readonly access: InputsOf<GuestAccess>;
  /** Needs a restart. @default 2 */
  readonly cpus?: number;
  /** Needs a restart. @default 2048 */
  readonly memoryMiB?: number;
  /** The root disk. It can grow; only a rebuild shrinks it. @default 20480 */
  readonly diskMiB?: number;
  /** Needs a rebuild. @default "bios", and "uefi" on arm64 */
  readonly firmware?: "bios" | "uefi";
  /** Needs a rebuild. @default "amd64" */
  readonly arch?: Architecture;
  readonly dataDisks?: Readonly<Record<string, DataDiskArgs>>;
  /** A cloud-config, merged into the generated one. Needs a rebuild. */
  readonly userData?: pulumi.Input<string>;
  /** Commands to run in order, once the machine is up. */
  readonly run?: readonly RunStep[];
  /** Start with the host. @default true */
  readonly autostart?: boolean;
  /** @default "on" */
  readonly power?: "on" | "off";
  /** Wait until cloud-init has finished and SSH answers. @default true */
  readonly wait?: boolean;
  /** How long to wait for that. @default 600 */
  readonly bootTimeoutSeconds?: number;
  /** Raising it erases and rebuilds the root disk. Nothing else does. @default 1 */
  readonly generation?: number;
  /** Refuse to delete or rebuild the machine. @default false */
  readonly protect?: boolean;
  /** The name that this machine had before. */
  readonly renamedFrom?: string;
  /** The name of an existing VM to take over, untouched. */
  readonly adopt?: string;
  /** For a cluster's members: leave restarts to the cluster, which drains one node at a time. @default false */
  readonly stageRestarts?: boolean;
  /**
   * For a cluster's members: a higher `generation` waits until the cluster has drained the machine, one at a time.
   * Declare the cluster with no `await` in between, and make neither it nor a controller depend on the machine.
   * @default false
   */
  readonly rebuildInTurn?: boolean;
  /** The last word on the inputs of the machine's resource. Policies judge the result. */
  readonly transform?: (inputs: InputsOf<MachineInputs>) => InputsOf<MachineInputs>;
}
