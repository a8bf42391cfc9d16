import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../core/errors";

/** Gives the result of a query that starts after the call. Those who ask while one is under way share the next. */
export class SharedQuery<Result> {
  private running: Promise<unknown> = Promise.resolve();
  private next: Promise<Result> | undefined;

  take(query: () => Promise<Result>): Promise<Result> {
    return (this.next ??= this.running.then(() => {
      const started = query();
      this.next = undefined;
      this.running = started.catch(() => undefined);
      return started;
    }));
  }
}

/** Does some work once for the items of all who ask together, or while its last run is under way. */
export class Batch<Item, Result> {
  private readonly query = new SharedQuery<Result>();
  private readonly items: Item[] = [];

  take(item: Item, work: (items: readonly Item[]) => Promise<Result>): Promise<Result> {
    this.items.push(item);
    return this.query.take(() => work([...new Set(this.items.splice(0))]));
  }
}

/** Thrown inside `poll` to end it at once. */
export class Fatal extends UserError {}

export interface PollOptions {
  /** Completes "gave up after 30 s waiting for …". */
  readonly what: string;
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
  /** The longest pause between attempts; the first ones come sooner. @default 1000 */
  readonly intervalMs?: number;
  /** The pause after so long a wait, in place of one that doubles up to `intervalMs`. */
  readonly pauseAfter?: (waitedMs: number) => number;
  /** Whether an error is worth another attempt. One that is not ends the wait as it is. @default all but `Fatal` */
  readonly retries?: (error: unknown) => boolean;
}

/** Repeats an attempt until it returns a value. Its errors are retried, and the last one explains a timeout. */
export async function poll<Result>(
  {
    what,
    timeoutSeconds,
    signal,
    intervalMs = 1000,
    pauseAfter,
    retries = (error): boolean => !(error instanceof Fatal),
  }: PollOptions,
  attempt: () => Promise<Result | undefined | false>,
): Promise<Result> {
  const began = Date.now();
  const deadline = began + timeoutSeconds * 1000;
  for (let pause = Math.min(100, intervalMs); ; pause = Math.min(pause * 2, intervalMs)) {
    let reason = "";
    try {
      const result = await attempt();
      if (result !== undefined && result !== false) return result;
    } catch (error) {
      if (!retries(error)) throw error;
      reason = ` (last answer: ${messageOf(error)})`;
    }
    signal.throwIfAborted();
    if (Date.now() >= deadline) throw new UserError(`gave up after ${timeoutSeconds} s waiting for ${what}${reason}`);
    await sleep(pauseAfter?.(Date.now() - began) ?? pause, undefined, { signal });
  }
}
