import { messageOf, UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import { sameValue } from "../../core/objects";
import type { GuestSettings, MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { changedDevices, type End } from "../moving/end";
import type { Context } from "../plugin/context";
import type { Readiness } from "../plugin/resource";
import { installDeployKey } from "./deploy-key";
import type { Driver, SeenVm, VmPlan } from "./driver";
import { Guest, type Reached } from "./guest";
import { changeGuest, mountDisks, settingsOf } from "./guest-settings";
import { fixedAddresses, storedPlan } from "./plan";
import { restartInto } from "./staged";

/** A guest that an interrupted run set up, perhaps from other inputs. */
const UNKNOWN_SETTINGS = { network: "", disks: "", password: "unknown", sshKeys: [], mounts: [] };

const UNWAITED_SECONDS = 5;

const copyGuest = lazy<typeof import("../copy/guest")>(__filename, "../copy/guest");

/** The second half of a machine's create or update: what is still to do inside its guest. */
export class GuestConvergence<Placement, Attachment, Seen extends SeenVm> {
  /** Whether this run has started the guest. */
  booted = false;
  private built = false;
  /** What the guest holds now. */
  private held: GuestSettings;
  private addresses: readonly string[];
  private keyPending: boolean;

  /** The plan changes while the VM is inspected, so it is asked for anew each time. */
  constructor(
    private readonly driver: Driver<Placement, Attachment, Seen>,
    private readonly attempt: Context,
    private readonly inputs: MachineInputs<Placement, Attachment>,
    private readonly olds: (MachineInputs<Placement, Attachment> & MachineOutputs & Readiness) | undefined,
    private readonly currentPlan: () => VmPlan<Placement, Attachment>,
  ) {
    this.keyPending = olds?.keyPending === true;
    this.held = olds?.guest ?? this.wanted;
    const leasedBefore = olds && olds.guest.address === "" && this.wanted.address === "" ? olds.addresses : [];
    this.addresses =
      leasedBefore.length > 0 ? leasedBefore : fixedAddresses(this.plan.nics).map((address) => address ?? "");
  }

  /** The guest gets a new seed, and with it all its settings and the deploy key. */
  noteBuild(): void {
    this.held = this.wanted;
    this.built = this.booted = true;
    this.keyPending = false;
  }

  /** The state had no record of this guest. */
  noteFound(): void {
    this.held = { ...this.wanted, ...(this.inputs.wait && !this.plan.mark.adopted && UNKNOWN_SETTINGS) };
  }

  /** The guest may have been told of disks as another kind of host shows them. */
  noteOtherDevices(): void {
    if (this.wanted.mounts.length > 0) this.held = { ...this.held, disks: "" };
  }

  /**
   * While the guest still runs on the host that it leaves, it learns all that it needs to come up on the new one. Says
   * whether it is fit for that host's kind of hardware.
   */
  async beforeLeaving(far: End): Promise<boolean> {
    const { attempt, inputs, plan } = this;
    const guest = new Guest(far.context, far.driver, inputs, { ...far.plan, mark: plan.mark });
    if (far.kind !== this.driver.kind) {
      const reached = await this.tryReaching(guest);
      if (!reached) return false;
      await copyGuest().prepareGuestForKvm(attempt, reached.shell, changedDevices(far.plan, plan), plan.mark.adopted);
    }
    if (!sameValue(this.held, this.wanted) && (await this.changeSettings(guest, true))) this.held = this.wanted;
    return true;
  }

  get outputs(): Pick<MachineOutputs, "address" | "addresses" | "guest" | "keyPending"> {
    const { addresses, held, keyPending } = this;
    return {
      address: addresses[0] ?? "",
      addresses: addresses.filter(Boolean),
      guest: held,
      keyPending: keyPending || undefined,
    };
  }

  private get plan(): VmPlan<Placement, Attachment> {
    return this.currentPlan();
  }

  private get wanted(): GuestSettings {
    return settingsOf(this.inputs, this.plan);
  }

  /** The guest learns its new settings first, so that it comes back from a restart with them. */
  async run(restartFollows: boolean): Promise<void> {
    const { driver, attempt, inputs, olds, plan } = this;
    const guest = new Guest(attempt, driver, inputs, plan);
    if (this.keyPending) await this.installKey();
    const changed = !sameValue(this.held, this.wanted) && (await this.changeSettings(guest, restartFollows));
    if (restartFollows && !inputs.stageRestarts) await this.restart();

    const unproven = this.booted || (!plan.mark.adopted && !(olds?.ready && olds.wait));
    // Its new address may come only with the restart that its cluster has yet to make.
    const inTransit = changed && restartFollows && inputs.stageRestarts;
    const reached = inputs.wait && unproven && !inTransit ? await this.awaitBoot() : undefined;
    if (reached && changed && restartFollows && !reached.ran) await mountDisks(attempt, reached.shell, inputs);
    if (changed) this.held = this.wanted;
    const known = reached ? [reached.address, ...this.addresses] : this.addresses;
    this.addresses = await guest.addresses(known, inputs.wait || !this.built);
  }

  private async awaitBoot(): Promise<Reached> {
    const guest = new Guest(this.attempt, this.driver, this.inputs, this.plan, this.built ? "first" : "fresh");
    return this.accept(await guest.reach());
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

  /** A guest that is not to be waited for gets one short chance. */
  private tryReaching(guest: Guest<unknown, unknown>): Promise<Reached | undefined> {
    const { attempt, inputs } = this;
    return guest.reach(this.formerPlan(), inputs.wait ? undefined : UNWAITED_SECONDS).catch((error: unknown) => {
      if (inputs.wait || attempt.signal.aborted) throw error;
      attempt.warn(
        "the guest does not answer, so what changes inside it is still to do. Set wait: true to wait for it.",
      );
      return undefined;
    });
  }

  /** Says whether it did. */
  private async changeSettings(guest: Guest<unknown, unknown>, restartFollows: boolean): Promise<boolean> {
    const { attempt, inputs, plan, held, wanted } = this;
    const reached = await this.tryReaching(guest);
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
    const { olds, held, attempt, plan } = this;
    if (!olds || held.network === this.wanted.network) return undefined;
    const former = storedPlan(attempt, olds);
    const nics = former.nics.slice(0, 1).map((nic) => ({ ...nic, address: held.address || undefined }));
    return { ...former, mark: plan.mark, nics };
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
}
