/** What an import sees on a host of any kind. */
import type { MachineSettings } from "../machine-fields";
import type { OwnerMark } from "../owner-mark";

/** The keys of a network with `mode: existing`. */
export interface Wiring {
  readonly bridge?: string;
  readonly vlan?: number;
  readonly libvirtNetwork?: string;
  readonly portGroup?: string;
}

export interface FoundNic {
  readonly mac: string;
  readonly wiring: Wiring;
}

export interface FoundDisk {
  /** Its place in the VM, such as `vdb` or `scsi0:1`. */
  readonly slot: string;
  readonly path: string;
  /** Rounded down, since a disk that is smaller than its entry is grown. */
  readonly sizeMiB: number;
}

export interface FoundHardware extends Pick<
  MachineSettings,
  "cpus" | "memoryMiB" | "diskMiB" | "firmware" | "arch" | "power" | "autostart"
> {
  readonly dataDisks: readonly FoundDisk[];
  readonly nics: readonly FoundNic[];
  /** Whether the VM has no NIC besides `nics`. */
  readonly hasNoOtherNics: boolean;
}

export interface FoundVm {
  readonly vmName: string;
  /** On KVM its UUID, and on ESXi its number in the inventory. */
  readonly id: string;
  readonly mark?: OwnerMark;
  /** Missing if the VM could not be read. */
  readonly hardware?: FoundHardware;
  /** Why it cannot be imported, and what to do about that. */
  readonly obstacle?: string;
  /** What it has that a machine's entry does not say. */
  readonly leftovers: readonly string[];
  /** The files, networks and pools that it cannot do without, as `need` names them. */
  readonly needs: readonly string[];
}

export interface FoundHost {
  readonly vms: readonly FoundVm[];
  /** Networks that deserve an entry even if no VM is on them. */
  readonly networks: readonly Wiring[];
  /** What belongs to no VM, and has no form in a stack file. */
  readonly leftovers: readonly string[];
}

export function need(kind: "file" | "volume" | "pool" | "network" | "vswitch" | "resource pool", name: string): string {
  return `${kind} ${name}`;
}

/** The `disk` of a VM whose root disk cannot be measured. No disk is smaller, so none is ever grown to it. */
export const UNKNOWN_SIZE_MIB = 1;

export const NO_ROOT_SIZE = "no root disk could be measured, so `disk` is 1MiB, which grows nothing";
export const NO_CERTAIN_ROOT = "it boots from another disk than its first, so removing the machine erases neither";
export const PAUSED = "it is paused or suspended, and Keelson would resume it. Resume it or shut it down first";
