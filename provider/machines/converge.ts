import { randomBytes } from "node:crypto";
import { renderSeed } from "../../core/cloud-init/seed";
import { messageOf, UserError } from "../../core/errors";
import { machineUuid } from "../../core/names";
import { sameValue } from "../../core/objects";
import type { OwnerMark } from "../../core/owner-mark";
import type { GuestSettings, MachineIdentity, MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Attempt, Readiness } from "../plugin/resource";
import { generateKeyPair } from "../ssh/keygen";
import { installDeployKey } from "./deploy-key";
import type { Driver, SeenVm, VmPlan } from "./driver";
import { Guest, type Reached } from "./guest";
import { changeGuest, settingsOf } from "./guest-settings";
import { adoptedIdentity, ownershipOf, refuseUnlike } from "./ownership";
import {
  fixedAddress,
  identityOf,
  incarnationOf,
  PLAN_KEYS,
  planOf,
  retiredBy,
  stagedChange,
  storedPlan,
} from "./plan";
import { isRebuildAsked, judgeUnaskedBuild, needsBuild, refuseIfProtected, stopForErasure } from "./root-disk";
import { restartInto } from "./staged";
import { takeTurn } from "./turn";

/** A guest that an interrupted run set up, perhaps from other inputs. */
const UNKNOWN_SETTINGS = { network: "", disks: "", password: "unknown", sshKeys: [], mounts: [] };

const UNWAITED_SECONDS = 5;

