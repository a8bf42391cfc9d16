import { UserError } from "../../core/errors";
import { changesHost, isBetweenPools, isHost, relocationsOf, standingOf } from "../../core/moving";
import type { HypervisorKind } from "../../core/names";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { FarEnd, MoveRecord, Relocation, Whereabouts } from "../../core/resources/move";
import type { SeenVm, VmPlan } from "../machines/driver";
import { isRebuildAsked } from "../machines/root-disk";
import type { Context } from "../plugin/context";
import { backOut, letStart } from "./back-out";
import { HostMove, type Sighting } from "./between-hosts";
import { abandonRelocation, checkRelocation, finishRelocation, misplacedDisks } from "./between-pools";
import { End } from "./end";
import type { DiskMove } from "./mover";

type Stored = MachineInputs & MachineOutputs;

/** A machine that is about to be carried here. Nothing has been touched yet. */
export interface Departure {
  readonly move: HostMove;
  readonly there: SeenVm;
  readonly disks: readonly DiskMove[];
}

/** The part that moves play in one create or update of a machine. */
export class MachineMove {
  record: MoveRecord | undefined;
  relocations: readonly Relocation[] | undefined;
  /** Set once the machine has gone back to the host that it was leaving. */
  backedOutFrom: HypervisorKind | undefined;
  readonly far: FarEnd | undefined;
  private readonly changesHost: boolean;

  constructor(
    private readonly kind: HypervisorKind,
    private readonly context: Context,
    private readonly inputs: MachineInputs,
    private readonly olds: Stored | undefined,
  ) {
    this.changesHost = olds !== undefined && changesHost(olds, inputs, context.config);
    const returning = this.changesHost && isHost(olds?.move?.origin.host, context.config) ? olds?.move : undefined;
    this.record = olds?.move;
    this.far = this.formerHost() ?? returning?.destination;
    const before = this.changesHost ? returning?.origin : olds;
    const relocations = before ? relocationsOf(before, inputs, isRebuildAsked(olds, inputs.generation)) : [];
    this.relocations = relocations.length > 0 ? relocations : undefined;
  }

  private formerHost(): FarEnd | undefined {
    const { inputs, olds } = this;
    if (!inputs.formerHost) return undefined;
    const { kind, connection, placement } = inputs.formerHost;
    const left = olds && this.changesHost ? whereaboutsOf(olds.staged.kind, olds) : olds?.move?.origin;
    const known = isHost(left?.host, connection) ? left : undefined;
    return { placement, dataDisks: [], ...known, host: connection.name ?? "", kind, connection };
  }

  end(plan: VmPlan): End {
    return new End(this.context, this.kind, plan);
  }

  /** Looks at both hosts, if there are two, and refuses what cannot be done. It changes nothing. */
  async look(plan: VmPlan): Promise<(Sighting & { readonly move: HostMove }) | undefined> {
    const { far, inputs, olds } = this;
    if (!far) return undefined;
    const near = this.end(plan);
    const move = new HostMove(near, near.farEnd(far));
    const sighting = await move.look(this.changesHost);
    const wasMoving = this.changesHost || olds?.move !== undefined;
    if (sighting.step === "lost" && wasMoving && !isRebuildAsked(olds, inputs.generation)) {
      const fate = far.connection.lost ? "is marked lost" : "has no VM of it";
      throw new UserError(
        `${inputs.name} cannot move: ${far.host} ${fate}, and no blank machine was made. Undo the move; ` +
          `or for a blank one, remove movedFrom and set generation: ${inputs.generation + 1}.`,
      );
    }
    if (sighting.step === "carry" && (!inputs.formerHost || this.kind !== "kvm")) {
      const way = this.kind === "kvm" ? `To move it back, set movedFrom: ${far.host}.` : "No machine can move to ESXi.";
      throw new UserError(`${inputs.name} has finished its move to ${far.host}. ${way}`);
    }
    const { step, there } = sighting;
    // A VM that this move has marked was prepared, or judged, before that.
    const isUnprepared = far.kind !== this.kind && there?.state !== "running" && !there?.mark?.move;
    if (step === "carry" && isUnprepared) this.judgeUnprepared();
    return { ...sighting, move };
  }

  /** An image that Keelson built for ESXi looks for its settings nowhere else, and would take new host keys on KVM. */
  judgeUnprepared(): void {
    const { inputs, olds, far, context } = this;
    const problem = `${inputs.name} is off or takes no login, so it cannot be prepared for KVM`;
    if ((olds ?? inputs).image.origin.startsWith("build ")) {
      throw new UserError(`${problem}. Start it on ${far?.host}, and run up again once it is up.`);
    }
    context.warn(`${problem}. It boots there only if it has virtio drivers, and finds its disks by UUID.`);
  }

