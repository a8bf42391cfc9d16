import { UserError } from "../../core/errors";
import { type Cause, formatName } from "../../core/kubernetes/causes";
import { poll, type PollOptions } from "../concurrency";
import type { Context } from "../plugin/context";
import { describeCause, summarizeCause } from "./describe-cause";
import type { ClusterReader } from "./reader";

const PATIENCE_SECONDS = 60;

export type Listener = Pick<Context, "progress" | "warn">;

/** Thrown by an attempt of a wait that knows what stands in its way. */
export class HeldUp extends UserError {
  constructor(
    readonly obstacle: Cause,
    readonly reader: ClusterReader,
  ) {
    super(summarizeCause(obstacle));
  }
}

/**
 * Tells the user what a wait is held up by, while it lasts. Each cause is the status line at once. It is also one
 * warning, with its log: at once if something has failed, and after a while if something is only slow.
 */
export class Commentary {
  private readonly warned = new Set<string>();
  private readonly patientUntil: number;
  private shown = "";

  constructor(
    private readonly what: string,
    timeoutSeconds: number,
    private readonly secrets: readonly string[] = [],
  ) {
    this.patientUntil = Date.now() + Math.min(PATIENCE_SECONDS, timeoutSeconds / 2) * 1000;
  }

  get hasSpoken(): boolean {
    return this.shown !== "";
  }

  async tell(cause: Cause, reader: ClusterReader, listener: Listener): Promise<void> {
    const status = `Waiting for ${this.what}: ${summarizeCause(cause, this.secrets)}`;
    if (status !== this.shown) listener.progress((this.shown = status));
    const key = `${formatName(cause.owner ?? cause.object)} ${cause.reason}`;
    if (this.warned.has(key) || (!cause.failing && Date.now() < this.patientUntil)) return;
    this.warned.add(key);
    listener.warn(`Waiting for ${this.what}: ${await describeCause(reader, cause, this.secrets)}`);
  }
}

/** A `poll` whose attempts may throw `HeldUp`. It tells of that as it goes, and ends with the last one in full. */
export async function pollWithCauses<Result>(
  context: Context,
  options: Omit<PollOptions, "signal"> & { readonly secrets?: readonly string[] },
  attempt: () => Promise<Result | undefined | false>,
): Promise<Result> {
  const { what, timeoutSeconds, secrets } = options;
  const commentary = new Commentary(what, timeoutSeconds, secrets);
  let last: unknown;
  try {
    const result = await poll({ ...options, signal: context.signal }, async () => {
      last = undefined;
      return attempt().catch(async (error: unknown) => {
        last = error;
        if (error instanceof HeldUp) await commentary.tell(error.obstacle, error.reader, context);
        throw error;
      });
    });
    if (commentary.hasSpoken) context.progress(`Done waiting for ${what}`);
    return result;
  } catch (error) {
    if (!(last instanceof HeldUp) || context.signal.aborted) throw error;
    const cause = await describeCause(last.reader, last.obstacle, secrets);
    throw new Explained(last.obstacle, `gave up after ${timeoutSeconds} s waiting for ${what}: ${cause}`);
  }
}

/** A wait that failed, and whose message names the first cause. */
export class Explained extends UserError {
  constructor(
    readonly obstacle: Cause,
    message: string,
  ) {
    super(message);
  }
}
