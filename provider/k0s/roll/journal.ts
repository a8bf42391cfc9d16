import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../../../core/errors";
import { quorumOf } from "../../../core/k0s/quorum";
import { ROLL_FORMAT, ROLL_RECORD, type RollProgress } from "../../../core/k0s/roll";
import { Fatal, poll } from "../../concurrency";
import type { ControlPlane } from "../control-plane";
import type { ClusterName } from "../member";
import { Busy, ControllerLocks, SILENCE_SECONDS } from "./locks";

/** Long enough for a run that has just ended or been killed to let go. */
const BUSY_SECONDS = 3;
const OPEN_SECONDS = 30;
const JITTER_MS = 300;

/** A roll's progress, kept on a majority of the controllers, under their locks. */
export class Journal {
  /** Nothing while no roll is unfinished. */
  progress: RollProgress | undefined;
  private sequence = 0;
  private readonly locks: ControllerLocks;

  constructor(
    private readonly plane: ControlPlane,
    private readonly name: ClusterName,
  ) {
    this.locks = new ControllerLocks(plane, "exclusive");
  }

  async open(): Promise<void> {
    const patientUntil = Date.now() + BUSY_SECONDS * 1000;
    await this.retry("the controllers to answer", Math.min(this.plane.timeoutSeconds, OPEN_SECONDS), () =>
      this.lockMajority().catch(async (error: unknown) => {
        if (!(error instanceof Busy)) throw error;
        // Two that start together may each have got some of the locks.
        await this.locks.release();
        await sleep(Math.random() * JITTER_MS);
        if (Date.now() < patientUntil) throw error;
        throw new Fatal(
          `Another roll, or an up, is at work on cluster ${this.name.cluster}. Try again when it has ended. ` +
            `One whose computer was cut off lets go within ${SILENCE_SECONDS} s.`,
        );
      }),
    );
    const { record } = this.locks;
    [this.progress, this.sequence] = [record?.roll, record?.sequence ?? 0];
  }

  /** With nothing, the roll has ended. */
  async save(roll: RollProgress | undefined): Promise<void> {
    await this.retry("the controllers to record the roll's progress", this.plane.timeoutSeconds, async () => {
      await this.lockMajority();
      if ((this.locks.record?.sequence ?? 0) > this.sequence) {
        throw new Fatal("another roll took over while this one was cut off from the controllers");
      }
      const record = { keelson: ROLL_FORMAT, clusterId: this.name.clusterId, sequence: ++this.sequence, roll };
      const text = `${JSON.stringify(record)}\n`;
      const writes = await Promise.allSettled(this.locks.held.map((each) => each.writeFile(ROLL_RECORD, text)));
      const errors = writes.flatMap((write): unknown[] => (write.status === "rejected" ? [write.reason] : []));
      const stored = writes.length - errors.length;
      // The next run may find what even one controller has stored.
      if (stored > 0 && roll) this.progress = roll;
      if (stored < quorumOf(this.plane.controllers.length)) throw new UserError(errors.map(messageOf).join("; "));
    });
    this.progress = roll;
  }

  close(): Promise<void> {
    return this.locks.release();
  }

  private async lockMajority(): Promise<void> {
    const errors = await this.locks.take();
    if (this.locks.held.length >= quorumOf(this.plane.controllers.length)) return;
    throw new UserError(errors.map(messageOf).join("; "));
  }

  private async retry(what: string, timeoutSeconds: number, work: () => Promise<void>): Promise<void> {
    const { context } = this.plane;
    let told = false;
    await poll({ what, timeoutSeconds, signal: context.signal }, async () => {
      await work().catch((error: unknown) => {
        const isNews = !told && !(error instanceof Fatal || error instanceof Busy);
        if (isNews) context.progress(`waiting for ${what}: ${messageOf(error)}`);
        told ||= isNews;
        throw error;
      });
      return true;
    });
  }
}