  /** Backs out of a move, or says what is to be carried here. */
  async begin(plan: VmPlan): Promise<Departure | undefined> {
    const [found, { far, kind, inputs, context }] = [await this.look(plan), this];
    if (!found || !far) return undefined;
    const { move, step, there } = found;
    if (step === "back out") {
      await backOut(move, found);
      this.backedOutFrom = far.kind;
    }
    if (step === "boot") await move.requireSourceBarred(there);
    const disks = step === "carry" && there ? await move.check(there, "run") : undefined;
    const { connection, ...origin } = far;
    const destination = { ...whereaboutsOf(kind, inputs), connection: context.config };
    this.record = ["carry", "boot", "finish"].includes(step) ? { origin, destination } : undefined;
    return disks && there && { move, there, disks };
  }

  /** Puts right a VM that an abandoned move has left unable to start, and says whether it did. Inside the lock. */
  async resume(plan: VmPlan, seen: SeenVm | undefined): Promise<boolean> {
    const { inputs, olds, far, context } = this;
    if (!seen) return (this.refuseBlank(), false);
    const { stage, peer } = seen.mark?.move ?? {};
    if (!far && standingOf(seen) === "settled") this.record = undefined;
    if (stage === undefined || seen.mark?.deployment !== inputs.deploymentId) return false;
    const end = this.end(plan);
    if (isBetweenPools(stage)) {
      const wasCopying = stage === "relocating" || end.mover.isBarred(seen);
      if (!wasCopying || (await misplacedDisks(end, seen)).length > 0) return false;
      await abandonRelocation(end, seen);
      return true;
    }
    if (far) return false;
    if (stage !== "leaving") {
      const aim = stage === "left" ? "To back out of it" : "To finish it";
      throw new UserError(`${inputs.name} is in the middle of a move. ${aim}, set movedFrom: ${peer} and run up.`);
    }
    await letStart(end);
    if (olds) context.warn(`an unfinished copy of ${inputs.name} may be left on ${peer}.`);
    return true;
  }

  private refuseBlank(): void {
    const { inputs, olds, record, relocations } = this;
    if (isRebuildAsked(olds, inputs.generation) && !record) return;
    if (record) {
      throw new UserError(`${inputs.name} has yet to arrive. Set movedFrom: ${record.origin.host} again, and run up.`);
    }
    if (!relocations?.some(({ disk }) => disk === undefined)) return;
    throw new UserError(
      `${inputs.name} has no VM, so its disk cannot move. Undo the change of pool, and run up first.`,
    );
  }

  /** The disks that have yet to change their pool. Throws if they cannot. Inside the lock. */
  async checkedRelocations(plan: VmPlan, seen: SeenVm | undefined): Promise<DiskMove[]> {
    if (!seen || !this.relocations) return [];
    const moves = await misplacedDisks(this.end(plan), seen);
    return moves.length > 0 ? checkRelocation(this.end(plan), seen, moves, "run") : [];
  }

  /** The originals go once the machine has answered, or at once if it is not to be waited for. */
  async finish(plan: VmPlan): Promise<void> {
    const { context, inputs, far, record, relocations } = this;
    this.relocations = undefined;
    if (!record && !relocations && !plan.mark.move) return;
    const near = this.end(plan);
    if (inputs.wait && inputs.power === "off") {
      return context.info(
        `the originals of ${inputs.name}'s moved disks stay until it has been started, and has answered.`,
      );
    }
    if (!record || !far) return finishRelocation(near);
    const move = new HostMove(near, near.farEnd(far));
    // Only a login shows that a guest which Keelson did not set up boots on other hardware.
    const isUnproven = !inputs.wait && plan.mark.adopted === true && far.kind !== this.kind;
    if (isUnproven && (await move.far.find())) {
      return context.warn(
        `${inputs.name} is not waited for and may not boot on KVM, so its VM stays on ${far.host}, unable to start. ` +
          "To end the move, set wait: true; or remove that VM yourself, and run up with --refresh. " +
          "To go back, swap host and movedFrom.",
      );
    }
    await move.finish();
    this.record = undefined;
  }
}

function whereaboutsOf(kind: HypervisorKind, { host, placement, storage, dataDisks }: MachineInputs): Whereabouts {
  return { kind, host, placement, storage, dataDisks };
}
