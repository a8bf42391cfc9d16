import { hostname } from "node:os";
import { codeOf } from "../../core/errors";
import { say } from "../terminal";
import type { Finished } from "./programs";
import { nameOf, type StackState } from "./state";
import type { Workspace } from "./workspace";

export interface StackLock {
  readonly user: string;
  readonly host: string;
  readonly pid: number;
  readonly since: string;
}

/** Resources of these packages can be created again over what an interrupted create left. */
const RESUMABLE = /^(keelson|command|pulumi):/;

/** The locks that a self-managed backend names when it refuses to start. */
export function locksIn(message: string): StackLock[] {
  return [...message.matchAll(/created by (.*)@(\S+) \(pid (\d+)\) at (\S+)/g)].map(
    ([, user = "", host = "", pid, since = ""]) => ({ user, host, pid: Number(pid), since }),
  );
}

/** Whether the lock's owner is known to be gone. Of another computer's processes nothing is known. */
export function isStale({ host, pid }: StackLock): boolean {
  if (host !== hostname()) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Runs an operation, and once more if all that stopped it was a dead run's lock. Gives the exit code. */
export async function despiteStaleLocks(workspace: Workspace, operate: () => Promise<Finished>): Promise<number> {
  const { code, stderr } = await operate();
  const locks = code === 0 ? [] : locksIn(stderr);
  if (locks.length === 0) return code;

  // On a shared backend, another container may have our host name and process ids of its own.
  if (workspace.backend.local && locks.every(isStale)) {
    say("The run that locked the stack was killed, and its process is gone. Removing its lock.");
    await workspace.query("cancel", "--yes");
    return (await operate()).code;
  }
  for (const lock of locks) {
    const state = isStale(lock) ? "no longer runs here" : lock.host === hostname() ? "still runs" : "may still run";
    say(`${lock.user} locked the stack at ${lock.since}. That process, ${lock.pid} on ${lock.host}, ${state}.`);
  }
  say("Wait for it to end. If it was killed, remove its lock with: keelson pulumi cancel");
  return code;
}

/** Clears the creates that an interrupted run left pending, if doing them again is safe. Gives the exit code. */
export async function clearPendingCreates(
  workspace: Workspace,
  { resources, pendingOperations }: StackState,
): Promise<number> {
  const pending = pendingOperations.filter(({ type }) => type === "creating").map(({ resource }) => resource);
  if (pending.length === 0) return 0;
  say(
    [
      "Another run began to create these, and has not finished:",
      ...pending.map((r) => `  ${r.type} ${nameOf(r)}`),
    ].join("\n"),
  );

  if (!pending.every(({ type }) => RESUMABLE.test(type))) {
    say(
      "Some may exist without being in the state. Look for them, then answer the questions of: keelson pulumi refresh",
    );
    return 0;
  }
  // Aimed at the stack's own entry, the refresh contacts no host.
  const targets = resources.filter(({ type }) => type === "pulumi:pulumi:Stack").map(({ urn }) => `--target=${urn}`);
  const flags = ["--clear-pending-creates", "--yes", "--skip-preview", "--suppress-outputs", ...targets];
  return despiteStaleLocks(workspace, () => workspace.operate("refresh", flags, { runProgram: false }));
}
