import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { sshTargetOf } from "../../core/connection";
import { script } from "../../core/quoting";
import type { RelayLoginArgs } from "../../core/resources/login";
import { poll } from "../concurrency";
import type { Context } from "../plugin/context";
import { logIn } from "./client";
import { type Connection, SessionRefused } from "./connection";
import { lineForLoginShell, withoutGreeting } from "./login-shell";
import { Shells } from "./pool";
import type { Session } from "./session";
import { ConnectionError } from "./shell";
import { SshShell } from "./ssh-shell";

/** The step before may have restarted sshd or the network. */
const REACH_SECONDS = 30;
const POSIX_SHELL = /(^|\/)r?(ba|da|a|z|k|mk|ok|pdk|ya)?sh[\d.-]*$/;
/** Sets a variable as only tcsh or fish does. `sh` would read it too, and do something else. */
const OWN_SYNTAX = /(^|[;&\n]) *(setenv \w|set (-[glxU]+ +)+[A-Za-z_]\w* +[^-;\s])/;
const SH_OR_FISH = `sh -n -c "$1" 2>/dev/null && exec sh -c "$1"; exec "$SHELL" -c "$1"`;

interface Streams {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
}

/** Runs a user's command in a login of its own, which sees the groups and shell that earlier steps gave the user. */
export async function runStep(
  command: string,
  streams: Streams,
  { login: { through, ...target }, machine: label }: RelayLoginArgs,
  context: Context,
): Promise<number> {
  const { signal } = context;
  const host = through && sshTargetOf(through);
  const jump = host && context.connect(host, through.name ?? host.host);
  const pool = new Shells(signal);
  const retries = (error: unknown): boolean =>
    error instanceof ConnectionError && ["unreachable", "timeout"].includes(error.reason);
  let connection: Connection | undefined;
  const close = (): void => (connection?.close(), pool.disconnect());
  signal.addEventListener("abort", close);
  try {
    const wait = { what: "SSH", timeoutSeconds: REACH_SECONDS, signal, retries };
    const open = (connection = await poll(wait, () => logIn(target, { pool, jump, label, signal })));
    const loginShell = await new SshShell(label, signal, async () => open).output(script('printf %s "$SHELL"'));
    const turn = { ...wait, what: "a session", retries: (error: unknown): boolean => error instanceof SessionRefused };
    const { stdin, stdout, stderr, exit } = await poll(turn, () => startStep(command, loginShell, open, label));
    streams.stdin.pipe(stdin.on("error", () => undefined));
    stdout.pipe(streams.stdout, { end: false });
    stderr.pipe(streams.stderr, { end: false });
    // What arrived before a connection was lost may say why.
    await Promise.allSettled([exit, ...[stdout, stderr].map((each) => finished(each, { writable: false }))]);
    return await exit;
  } finally {
    signal.removeEventListener("abort", close);
    close();
  }
}

/** A POSIX login shell gets the command as ssh would give it. Any other hands it to `sh`, unless it is its own. */
async function startStep(command: string, loginShell: string, connection: Connection, label: string): Promise<Session> {
  if (loginShell === "" || POSIX_SHELL.test(loginShell) || OWN_SYNTAX.test(command))
    return connection.exec(command, false);
  const argv = loginShell.endsWith("/fish") ? script(SH_OR_FISH, command) : script(command);
  return withoutGreeting(await connection.exec(lineForLoginShell(argv), true), label);
}
