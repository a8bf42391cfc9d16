import type { Socket } from "node:net";
import { Server, utils, type AuthContext, type Connection, type ServerChannel } from "ssh2";
import { outputOf } from "../../../provider/ssh/channel-output";
import { sentCommand } from "../sent-command";
import type { HostState } from "./state";

/** What happens to a command: it fails unrun; it runs and the connection drops; or no answer ever comes. */
export type Fault = "fail" | "drop" | "silence";

const parseKey = (text: string) => utils.parseKey(text) as Exclude<ReturnType<typeof utils.parseKey>, Error>;

/** Whether a login offers, or has signed with, one of these public keys. */
export function holdsKey(context: AuthContext, authorized: string[]) {
  if (context.method !== "publickey") return false;
  const key = authorized.map(parseKey).find((each) => each.getPublicSSH().equals(context.key.data));
  return (
    key !== undefined && (!context.signature || key.verify(context.blob!, context.signature, context.hashAlgo) === true)
  );
}

/** ESXi 8's sshd: its methods, algorithms, limits and lockout. */
export class Sshd {
  readonly hostKey = utils.generateKeyPairSync("ecdsa", { bits: 256 });
  password = "correct horse";
  authorizedKeys: string[] = [];
  failedLogins = 0;
  logins = 0;
  refusedSessions = 0;
  /** On each connection. The DISA STIGs for 6.5 and 6.7 set it to 1. */
  maxSessions = 10;
  /** Every command line, as a process list would have shown it. */
  readonly commands: string[] = [];
  intercept?: (command: string) => Fault | undefined;
  /** A command for which this gives a promise holds its session, and runs when that resolves. */
  delay?: (command: string) => Promise<unknown> | undefined;

  private starting = 0;
  private readonly sockets = new Set<Socket>();
  private readonly running = new Set<Promise<void>>();
  private readonly server: Server;

  constructor(private readonly host: HostState) {
    const algorithms = {
      kex: ["ecdh-sha2-nistp256" as const],
      cipher: ["aes128-gcm@openssh.com" as const, "aes128-ctr" as const],
    };
    this.server = new Server({ hostKeys: [this.hostKey.private], algorithms }, (client) => this.serve(client));
  }

  accept(socket: Socket) {
    if (this.starting >= 10) return void socket.destroy();
    this.sockets.add(socket.setNoDelay().on("close", () => this.sockets.delete(socket)));
    this.server.injectSocket(socket);
  }

  dropConnections() {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Resolves when no command is running. */
  async idle() {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  private serve(client: Connection) {
    let sessions = 0;
    let started = false;
    const finishStart = () => {
      if (!started) this.starting--;
      started = true;
    };
    this.starting++;
    client.on("error", () => {}).on("close", finishStart);
    client.on("authentication", (context) => this.authenticate(context));
    client.on("ready", () => {
      finishStart();
      this.logins++;
    });
    client.on("session", (accept, reject) => {
      if (sessions >= this.maxSessions) {
        this.refusedSessions++;
        return reject();
      }
      sessions++;
      accept().on("exec", (acceptExec, _, { command }) => {
        const channel = acceptExec();
        const execute = () => this.execute(command, channel, () => sessions--);
        if (!this.delay?.(sentCommand(command).command)?.then(execute)) execute();
      });
    });
  }

  private authenticate(context: AuthContext) {
    const refuse = () => context.reject(["publickey", "keyboard-interactive"]);
    if (context.method === "publickey") {
      const usable = context.username === "root" && context.key.algo !== "ssh-ed25519";
      return usable && holdsKey(context, this.authorizedKeys) ? context.accept() : refuse();
    }
    if (context.method !== "keyboard-interactive") return refuse();
    context.prompt([{ prompt: "Password: ", echo: false }], (answers) => {
      if (answers instanceof Error) return;
      if (this.failedLogins >= 5 || context.username !== "root" || answers[0] !== this.password) {
        this.failedLogins++;
        refuse();
      } else if (this.host.quirks.emptyPromptRound) context.prompt([], () => context.accept());
      else context.accept();
    });
  }

  private execute(line: string, channel: ServerChannel, release: () => void) {
    const { command, announcement } = sentCommand(line);
    const { stdout, stderr, exit } = outputOf(channel);
    const finish = (code: number, errors = "") => {
      release();
      if (errors) stderr.write(errors);
      channel.resume();
      exit(code);
    };
    this.commands.push(command);
    channel.on("error", () => {});
    const fault = this.intercept?.(command);
    if (fault === "silence") return;
    if (fault === "fail") return (stdout.write(announcement), finish(1, `${announcement}Input/output error\n`));
    if (Buffer.byteLength(line) > 8000) return finish(1, "/bin/sh: File too large\n");

    const child = this.host.jail.spawn(line);
    const errors: Buffer[] = [];
    child.stdin!.on("error", () => channel.resume());
    channel.on("close", () => child.stdin!.end()).pipe(child.stdin!);
    // A command that holds its session open has taken effect once it speaks.
    const speaks = (chunk: Buffer) => chunk.toString() !== announcement;
    child.stdout!.on("data", (chunk) =>
      fault === "drop" && speaks(chunk) ? this.dropConnections() : stdout.write(chunk),
    );
    child.stderr!.on("data", (chunk) => errors.push(chunk));
    const done = new Promise<void>((resolve) =>
      child.on("close", (code) => {
        if (fault === "drop") this.dropConnections();
        else finish(code ?? 255, Buffer.concat(errors).toString());
        this.running.delete(done);
        resolve();
      }),
    );
    this.running.add(done);
  }
}
