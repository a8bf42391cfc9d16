import { PassThrough, Writable } from "node:stream";
import { UserError } from "../../core/errors";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { perHost } from "../per-host";

const WAIT_SECONDS = 1800;
const HEARTBEAT_MS = 20_000;
/** Long enough for the next resource of the same run to arrive. */
const LINGER_MS = 1000;

/**
 * Locks the virsh program itself: every user can open it, and nothing is left behind. The kernel frees the lock when
 * the connection ends, and a holder that sends no heartbeat for 90 s loses it. macOS has no flock, and gets no lock.
 */
const HOLD = `program=$(command -v virsh) && command -v flock >/dev/null || { echo held; exec cat >/dev/null; }
exec 9<"$program"
flock -n 9 || { echo waiting; flock -w "$1" 9 || exit 1; }
echo held
while timeout 90 sh -c 'read -r beat' 9<&-; do echo; done`;

/** The host's lock, shared by all the changes of this run. */
class HostLock {
  private users = 0;
  private holding: { readonly taken: Promise<void>; readonly input: PassThrough } | undefined;
  private release: NodeJS.Timeout | undefined;

  async holdDuring<Result>(context: Context, work: () => Promise<Result>): Promise<Result> {
    this.users++;
    clearTimeout(this.release);
    try {
      await context.step("connect and take the host's lock", () => (this.holding ??= this.take(context)).taken);
      return await work();
    } finally {
      if (--this.users === 0) this.release = setTimeout(() => this.unlock(), LINGER_MS).unref();
    }
  }

  private unlock(): void {
    this.holding?.input.end();
    this.holding = undefined;
  }

  private take(context: Context): NonNullable<HostLock["holding"]> {
    const input = new PassThrough();
    const heartbeat = setInterval(() => input.writable && input.write("\n"), HEARTBEAT_MS).unref();
    const taken = new Promise<void>((resolve, reject) => {
      const stdout = new Writable({
        write(chunk: Buffer, _encoding, done): void {
          if (chunk.includes("waiting")) context.progress("waiting for another Keelson run on this host");
          if (chunk.includes("held")) resolve();
          else if (!chunk.includes("waiting")) return done();
          clearTimeout(silence);
          done();
        },
      });
      const silence = setTimeout(
        () => input.destroy(new UserError("timed out: the host gave no answer for 60 s")),
        60_000,
      ).unref();
      context.host
        .run(script(HOLD, String(WAIT_SECONDS)), { stdin: input, stdout, staysOpen: true })
        .then(
          ({ stderr }) => reject(new UserError(stderr.trim() || `another run has held it for ${WAIT_SECONDS} s`)),
          reject,
        )
        .finally(() => {
          clearInterval(heartbeat);
          clearTimeout(silence);
          if (this.holding?.input === input) this.holding = undefined;
        });
    });
    return { taken, input };
  }
}

const lockOf = perHost(() => new HostLock());

export function locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result> {
  return lockOf(context).holdDuring(context, work);
}
