import type { Duplex, Readable, Writable } from "node:stream";
import type { SshTarget } from "../../core/connection";
import { UserError } from "../../core/errors";

export interface RunOptions {
  /** Payloads and secrets travel here, never in the arguments. */
  readonly stdin?: string | Buffer | Readable;
  /** Takes the output in place of the result's `stdout`. It is not ended. */
  readonly stdout?: Writable;
  /** How long the command may go without taking input or giving output. @default 120 */
  readonly timeoutSeconds?: number;
  /** It holds a lock while others run. On a server that allows one session on a connection, they get another. */
  readonly staysOpen?: boolean;
}

export interface RunResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs commands on one machine, over SSH or on this computer. */
export interface Shell {
  /** What the stack calls the machine. */
  readonly label: string;
  /** Resolves with any exit code. Rejects with a `ConnectionError` when the machine could not be asked. */
  run(argv: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** The output of a command that must succeed. Rejects with a `CommandError` otherwise. */
  output(argv: readonly string[], options?: RunOptions): Promise<string>;
  /** A TCP connection made from the machine. */
  dial(host: string, port: number): Promise<Duplex>;
  /** Drops the connection, as before a reboot. The next command makes a new one. */
  disconnect(): void;
}

export interface ShellPool {
  /** One shell for each target; with no target, this computer. */
  get(target: SshTarget | undefined, label: string, jump?: Shell): Shell;
}

/** The machine could not be asked. This never means that something is absent. */
export class ConnectionError extends UserError {
  constructor(
    readonly reason: "unreachable" | "timeout" | "host-key" | "login" | "shell",
    message: string,
  ) {
    super(message);
  }
}

export class CommandError extends UserError {
  constructor(
    program: string,
    readonly result: RunResult,
  ) {
    super(lastLines(result.stderr.trim() || result.stdout.trim(), 12) || `${program} exited with ${result.code}`);
  }
}

export function lastLines(text: string, count: number): string {
  return text.split("\n").slice(-count).join("\n");
}

/** Prefixes a command so that it runs as root, by `sudo` unless the login is root already. */
export function asRoot(argv: readonly string[]): string[] {
  return ["sh", "-c", '[ "$(id -u)" = 0 ] && exec "$@"; exec sudo -n -- "$@"', "sh", ...argv];
}
