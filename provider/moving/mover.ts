import { lazy } from "../../core/lazy";
import type { HypervisorKind } from "../../core/names";
import type { MoveMark } from "../../core/owner-mark";
import type { SeenVm, VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";

/** The root disk or a data disk, as its VM has it now. */
export interface HeldDisk {
  /** Nothing for the root disk. */
  readonly name?: string;
  readonly path: string;
  readonly format?: string;
  /** Its place in the VM, such as `vda`. */
  readonly slot: string;
}

export interface DiskMove extends HeldDisk {
  /** The path of its copy. */
  readonly to: string;
}

/**
 * What a hypervisor does for moves. Every method may be repeated after an interruption at any point. All but `isBarred`
 * run inside the host's lock.
 */
export interface Mover<Plan extends VmPlan = VmPlan, Seen extends SeenVm = SeenVm> {
  /** The root disk, and the plan's data disks that the VM has. */
  heldDisks(context: Context, plan: Plan, seen: Seen): Promise<HeldDisk[]>;
  /** What the VM has that cannot go along to another host, in words. */
  strays(context: Context, plan: Plan, seen: Seen): Promise<string[]>;
  isBarred(seen: Seen): boolean;
  /** Marks the VM, shuts it down, and leaves it unable to start, with its host or by hand. */
  bar(context: Context, plan: Plan, seen: Seen, move: MoveMark): Promise<void>;
  /** Lets the VM start again, and gives its mark this word on moves. */
  unbar(context: Context, plan: Plan, seen: Seen, move?: MoveMark): Promise<void>;
  /** Removes a VM that has moved, and of its disks what the gate lets through. */
  leave(context: Context, plan: Plan, seen: Seen, keep: Keeping): Promise<void>;
  /** The disks among the plan's relocations that have yet to change their pool. */
  misplaced(context: Context, plan: Plan, seen: Seen): Promise<DiskMove[]>;
  /** Refuses copies that this host has no room for, or that would write over something. Gives the free bytes of each place. */
  checkCopies(context: Context, plan: Plan, paths: readonly string[]): Promise<Room[]>;
  /** Copies the disks of a barred VM, gives it the copies, and lets it start again. */
  relocate(context: Context, plan: Plan, seen: Seen, moves: readonly DiskMove[]): Promise<void>;
  /** Erases what the gate lets through of the originals that the mark names. */
  dropOriginals(context: Context, plan: Plan, seen: Seen, keep: Keeping): Promise<void>;
  /** Erases the copies that no VM has had. */
  dropCopies(context: Context, plan: Plan): Promise<void>;
}

/** Why a machine's originals stay, whatever else the gate would say. */
export interface Keeping {
  readonly root?: string;
  readonly data?: string;
}

/** The room for one copy. */
export interface Room {
  /** The pool's folder, or the datastore's name. */
  readonly place: string;
  readonly freeBytes: number;
  /** What an earlier run has copied already. */
  readonly takenBytes: number;
  /** A volume there takes its whole size. */
  readonly thick: boolean;
}

const MOVERS: Readonly<Record<HypervisorKind, () => { readonly mover: Mover }>> = {
  kvm: lazy<typeof import("../libvirt/mover")>(__filename, "../libvirt/mover"),
  esxi: lazy<typeof import("../esxi/mover")>(__filename, "../esxi/mover"),
};

export function moverFor(kind: HypervisorKind): Mover {
  return MOVERS[kind]().mover;
}

export function labelOf({ name }: Pick<HeldDisk, "name">, machine: string): string {
  return name === undefined ? `the root disk of ${machine}` : `the data disk ${name} of ${machine}`;
}
