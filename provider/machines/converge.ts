import { randomBytes } from "node:crypto";
import { renderSeed } from "../../core/cloud-init/seed";
import { machineUuid } from "../../core/names";
import { sameValue } from "../../core/objects";
import type { OwnerMark } from "../../core/owner-mark";
import { changesPool } from "../../core/pools";
import type { MachineIdentity, MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { beforeRelocation, relocate } from "../moving/between-pools";
import { MachineMove } from "../moving/machine-move";
import type { Attempt, Readiness } from "../plugin/resource";
import { generateKeyPair } from "../ssh/keygen";
import { GuestConvergence } from "./converge-guest";
import type { Driver, SeenVm, VmPlan } from "./driver";
import { adoptedIdentity, ownershipOf, refuseUnlike } from "./ownership";
import {
  identityOf,
  incarnationOf,
  outputsOfMark,
  PLAN_KEYS,
  planOf,
  retiredBy,
  stagedChange,
  withMovedMacs,
} from "./plan";
import {
  isRebuildAsked,
  judgeDetachedRoot,
  judgeUnaskedBuild,
  lacksRoot,
  needsBuild,
  refuseIfProtected,
  stopForErasure,
} from "./root-disk";
import { restartInto } from "./staged";
import { takeTurn } from "./turn";

/** One create or update of a machine: inspects the VM, then does whatever is still to do. */
export class Convergence<Placement, Attachment, Seen extends SeenVm> {
  private identity: MachineIdentity;
  private mark: OwnerMark;
  private retired: readonly string[];
  private readonly guest: GuestConvergence<Placement, Attachment, Seen>;
  private readonly move: MachineMove;
  private unbuilt = false;
  private recorded = false;
  private readonly revision = randomBytes(4).toString("hex");

  constructor(
    private readonly driver: Driver<Placement, Attachment, Seen>,
    private readonly attempt: Attempt<MachineOutputs>,
    private readonly inputs: MachineInputs<Placement, Attachment>,
    private readonly olds?: MachineInputs<Placement, Attachment> & MachineOutputs & Readiness,
  ) {
    const { project, stack } = attempt;
    const { name, deploymentId: deployment, generation } = inputs;
    this.identity = identityOf(driver.kind, attempt, inputs, olds);
    this.mark = { project, stack, name, deployment, generation, nonce: olds?.nonce ?? randomBytes(8).toString("hex") };
    this.retired = olds ? retiredBy(olds, inputs, this.identity) : [];
    this.move = new MachineMove(driver.kind, attempt, inputs, olds);
    this.guest = new GuestConvergence(driver, attempt, inputs, olds, () => this.plan);
  }

  async run(): Promise<MachineOutputs> {
    const { driver, attempt, inputs } = this;
    try {
      if (await this.changeHost()) return this.outputs();
      const restartFollows = await driver.locked(attempt, () => this.convergeVm());
      if (inputs.power === "on") await this.guest.run(restartFollows);
      if (!(restartFollows && inputs.stageRestarts)) {
        await this.move.finish(this.plan);
        this.retired = [];
      }
    } catch (error) {
      // A create that fails is in the state too.
      if (this.recorded) await this.confirm().catch(() => undefined);
      throw error;
    }
    await this.confirm();
    return this.outputs();
  }

  private async confirm(): Promise<void> {
    if (!this.mark.provisional || this.unbuilt) return;
    this.mark = { ...this.mark, provisional: undefined };
    await this.driver.confirm(this.attempt, this.plan);
  }

  private get plan(): VmPlan<Placement, Attachment> {
    return { ...planOf(this.inputs, this.identity, this.mark, this.retired), relocations: this.move.relocations };
  }

  /** Brings the VM to this host, if it is elsewhere. Says whether that is left for the machine's cluster to do. */
  private async changeHost(): Promise<boolean> {
    const { attempt, inputs } = this;
    const departure = await this.move.begin(this.plan);
    if (this.move.backedOutFrom && this.move.backedOutFrom !== this.driver.kind) this.guest.noteOtherDevices();
    if (!departure) return false;
    const { move, there, disks } = departure;
    const { hostKey, adopted, generation } = there.mark ?? this.mark;
    this.mark = { ...this.mark, hostKey, adopted, generation };
    this.checkpoint();
    if (there.state === "running") {
      if (!(await this.guest.beforeLeaving(move.far))) this.move.judgeUnprepared();
      this.checkpoint();
    }
    if (inputs.stageRestarts && there.state !== "off") {
      // The cluster's steps would look for it behind its new host.
      if (!inputs.nics[0]?.behindHost) return true;
      attempt.warn("it is not drained before it moves, since its cluster is on a network of the host's own.");
    }
    await move.carry(disks);
    return false;
  }

  /** Does all that needs no restart of a running guest, and says whether one is still needed. */
  private async convergeVm(): Promise<boolean> {
    const { driver, attempt, inputs, olds } = this;
    const found = await driver.find(attempt, this.plan);
    const seen = (await this.move.resume(this.plan, found)) ? await driver.find(attempt, this.plan) : found;
    const ownership = await attempt.step(
      `check who owns ${this.identity.vmName}`,
      async () => seen && ownershipOf(seen, inputs, olds?.name),
    );
    if (seen && !olds && (ownership === "adopting" || seen.mark?.adopted)) {
      this.identity = adoptedIdentity(this.identity, inputs, seen);
    } else if (seen) this.identity = { ...this.identity, vmName: seen.vmName, uuid: seen.uuid };
    if (seen && !olds) this.identity = withMovedMacs(this.identity, attempt, inputs, seen);
    if (ownership === "ours" && seen?.mark?.move) {
      this.mark = { ...this.mark, move: seen.mark.move };
      this.guest.booted = inputs.power === "on";
    }
    const { uuid, hostname } = this.identity;
    if (uuid !== machineUuid(inputs.deploymentId, hostname)) this.mark = { ...this.mark, foreign: { uuid, hostname } };
    if (!olds && (!seen || seen.mark?.provisional)) this.mark = { ...this.mark, provisional: true };

    if (seen && ownership === "adopting") await this.adopt(seen);
    else if (!seen || needsBuild(seen, inputs.generation)) await this.build(seen);
    else return this.adjust(seen);
    return false;
  }

  private async adopt(seen: Seen): Promise<void> {
    const { driver, attempt, inputs } = this;
    this.mark = {
      ...this.mark,
      hostKey: seen.mark?.hostKey,
      adopted: true,
      root: seen.bootDisk,
      provisional: undefined,
    };
    this.guest.noteFound();
    await attempt.step(`adopt ${seen.vmName}`, async () => refuseUnlike(seen, driver.drift(this.plan, seen), inputs));
    await driver.mark(attempt, this.plan, seen);
    this.checkpoint();
  }

  private async build(seen: Seen | undefined): Promise<void> {
    const { driver, attempt, inputs, olds } = this;
    const replacing = isRebuildAsked(olds, inputs.generation);
    await attempt.step(`check the root disk of ${inputs.name}`, async () => {
      if (!replacing) await judgeUnaskedBuild(attempt, driver, { inputs, olds, seen, plan: this.plan });
      else if (seen && !seen.unfinished) refuseIfProtected(attempt, inputs.name);
    });
    const hostKey = generateKeyPair(this.identity.hostname);
    this.mark = { ...this.mark, hostKey: hostKey.publicKey };
    const seed = renderSeed({
      ...inputs,
      hostKey,
      nics: this.plan.nics,
      hostname: this.identity.hostname,
      instanceId: `keelson-${incarnationOf(this.plan)}`,
      deployPublicKey: inputs.deployKey.publicKey,
      guestAgent: driver.guestAgent,
    });
    const misplaced = await this.move.checkedRelocations(this.plan, seen);
    await driver.preflight?.(attempt, beforeRelocation(this.plan, misplaced), seen, inputs.image.path);
    if (olds && seen && !seen.unfinished) await takeTurn(attempt, inputs, olds, seen);
    const strays = seen?.macs.filter((mac) => ![...Object.values(this.identity.macs), ...this.retired].includes(mac));
    if (strays?.length) attempt.warn(`the rebuilt VM lacks the NICs that were added by hand: ${strays.join(", ")}.`);
    this.guest.noteBuild();
    this.unbuilt = replacing || !olds;
    this.checkpoint();
    const running = seen && seen.state !== "off";
    if (running) await stopForErasure(attempt, driver, seen);
    let stopped = running ? await driver.find(attempt, this.plan) : seen;
    if (stopped && misplaced.length > 0) {
      await relocate(this.move.end(this.plan), stopped);
      stopped = await driver.find(attempt, this.plan);
      this.mark = { ...this.mark, move: stopped?.mark?.move };
    }
    const formerPlacement = olds && changesPool(olds, inputs) ? olds.placement : undefined;
    await driver.build(attempt, this.plan, { base: inputs.image.path, seed, replacing, formerPlacement }, stopped);
    this.unbuilt = false;
    this.checkpoint();
  }

  private async adjust(found: Seen): Promise<boolean> {
    const { driver, attempt, inputs, olds } = this;
    let seen = found;
    const { hostKey, adopted, generation, root } = seen.mark ?? this.mark;
    // A VM that was adopted before marks named the root leaves no doubt only if it has one disk.
    const learnt = adopted && seen.systemDiskCount === 1 ? seen.bootDisk : undefined;
    this.mark = { ...this.mark, hostKey, adopted, generation, root: root ?? learnt };
    if (lacksRoot(seen))
      await attempt.step(`check the root disk of ${inputs.name}`, async () => judgeDetachedRoot(attempt, inputs));
    if (!olds) this.guest.noteFound();
    const misplaced = await this.move.checkedRelocations(this.plan, seen);
    await driver.preflight?.(attempt, beforeRelocation(this.plan, misplaced), seen);
    this.checkpoint();

    if (seen.state === "off" || (inputs.power === "off" && !inputs.stageRestarts)) {
      this.guest.booted = inputs.power === "on";
      await restartInto(attempt, driver, this.plan, seen);
      return false;
    }
    if (seen.state === "paused") {
      // Saved memory fits only the disks and hardware that it was saved with.
      await driver.start(attempt, seen);
      seen = (await driver.find(attempt, this.plan)) ?? seen;
    }
    const drifts = misplaced.length === 0 && driver.drift(this.plan, seen).length > 0;
    if (drifts) await driver.configure(attempt, this.plan, seen);
    else if (!sameValue(seen.mark, this.mark)) await driver.mark(attempt, this.plan, seen);
    return misplaced.length > 0 || driver.needsRestart(this.plan, seen);
  }

  private checkpoint(): void {
    this.recorded = true;
    this.attempt.checkpoint(this.outputs());
  }

  private outputs(): MachineOutputs {
    const { driver, inputs, olds } = this;
    const { record, relocations, far } = this.move;
    const isMoving = record !== undefined || olds?.move !== undefined || olds?.staged.from !== undefined;
    const unchanged = olds?.ready && !isMoving && PLAN_KEYS.every((key) => sameValue(olds[key], inputs[key]));
    return {
      ...this.identity,
      ...outputsOfMark(this.plan),
      ...this.guest.outputs,
      retired: this.retired.length > 0 ? this.retired : undefined,
      unbuilt: this.unbuilt || undefined,
      staged: unchanged ? olds.staged : stagedChange(driver.kind, this.plan, this.revision, record && far),
      move: record,
      relocations,
    };
  }
}
