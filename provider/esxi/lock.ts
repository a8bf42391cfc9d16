import { PassThrough } from "node:stream";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { CommandError, type Shell } from "../ssh/shell";
import { waitFor } from "./commands";

const LOCK = "/tmp/keelson.lock";
const BUSY = 75;
const WAIT_SECONDS = 1800;
const HEARTBEAT_MS = 20_000;

/* eslint-disable no-restricted-syntax -- It removes only the lock. */
/**
 * Holds the lock for as long as its input lives, so a plugin that is killed or cut off leaves none behind. A run takes
 * it by making a link named after the dead or missing holder, which only one run can do. It then reads the holder
 * again, in case the lock had changed hands meanwhile. If the shell has `read -t`, a silent run loses the lock sooner
 * than its connection.
 */
const HOLD = `mkdir -p "$1" || exit
first=$(cat "$1/pid" 2>/dev/null); holder=$first
while :; do
  [ -n "$holder" ] && kill -0 "$holder" 2>/dev/null && exit ${BUSY}
  ln -s $$ "$1/after.$holder" 2>/dev/null && break
  holder=$(readlink "$1/after.$holder") || exit ${BUSY}
done
[ "$(cat "$1/pid" 2>/dev/null)" = "$first" ] || exit ${BUSY}
trap 'mv "$1" "$1.$$" && rm -rf "$1.$$"' EXIT; trap exit HUP PIPE TERM
echo $$ >"$1/pid"; echo held
patience=; echo | read -t 1 beat 2>/dev/null && patience="-t 120"
while read $patience beat; do :; done`;
/* eslint-enable no-restricted-syntax */

interface Hold {
  /** Lets go, and resolves when the host has. */
  release(): Promise<unknown>;
  readonly ended: Promise<unknown>;
}

interface Shared {
  users: number;
  readonly hold: Promise<Hold>;
}

const holds = new WeakMap<Shell, Shared>();

/** Keeps other runs from changing the host while the work runs. Calls in one plugin share the lock. */
export async function locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result> {
  const shared = holds.get(context.host) ?? startSharedHold(context);
  shared.users++;
  try {
    await shared.hold;
    return await work();
  } finally {
    if (--shared.users === 0) {
      forget(context.host, shared);
      await shared.hold.then((hold) => hold.release(), ignore);
    }
  }
}

function startSharedHold(context: Context): Shared {
  const what = `another run of Keelson to release ${LOCK}`;
  const hold = context.step("lock the host", () => waitFor(context, what, WAIT_SECONDS, () => tryHold(context.host)));
  const shared = { users: 0, hold };
  holds.set(context.host, shared);
  void hold.then(({ ended }) => ended, ignore).then(() => forget(context.host, shared));
  return shared;
}

function forget(host: Shell, shared: Shared): void {
  if (holds.get(host) === shared) holds.delete(host);
}

function tryHold(host: Shell): Promise<Hold | undefined> {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  const session = host.run(script(HOLD, LOCK), { stdin, stdout, staysOpen: true });
  const ended = session.catch(ignore);
  return new Promise((resolve, reject) => {
    stdout.once("data", () => {
      const heartbeat = setInterval(() => stdin.writable && stdin.write("\n"), HEARTBEAT_MS);
      void ended.then(() => clearInterval(heartbeat));
      resolve({ ended, release: () => (stdin.end(), ended) });
    });
    session.then(
      (result) => (result.code === BUSY ? resolve(undefined) : reject(new CommandError("sh", result))),
      reject,
    );
  });
}

function ignore(): void {}
