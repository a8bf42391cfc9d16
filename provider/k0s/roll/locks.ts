import { PassThrough, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../../core/errors";
import { newestRecord, ROLL_RECORD, type RollRecord } from "../../../core/k0s/roll";
import { K0S_FOLDER } from "../../../core/k0s/service";
import { script } from "../../../core/quoting";
import type { ControlPlane } from "../control-plane";
import type { Member } from "../member";

/** A holder that is silent for this long loses its lock. One whose connection closes loses it at once. */
export const SILENCE_SECONDS = 90;
const HEARTBEAT_MS = 20_000;
const RELEASE_MS = 2000;

/** Locks k0s's folder itself, so that nothing is left behind. */
const HOLD = `command -v flock >/dev/null || { echo "flock is not installed" >&2; exit 1; }
exec 9<${K0S_FOLDER}
flock -n "$1" 9 || { echo busy; exit; }
printf 'held %s\\n' "$(cat ${ROLL_RECORD} 2>/dev/null)"
while timeout ${SILENCE_SECONDS} sh -c 'read -r beat' 9<&-; do echo; done`;

/** Another run holds a controller's lock. */
export class Busy extends UserError {}

interface Hold {
  /** The controller's record when the lock was taken. */
  readonly record: string;
  release(): Promise<unknown>;
}

/** A lock on each controller that answers. A roll holds them alone, and the steps of an `up` share them. */
export class ControllerLocks {
  private readonly holds = new Map<Member, Hold>();

  constructor(
    private readonly plane: ControlPlane,
    private readonly mode: "shared" | "exclusive",
  ) {}

  get held(): Member[] {
    return [...this.holds.keys()];
  }

  get record(): RollRecord | undefined {
    const texts = [...this.holds.values()].map(({ record }) => record);
    return newestRecord(texts, this.plane.controllers[0]?.owner.clusterId ?? "");
  }

  /** Takes those that are not held, as after a reboot, and gives the errors of the controllers that it could not ask. */
  async take(): Promise<unknown[]> {
    const lacking = this.plane.controllers.filter((each) => each.facts.running && !this.holds.has(each));
    const results = await Promise.allSettled(lacking.map((controller) => this.takeOn(controller)));
    const errors = results.flatMap((result): unknown[] => (result.status === "rejected" ? [result.reason] : []));
    const busy = errors.find((error) => error instanceof Busy);
    if (busy) throw busy;
    return errors;
  }

  async release(): Promise<void> {
    await Promise.all([...this.holds.values()].map((hold) => hold.release()));
    this.holds.clear();
  }

  private takeOn(controller: Member): Promise<void> {
    const stdin = new PassThrough();
    const heartbeat = setInterval(() => stdin.writable && stdin.write("\n"), HEARTBEAT_MS).unref();
    const release = (): Promise<unknown> => (stdin.end(), Promise.race([ended, sleep(RELEASE_MS, 0, { ref: false })]));
    let [answer, hold]: [string, Hold | undefined] = ["", undefined];
    let settle: (error?: unknown) => void = () => undefined;
    const taken = new Promise<void>((resolve, reject) => (settle = (error) => (error ? reject(error) : resolve())));
    const stdout = new Writable({
      write: (chunk: Buffer, _encoding, done): void => {
        const record = hold ? undefined : /^held (.*)\n/.exec((answer += chunk.toString()))?.[1];
        if (record !== undefined) {
          this.holds.set(controller, (hold = { record, release }));
          settle();
        }
        done();
      },
    });
    const ended = controller
      .run(script(HOLD, this.mode === "shared" ? "-s" : "-x"), { stdin, stdout, staysOpen: true })
      .then(() => {
        const isBusy = answer.startsWith("busy");
        throw isBusy ? new Busy(`${controller.name} is locked`) : new UserError(`${controller.name} gave no lock`);
      })
      .catch((error: unknown) => {
        clearInterval(heartbeat);
        if (this.holds.get(controller) === hold) this.holds.delete(controller);
        settle(error);
      });
    return taken;
  }
}
