import type { Candidate } from "../../core/erasing";
import type { HypervisorKind } from "../../core/names";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";

/** A data disk as the host shows it. */
export interface SeenDisk {
  /** Nothing was ever written to it. */
  readonly blank: boolean;
  /** Its machine's VM has it. */
  readonly attached: boolean;
  /** One more way on, if it is in the way of a new disk. */
  readonly advice?: string;
}

/** What a hypervisor does for data disks. Every method may be repeated after an interruption. */
export interface DiskDriver<Placement> {
  readonly kind: HypervisorKind;
  locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result>;
  /** Where a new or adopted disk is, and what the guest will call it. No I/O. */
  locate(inputs: DiskInputs<Placement>, context: Context): DiskOutputs;
  /** Where a disk that moves is to lie. Nothing while a preview does not know its pool. No I/O. */
  relocated(news: Partial<DiskInputs<Placement>>, olds: DiskInputs & DiskOutputs): DiskOutputs | undefined;
  /** Whether something lies at the place that a disk is to move to, other than the disk itself or a move's copy of it. */
  isTaken(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<boolean>;
  /** Whether the host still has what a finished move takes away, though the machine's VM may have been undefined. */
  hasRemainsOfMachine?(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<boolean>;
  /** The command by which the host's owner must grow this disk, if the hypervisor cannot. No I/O. */
  growthByHand?(disk: DiskOutputs, sizeMiB: number): string | undefined;
  /** Throws if a disk that is about to be made blank lies in another pool, with data in it. */
  refuseNamesake(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<void>;
  /** The name of the disk's file if it was made before its machine was renamed. */
  firstName(context: Context, inputs: DiskInputs<Placement>): Promise<string | undefined>;
  /** Looks in its place, and in its machine's VM in case it was moved. Throws if it is someone else's. */
  find(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<SeenDisk | undefined>;
  /** Marks the disk as ours, and makes it unless it was seen. Never grows or erases one. */
  ensure(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs, seen?: SeenDisk): Promise<void>;
  /** `given away` if another deployment has adopted it. Throws when the host cannot be asked. */
  presence(
    context: Context,
    inputs: DiskInputs<Placement>,
    disk: DiskOutputs,
  ): Promise<"there" | "missing" | "given away">;
  /** The disk as the erasing gate must see it, if it is there. It changes nothing. */
  erasures(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<Candidate[]>;
  /** Erases it if the gate lets it through. */
  erase(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<void>;
}
