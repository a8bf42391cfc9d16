import type { HypervisorKind } from "../../core/names";
import type { Context } from "../plugin/context";
import type { Layer } from "./layers";

export interface DiskAt {
  readonly kind: HypervisorKind;
  /** That of the disk's own host. */
  readonly context: Context;
  /** On KVM the file or device that the VM has attached, and on ESXi the descriptor that the VMX names. */
  readonly path: string;
  /** On KVM, the type of the disk's driver. @default raw under /dev, and otherwise what libvirt takes the file for */
  readonly format?: string;
}

export interface DiskCopy {
  /** Such as `the root disk of web`. */
  readonly label: string;
  readonly from: DiskAt;
  readonly to: DiskAt;
  /** `to` may be a finished copy from which no guest has run, and is then brought up to date. */
  readonly refresh?: boolean;
}

export interface DiskSize {
  /** The room that its data takes, which is the most that there is to copy. */
  readonly bytes: number;
  /** As the guest sees it. */
  readonly capacity: number;
}

/** A disk that is open for reading. */
export interface Source extends DiskSize {
  readonly top: Layer;
  /** Changes when the disk is written to, where the host can tell. */
  stamp(): Promise<string>;
}

/** Makes a verified copy count as a disk. It is called once all of a machine's disks are verified. */
export type Finish = () => Promise<void>;
