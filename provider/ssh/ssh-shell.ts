import type { Duplex } from "node:stream";
import { poll } from "../concurrency";
import { CHANNEL_TIMEOUT_SECONDS, type Connection, PasswordRefused, SessionRefused } from "./connection";
import { lineForLoginShell, withoutGreeting } from "./login-shell";
import { BaseShell, type Session } from "./session";
import type { RunOptions, RunResult } from "./shell";

const REFUSED_PAUSE_MS = 50;

/**
 * Runs commands over one SSH connection, made on first use and again after it breaks. Those that stay open have a second
 * shell, so that no other waits for them. It shares the connection, unless the server has no session left for that.
 */
export class SshShell extends BaseShell {
  private connection: Promise<Connection> | undefined;
  private second: SshShell | undefined;
  private mayShare = true;

  constructor(
    label: string,
    signal: AbortSignal,
    private readonly logIn: () => Promise<Connection>,
    private readonly first?: SshShell,
  ) {
    super(label, signal);
  }

  override run(argv: readonly string[], { staysOpen, ...options }: RunOptions = {}): Promise<RunResult> {
    if (!staysOpen) return super.run(argv, options);
    // It logs in only after the first connection has, so that a wrong password is still tried once.
    const connect = (): Promise<Connection> => this.connect().then((own) => (this.mayShare ? own : this.logIn()));
    this.second ??= new SshShell(this.label, this.signal, connect, this);
    return this.second.run(argv, options);
  }

  protected start(argv: readonly string[]): Promise<Session> {
    const wait = { what: `${this.label} to allow a session`, timeoutSeconds: CHANNEL_TIMEOUT_SECONDS };
    const retries = (error: unknown): boolean => error instanceof SessionRefused;
    // While our own commands fill the server's sessions, the wait lasts as long as they do.
    const again = (): Promise<Session> => this.start(argv);
    return poll({ ...wait, signal: this.signal, intervalMs: REFUSED_PAUSE_MS, retries }, () =>
      this.exec(argv).catch<Session>((error: unknown) =>
        retries(error) && this.running.size > 0 ? Promise.race(this.running).then(again, again) : Promise.reject(error),
      ),
    );
  }

  private async exec(argv: readonly string[]): Promise<Session> {
    const connecting = this.connect();
    const connection = await connecting;
    try {
      return withoutGreeting(await connection.exec(lineForLoginShell(argv), true), this.label);
    } catch (error) {
      if (error instanceof SessionRefused && this.running.size === 0) await this.leaveIfShared(connecting);
      throw error;
    }
  }

  /** The other shell keeps the connection, and this one's next command logs in anew. */
  private async leaveIfShared(connecting: Promise<Connection>): Promise<void> {
    const theirs = await (this.first ?? this.second)?.connection?.catch(() => undefined);
    if (theirs !== (await connecting) || this.connection !== connecting) return;
    (this.first ?? this).mayShare = false;
    this.connection = undefined;
  }

  async dial(host: string, port: number): Promise<Duplex> {
    return (await this.connect()).dial(host, port);
  }

  disconnect(): void {
    this.second?.disconnect();
    const connection = this.connection;
    connection?.then(
      (open) => {
        if (this.connection === connection) this.connection = undefined;
        open.close();
      },
      () => undefined,
    );
  }

  private connect(): Promise<Connection> {
    if (this.connection) return this.connection;
    const connection = this.logIn();
    const forget = (): void => void (this.connection === connection && (this.connection = undefined));
    connection.then(
      ({ closed }) => closed.then(forget),
      // A refused password stays refused for this run: repeating it would lock the account.
      (error: unknown) => error instanceof PasswordRefused || forget(),
    );
    return (this.connection = connection);
  }
}
