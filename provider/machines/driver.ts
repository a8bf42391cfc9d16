import type { Seed } from "../../core/cloud-init/seed";
import type { Candidate } from "../../core/erasing";
import type { FieldsWith } from "../../core/machine-fields";
import type { HypervisorKind } from "../../core/names";
import type { OwnerMark } from "../../core/owner-mark";
import type { MachineIdentity, MachineInputs, Nic } from "../../core/resources/machine";
import type { Relocation } from "../../core/resources/move";
import type { Context } from "../plugin/context";

/** The VM that a host should have. It holds no secret. */
export interface VmPlan<Placement = unknown, Attachment = unknown>
  extends
    Pick<MachineIdentity, "vmName" | "uuid" | "hostname">,
    Pick<MachineInputs<Placement, Attachment>, "placement" | "dataDisks" | FieldsWith<{ inPlan: true }>> {
  readonly nics: readonly (Nic<Attachment> & { readonly mac: string })[];
  readonly mark: OwnerMark;
  /** The MACs and data disks to take off the VM. Any other that the plan lacks was added by hand, and stays. */
  readonly retired?: readonly string[];
  readonly relocations?: readonly Relocation[];
}

/** A VM as the host reports it. A driver adds whatever its other methods need. */
export interface SeenVm {
  readonly vmName: string;
  readonly uuid: string;
  /** Missing on a stranger's VM. */
  readonly mark: OwnerMark | undefined;
  /** Paused, suspended and saved VMs are not off, and `start` resumes them. */
  readonly state: "running" | "off" | "paused";
  /** The next four are as configured, which a running VM may not have taken on yet. */
  readonly cpus: number;
  readonly memoryMiB: number;
  readonly autostart: boolean;
  readonly macs: readonly string[];
  /** An interrupted `build` left it without a usable root disk or seed. */
  readonly unfinished?: boolean;
  /** Its hard disks, without the seed. */
  readonly diskCount: number;
  /** Those of them that are no data disks of Keelson's. */
  readonly systemDiskCount: number;
  /** What an adoption takes for the root: the first disk, unless another boots before it. */
  readonly bootDisk: string | undefined;
}

/** A VM that carries an owner mark. */
export interface MarkedVm {
  readonly mark: OwnerMark;
  readonly vmName: string;
  readonly uuid: string;
  /** What its name and files say that it was first called. */
  readonly firstNames: readonly string[];
}

export interface BuildOrder {
  /** The image's path. */
  readonly base: string;
  readonly seed: Seed;
  /** The user asked for this generation, so the root disks of all others go to the erasing gate. */
  readonly replacing: boolean;
  /** Where the machine was, if this rebuild takes it to another pool. */
  readonly formerPlacement?: unknown;
}

/** What helps to find a guest that no agent reports: a login to ask it with, and the addresses that it had. */
export interface AddressClues extends Pick<MachineInputs, "user" | "deployKey"> {
  readonly known: readonly string[];
}

/**
 * What a hypervisor does for the machine lifecycle that KVM and ESXi share. Every method may be repeated after an
 * interruption at any point, and wraps its work in `context.step`. Those that change a VM, but for `confirm`,
 * run inside `locked`, on a VM that carries our mark or is being adopted.
 */
export interface Driver<Placement, Attachment, Seen extends SeenVm> {
  readonly kind: HypervisorKind;
  /** The package of the agent that reports a guest's addresses. */
  readonly guestAgent: string;
  /** Whether a running VM's disks can grow with no restart. */
  readonly growsOnline?: boolean;
  /** Whether a change of `secureBoot` erases the firmware's variables. */
  readonly secureBootResetsFirmware?: boolean;
  /** Holds the host's lock while the work runs. Calls in one plugin share it. */
  locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result>;
  /** The VM with this UUID or else this name, whoever owns it. Throws when the host cannot be asked. */
  find(context: Context, vm: Pick<VmPlan<Placement>, "vmName" | "uuid" | "placement">): Promise<Seen | undefined>;
  /** Every VM on the host whose mark names this project and stack, of any deployment. */
  marked(context: Context): Promise<MarkedVm[]>;
  /** Refuses a plan that cannot work on this host, before anything is stopped or erased. */
  preflight?(
    context: Context,
    plan: VmPlan<Placement, Attachment>,
    seen: Seen | undefined,
    base?: string,
  ): Promise<void>;
  /** The generations of the machine's root disks that lie where we made them. Nothing if the host cannot say. */
  rootGenerations(context: Context, plan: VmPlan<Placement, Attachment>, seen?: Seen): Promise<number[] | undefined>;
  /** What `remove`, or a `build` that is replacing, brings to the erasing gate. It changes nothing. */
  erasures(
    context: Context,
    plan: VmPlan<Placement, Attachment>,
    seen: Seen | undefined,
    occasion: "removal" | "rebuild",
  ): Promise<Candidate[]>;
  /**
   * Gives the VM a root disk for `plan.mark.generation`, unless it has a whole one, and a new seed; defines it if
   * `seen` is missing; and starts it unless `plan.power` is off. A VM that exists is off. The mark must not claim
   * the generation before disk and seed are whole.
   */
  build(context: Context, plan: VmPlan<Placement, Attachment>, order: BuildOrder, seen?: Seen): Promise<void>;
  /** Writes the mark of a VM that `build` made, with no need to look for it first. */
  confirm(context: Context, plan: VmPlan<Placement, Attachment>): Promise<void>;
  /** How the VM's configuration differs from the plan, as the names of machine inputs. No I/O. */
  drift(plan: VmPlan<Placement, Attachment>, seen: Seen): readonly (keyof MachineInputs)[];
  /** Whether the running VM must be stopped and started to match the plan. No I/O. */
  needsRestart(plan: VmPlan<Placement, Attachment>, seen: Seen): boolean;
  /** Applies the plan's hardware, disk sizes, autostart and mark. On a running VM: only what needs no restart. */
  configure(context: Context, plan: VmPlan<Placement, Attachment>, seen: Seen): Promise<void>;
  /** Writes the mark, and changes nothing else. */
  mark(context: Context, plan: VmPlan<Placement, Attachment>, seen: Seen): Promise<void>;
  /** Returns once the VM runs. */
  start(context: Context, seen: Seen): Promise<void>;
  /** Returns once the VM is off. A graceful stop fails at its deadline rather than cut the power. */
  stop(context: Context, seen: Seen, how: "graceful" | "force"): Promise<void>;
  /** Removes the VM, and of its root disk and seed what the gate lets through. With no `seen`, only what it left. */
  remove(context: Context, plan: VmPlan<Placement, Attachment>, seen: Seen | undefined): Promise<void>;
  /** The addresses that the host knows for each MAC. */
  addresses(
    context: Context,
    plan: VmPlan<Placement, Attachment>,
    clues: AddressClues,
  ): Promise<Readonly<Record<string, readonly string[]>>>;
  /** For the message about a guest that never answered: its state, where we looked, its console's last lines. */
  explainSilence(context: Context, plan: VmPlan<Placement, Attachment>): Promise<string>;
}