/** One create or update of a machine: inspects the VM, then does whatever is still to do. */
export class Convergence<Placement, Attachment, Seen extends SeenVm> {
  private identity: MachineIdentity;
  private mark: OwnerMark;
  /** What the guest holds now. */
  private held: GuestSettings;
  private addresses: readonly string[];
  private retired: readonly string[];
  private keyPending: boolean;
  private unbuilt = false;
  private recorded = false;
  private built = false;
  private booted = false;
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
    this.keyPending = olds?.keyPending === true;
    this.held = olds?.guest ?? this.wanted;
    const leasedBefore = olds && olds.guest.address === "" && this.wanted.address === "" ? olds.addresses : [];
    this.addresses = leasedBefore.length > 0 ? leasedBefore : this.plan.nics.map((nic) => fixedAddress(nic) ?? "");
  }

  async run(): Promise<MachineOutputs> {
    const { driver, attempt, inputs } = this;
    try {
      const restartFollows = await driver.locked(attempt, () => this.convergeVm());
      if (inputs.power === "on") await this.convergeGuest(restartFollows);
      if (!(restartFollows && inputs.stageRestarts)) this.retired = [];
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
    return planOf(this.inputs, this.identity, this.mark, this.retired);
  }

  private get wanted(): GuestSettings {
    return settingsOf(this.inputs, this.plan);
  }

  /** Does all that needs no restart of a running guest, and says whether one is still needed. */
  private async convergeVm(): Promise<boolean> {
    const { driver, attempt, inputs, olds } = this;
    const seen = await driver.find(attempt, this.plan);
    const ownership = await attempt.step(
      `check who owns ${this.identity.vmName}`,
      async () => seen && ownershipOf(seen, inputs, olds?.name),
    );
    if (seen && !olds && (ownership === "adopting" || seen.mark?.adopted)) {
      this.identity = adoptedIdentity(this.identity, inputs, seen);
    } else if (seen) this.identity = { ...this.identity, vmName: seen.vmName, uuid: seen.uuid };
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
    this.held = this.wanted;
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
    await driver.preflight?.(attempt, this.plan, seen, inputs.image.path);
    if (olds && seen && !seen.unfinished) await takeTurn(attempt, inputs, olds, seen);
    const strays = seen?.macs.filter((mac) => ![...Object.values(this.identity.macs), ...this.retired].includes(mac));
    if (strays?.length) attempt.warn(`the rebuilt VM lacks the NICs that were added by hand: ${strays.join(", ")}.`);
    this.held = this.wanted;
    this.built = this.booted = true;
    this.keyPending = false;
    this.unbuilt = replacing || !olds;
    this.checkpoint();
    const running = seen && seen.state !== "off";
    if (running) await stopForErasure(attempt, driver, seen);
    const stopped = running ? await driver.find(attempt, this.plan) : seen;
    await driver.build(attempt, this.plan, { base: inputs.image.path, seed, replacing }, stopped);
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
    if (!olds) this.held = { ...this.wanted, ...(inputs.wait && !adopted && UNKNOWN_SETTINGS) };
    await driver.preflight?.(attempt, this.plan, seen);
    this.checkpoint();

    if (seen.state === "off" || (inputs.power === "off" && !inputs.stageRestarts)) {
      this.booted = inputs.power === "on";
      await restartInto(attempt, driver, this.plan, seen);
      return false;
    }
    if (seen.state === "paused") {
      // Saved memory fits only the disks and hardware that it was saved with.
      await driver.start(attempt, seen);
      seen = (await driver.find(attempt, this.plan)) ?? seen;
    }
    if (driver.drift(this.plan, seen).length > 0) await driver.configure(attempt, this.plan, seen);
    else if (!sameValue(seen.mark, this.mark)) await driver.mark(attempt, this.plan, seen);
    return driver.needsRestart(this.plan, seen);
  }

  /** The guest learns its new settings first, so that it comes back from a restart with them. */
  private async convergeGuest(restartFollows: boolean): Promise<void> {
    const { driver, attempt, inputs, olds, plan } = this;
    const guest = new Guest(attempt, driver, inputs, plan);
    if (this.keyPending) await this.installKey();
    const changed = !sameValue(this.held, this.wanted) && (await this.changeSettings(guest, restartFollows));
    if (restartFollows && !inputs.stageRestarts) await this.restart();

    const unproven = this.booted || (!this.mark.adopted && !(olds?.ready && olds.wait));
    // Its new address may come only with the restart that its cluster has yet to make.
    const inTransit = changed && restartFollows && inputs.stageRestarts;
    const reached = inputs.wait && unproven && !inTransit ? this.accept(await guest.reach()) : undefined;
    if (changed) this.held = this.wanted;
    const known = reached ? [reached.address, ...this.addresses] : this.addresses;
    this.addresses = await guest.addresses(known, inputs.wait || !this.built);
  }

  private async installKey(): Promise<void> {
    const { driver, attempt, inputs, plan } = this;
    try {
      const seconds = this.booted && inputs.wait ? inputs.bootTimeoutSeconds : UNWAITED_SECONDS;
      await installDeployKey(attempt, driver, inputs, plan, seconds);
      this.keyPending = false;
    } catch (error) {
      if (inputs.wait || attempt.signal.aborted) throw error;
      attempt.warn(messageOf(error));
    }
  }

  /** Says whether it did: a guest that is not to be waited for gets one short chance. */
  private async changeSettings(guest: Guest<Placement, Attachment>, restartFollows: boolean): Promise<boolean> {
    const { attempt, inputs, plan, held, wanted } = this;
    const reached = await guest
      .reach(this.formerPlan(), inputs.wait ? undefined : UNWAITED_SECONDS)
      .catch((error: unknown) => {
        if (inputs.wait || attempt.signal.aborted) throw error;
        attempt.warn(
          "the guest does not answer, so what changes inside it is still to do. Set wait: true to wait for it.",
        );
      });
    if (!reached) return false;
    const { shell } = this.accept(reached);
    await changeGuest(attempt, { shell, inputs, plan, held, restartFollows });
    this.booted ||= !restartFollows && held.network !== wanted.network;
    if (this.booted || restartFollows) shell.disconnect();
    return true;
  }

  private async restart(): Promise<void> {
    const { driver, attempt, plan } = this;
    this.booted = true;
    await driver.locked(attempt, async () => {
      const seen = await driver.find(attempt, plan);
      if (seen?.mark?.deployment === plan.mark.deployment) await restartInto(attempt, driver, plan, seen);
    });
  }

  /** Where the guest was before its network changed, if it did. */
  private formerPlan(): VmPlan<Placement, Attachment> | undefined {
    const { olds, held, attempt, mark } = this;
    if (!olds || held.network === this.wanted.network) return undefined;
    const former = storedPlan(attempt, olds);
    const nics = former.nics.slice(0, 1).map((nic) => ({ ...nic, address: held.address || undefined }));
    return { ...former, mark, nics };
  }

  /** cloud-init's errors fail the run that built the machine. Later runs only repeat them, as nothing would cure them. */
  private accept(reached: Reached): Reached {
    const { errors, warnings } = reached;
    if (this.built && errors.length > 0) {
      throw new UserError(
        `${this.inputs.host}: first boot of ${this.inputs.name}: cloud-init failed: ${errors.join("; ")}. ` +
          "Run up again to accept the machine as it is, or correct its userData and raise its generation.",
      );
    }
    for (const message of [...errors, ...warnings]) this.attempt.warn(`cloud-init: ${message}`);
    return reached;
  }

  private checkpoint(): void {
    this.recorded = true;
    this.attempt.checkpoint(this.outputs());
  }

  private outputs(): MachineOutputs {
    const { driver, inputs, olds, mark, addresses } = this;
    const unchanged = olds?.ready && PLAN_KEYS.every((key) => sameValue(olds[key], inputs[key]));
    return {
      ...this.identity,
      nonce: mark.nonce,
      incarnation: incarnationOf(this.plan),
      hostKey: mark.hostKey ?? "",
      adopted: mark.adopted === true,
      address: addresses[0] ?? "",
      addresses: addresses.filter(Boolean),
      guest: this.held,
      retired: this.retired.length > 0 ? this.retired : undefined,
      unbuilt: this.unbuilt || undefined,
      keyPending: this.keyPending || undefined,
      staged: unchanged ? olds.staged : stagedChange(driver.kind, this.plan, this.revision),
    };
  }
}
