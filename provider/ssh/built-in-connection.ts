import type { Duplex } from "node:stream";
import type { Client, ClientChannel } from "ssh2";
import { hostAndPort } from "../../core/addresses";
import { messageOf } from "../../core/errors";
import { holdBackWhileFull } from "./channel-window";
import { awaitChannel, type Connection, connectionLost, type LoginPlan, SessionRefused } from "./connection";
import type { Session } from "./session";
import { ConnectionError } from "./shell";
import { runSession } from "./terminal";

const KILLED = 137;

/** A connection of ssh2, in this process. */
export class BuiltInConnection implements Connection {
  readonly closed: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly socket: Duplex,
    private readonly plan: LoginPlan,
  ) {
    this.closed = new Promise((resolve) => {
      client.on("close", resolve).on("end", resolve);
      client.on("error", ({ level }) => level === "agent" || resolve());
    });
  }

  exec(line: string): Promise<Session> {
    // The listeners go on in ssh2's own callback: a quick command's exit can arrive in the same packet.
    const opening = new Promise<Session>((resolve, reject) =>
      this.client.exec(line, (error, channel) => (error ? reject(error) : resolve(this.sessionOf(channel)))),
    );
    return this.opened("start a command", opening, (message) => new SessionRefused(message));
  }

  dial(host: string, port: number): Promise<Duplex> {
    const opening = new Promise<Duplex>((resolve, reject) =>
      this.client.forwardOut("127.0.0.1", 0, host, port, (error, channel) =>
        error ? reject(error) : resolve(channel),
      ),
    );
    return this.opened(`reach ${hostAndPort(host, port)}`, opening);
  }

  interact(command: string | undefined, terminal: boolean): Promise<number> {
    return runSession(this.client, command, terminal);
  }

  close(): void {
    this.client.end();
    this.socket.destroy();
  }

  private opened<Result>(
    purpose: string,
    opening: Promise<Result>,
    refusal?: (text: string) => Error,
  ): Promise<Result> {
    const explained = opening.catch((error: Error) => {
      const message = `${this.plan.label} could not ${purpose}: ${messageOf(error)}`;
      // ssh2 gives a `reason` to a refusal to open the channel, and to no other error.
      throw refusal && "reason" in error ? refusal(message) : new ConnectionError("unreachable", message);
    });
    return awaitChannel(this.plan, purpose, explained);
  }

  private sessionOf(channel: ClientChannel): Session {
    holdBackWhileFull(channel);
    const exit = new Promise<number>((resolve, reject) => {
      let code: number | undefined;
      channel.on("exit", (status: number | null) => (code = status ?? KILLED));
      channel.on("close", () =>
        setImmediate(() => (code === undefined ? reject(connectionLost(this.plan.label)) : resolve(code))),
      );
    });
    return { stdin: channel, stdout: channel, stderr: channel.stderr, exit, kill: () => channel.close() };
  }
}
