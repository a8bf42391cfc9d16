import { UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import { isBetweenPools, isHost, type MoveStep, nextStep, standingOf } from "../../core/moving";
import type { SeenVm } from "../machines/driver";
import { checkCopies, measure, type Measured, refuseSnapshots } from "./checks";
import type { End } from "./end";
import type { DiskMove } from "./mover";

const arrival = lazy<typeof import("../libvirt/arrival")>(__filename, "../libvirt/arrival");

export interface Sighting {
  readonly step: Exclude<MoveStep, "two" | "unfinished">;
  readonly here: SeenVm | undefined;
  readonly there: SeenVm | undefined;
}

/**
 * A machine's way from the far host to the near one, or back. At every instant at most one of its two VMs can start,
 * and their marks say how far it has come, so any run can go on from there.
 */
export class HostMove {
  constructor(
    readonly near: End,
    readonly far: End,
  ) {}

  private get ways(): Record<"backOut" | "finishThere", string> {
    const { near, far } = this;
    return {
      backOut: `To go back to it, set host: ${far.host} and movedFrom: ${near.host}.`,
      finishThere: `Set host: ${far.host} and movedFrom: ${near.host}, and run up first.`,
    };
  }

  /** Throws where going on could run two VMs, or lose the newer disks. `isNew` if the state has it on the far host. */
  async look(isNew = false): Promise<Sighting> {
    const { near, far } = this;
    const here = await near.find();
    // Nothing on the far host can start before the VM here has `left`, so that host need not answer.
    const isAlone = standingOf(here) === "leaving" || (standingOf(here) === "settled" && !isNew);
    const there = isAlone ? undefined : await far.find();
    const step = nextStep(standingOf(here), standingOf(there));
    const third = [elsewhere(here, far), elsewhere(there, near)].find(Boolean);
    if (third) {
      throw new UserError(`${near.machine} is in the middle of a move with ${third}. Finish that, or back out, first.`);
    }
    if (step === "unfinished") {
      throw new UserError(`${near.machine} has moved to ${far.host}, and has yet to finish. ${this.ways.finishThere}`);
    }
    if (step !== "two") return { step, here, there };
    throw new UserError(
      `${near.host} and ${far.host} both have a VM of ${near.machine}, and nothing was changed. ` +
        "If they are one server, undo the change and give the machine another pool. If not, remove the copy.",
    );
  }

  /** Refuses what cannot move, before anything is stopped. Says what there is to copy. */
  async check(there: SeenVm, occasion: "preview" | "run"): Promise<(DiskMove & Measured)[]> {
    const { near, far } = this;
    const held = await far.step(`check that ${far.machine} can move`, async () => {
      if (isBetweenPools(there.mark?.move?.stage))
        throw new UserError("its change of pool has yet to finish. Do that first.");
      await refuseSnapshots(far, there);
      const strays = await far.mover.strays(far.context, far.plan, there);
      if (strays.length > 0) {
        throw new UserError(`the VM has what a move cannot take along: ${strays.join(", ")}. Detach that first.`);
      }
      const disks = await far.mover.heldDisks(far.context, far.plan, there);
      return { disks, sizes: await measure(far, disks) };
    });
    const moves = arrival()
      .destinationsOf(near, there, held.disks)
      .map((move, index) => ({ bytes: 0, capacity: 0, ...held.sizes[index], ...move }));
    await near.step(`check the host for ${near.machine}`, async () => {
      await arrival().checkArrival(this, there, moves, occasion);
      const placed = moves.filter(({ to }) => to !== "");
      await checkCopies(near, placed, occasion);
    });
    return moves;
  }

  /** Shuts the far VM down for good, copies its disks, and defines the near one, which it leaves off. */
  async carry(moves: readonly DiskMove[]): Promise<void> {
    const { near, far } = this;
    const { machine, host: peer } = near;
    const there = await far.onVm(`shut down ${machine}`, async (seen) => {
      await far.mover.bar(far.context, far.plan, seen, { stage: "leaving", peer });
      return seen;
    });
    await near.context.step(`copy ${machine} from ${far.host}`, () => arrival().copyMachine(this, there, moves));
    await far.onVm(`hand ${machine} over`, async (seen) => {
      far.requireBarred(seen, "Run up again to copy what has changed.");
      await far.markMove(seen, { stage: "left", peer });
    });
    await near.step(`define ${machine}`, () => arrival().defineMachine(this, there, moves));
  }

  /** For a cluster's step: all that is left to do before the near VM may start. */
  async arrive(): Promise<void> {
    const { step, there } = await this.look();
    if (step === "lost") throw new UserError(`neither ${this.near.host} nor ${this.far.host} has ${this.near.machine}`);
    if (step === "carry" && there) await this.carry(await this.check(there, "run"));
    if (step === "boot") await this.requireSourceBarred(there);
  }

  /** Before the near VM starts. */
  async requireSourceBarred(there: SeenVm | undefined): Promise<void> {
    const { far } = this;
    if (there)
      await far.context.step(`look at ${far.machine}`, async () => far.requireBarred(there, this.ways.backOut));
  }

  /** Once the near VM has answered: the far one goes. */
  async finish(): Promise<void> {
    const { near, far } = this;
    await near.onVm(`note that ${near.machine} has answered`, (seen) =>
      near.markMove(seen, { stage: "answered", peer: far.host }),
    );
    if (await far.find()) {
      await far.onVm(`remove what ${far.machine} has left`, async (seen) => {
        far.requireBarred(seen, "Save what you need of it, and remove it by hand.");
        await far.mover.leave(far.context, far.plan, seen, far.keeping);
      });
    }
    await near.onVm(`end the move of ${near.machine}`, async (seen) => {
      await near.mover.dropCopies(near.context, near.plan);
      await near.markMove(seen, undefined);
    });
  }
}

/** The host that a VM is moving to or from, if that is not the given one. */
function elsewhere(vm: SeenVm | undefined, other: End): string | undefined {
  const { stage, peer } = vm?.mark?.move ?? {};
  return stage === "leaving" || isHost(peer, other.context.config) ? undefined : peer;
}
