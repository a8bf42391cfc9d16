import type { Candidate } from "../../core/erasing";
import { lazy } from "../../core/lazy";
import type { HypervisorKind } from "../../core/names";
import type { Stamp } from "../../core/snapshots/stamp";
import type { DiskCandidate, GuestRecord, SnapshotDisk, SnapshotSurvey } from "../../core/snapshots/survey";
import type { Cleared } from "../erasing/gate";
import type { SeenVm, VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";

/** A VM, and what was found of its snapshots. */
export interface Surveyed<
  Seen extends SeenVm = SeenVm,
  Disk extends SnapshotDisk = SnapshotDisk,
> extends SnapshotSurvey<Disk> {
  readonly seen: Seen;
}

export type ErasureFacts = Pick<Candidate, "files" | "bytes" | "users" | "doubt">;

/**
 * What a hypervisor does for snapshots. A snapshot lies in or beside each disk and shares its fate, so the VM's
 * definition and files stay as all other code expects them. The caller holds the host's lock.
 */
export interface SnapshotDriver<Seen extends SeenVm = SeenVm, Disk extends SnapshotDisk = SnapshotDisk> {
  /** It changes nothing. With no plan, no data disk is known by its name. */
  survey(context: Context, seen: Seen, plan?: VmPlan): Promise<Surveyed<Seen, Disk>>;
  /** Removes what an interrupted command left, and says whether there was any. */
  tidy(context: Context, seen: Seen): Promise<boolean>;
  /** Whether an agent runs in the guest, which runs too. */
  canFreeze(context: Context, seen: Seen): Promise<boolean>;
  /** Takes the disks at one instant. The guest is thawed even if this process dies. */
  take(context: Context, vm: Surveyed<Seen, Disk>, order: TakeOrder<Disk>): Promise<void>;
  /** What the gate must know to let a revert overwrite a disk, or a delete erase its snapshot. */
  facts(vm: Surveyed<Seen, Disk>, disk: Disk, tag: string, occasion: "revert" | "delete"): ErasureFacts;
  /** Leaves the VM off, with disks no smaller than planned. It calls `stop` as late as it can. */
  revert(context: Context, vm: Surveyed<Seen, Disk>, order: RevertOrder<Disk>): Promise<void>;
  erase(
    context: Context,
    vm: Surveyed<Seen, Disk>,
    cleared: readonly Cleared<DiskCandidate<Disk>>[],
    tag: string,
  ): Promise<void>;
}

export interface TakeOrder<Disk> {
  readonly disks: readonly Disk[];
  readonly stamp: Stamp;
  readonly record: GuestRecord;
}

export interface RevertOrder<Disk extends SnapshotDisk> {
  readonly cleared: readonly Cleared<DiskCandidate<Disk>>[];
  readonly tag: string;
  readonly plan: VmPlan;
  stop(): Promise<void>;
}

/** Ends the message about a freeze that failed. */
export const WITHOUT_FREEZING = "To take it as after a power cut, add --no-freeze.";

const DRIVERS: Readonly<Record<HypervisorKind, () => { readonly snapshots: SnapshotDriver }>> = {
  kvm: lazy<typeof import("../libvirt/snapshots")>(__filename, "../libvirt/snapshots"),
  esxi: lazy<typeof import("../esxi/snapshots")>(__filename, "../esxi/snapshots"),
};

export function snapshotDriverFor(kind: HypervisorKind): SnapshotDriver {
  return DRIVERS[kind]().snapshots;
}
