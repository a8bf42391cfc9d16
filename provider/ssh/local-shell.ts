import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { BaseShell, type Session } from "./session";

const KILLED = 137;

/** Runs commands on this computer. */
export class LocalShell extends BaseShell {
  protected async start(argv: readonly string[]): Promise<Session> {
    // Through sh, so that a missing program is exit code 127 here as it is over SSH.
    const child = spawn("/bin/sh", ["-c", 'exec "$@"', "sh", ...argv]);
    const { stdin, stdout, stderr } = child;
    const exit = once(child, "close").then(([code]) => (code as number | null) ?? KILLED);
    return { stdin, stdout, stderr, exit, kill: () => void (stdin.destroy(), child.kill()) };
  }

  async dial(host: string, port: number): Promise<Duplex> {
    const socket = connect({ host, port });
    await once(socket, "connect", { signal: this.signal });
    return socket;
  }

  disconnect(): void {
    // There is no connection to drop.
  }
}
