import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { runName } from "./scratch";

/** An argument list, or a line for `sh`. */
export type Command = string | readonly string[];

export interface RunOptions {
  readonly cwd?: string;
  /** Added to this process's environment. `undefined` removes a variable. */
  readonly env?: Record<string, string | undefined>;
  readonly input?: string | Buffer;
}

export interface Result {
  /** -1 when a signal ended the process. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
  /** Both streams, as they arrived. */
  readonly output: string;
}

export const argv = (command: Command) => (typeof command === "string" ? ["sh", "-ec", command] : [...command]);

/** A process in a process group of its own. The janitor ends it, and its children, if the test does not. */
export class Running {
  readonly child: ChildProcess;
  readonly done: Promise<Result>;
  output = "";
  ended = false;

  constructor(
    readonly command: Command,
    options: RunOptions = {},
  ) {
    const [program, ...args] = argv(command);
    const env = { ...process.env, ...options.env, KEELSON_LAB_RUN: runName() };
    this.child = spawn(program!, args, { cwd: options.cwd, env, detached: true });
    this.child.stdin!.on("error", () => {}).end(options.input);

    const text = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream]!.setEncoding("utf8").on("data", (data: string) => {
        text[stream] += data;
        this.output += data;
        if (process.env.KEELSON_LAB_VERBOSE) process.stderr.write(data);
      });
    }
    this.done = new Promise((resolve, reject) => {
      const finish = (code: number | null) => {
        this.ended = true;
        resolve({ code: code ?? -1, ...text, output: this.output });
      };
      this.child.on("error", reject).on("close", finish);
      // A daemon that the process left behind may hold the pipes open.
      this.child.on("exit", (code) => setTimeout(() => setImmediate(finish, code), 2000).unref());
    });
  }

  /** Waits until the output matches. Fails if the process ends first. */
  async waitFor(pattern: RegExp, seconds = 300) {
    await this.until(`output like ${pattern}`, () => pattern.test(this.output), seconds);
  }

  /** Like {@link eventually}, but fails at once, with the output, if the process ends. */
  async until(what: string, ready: () => unknown, seconds = 300) {
    let reached = false;
    const settled = async () => {
      const ended = this.ended;
      reached = Boolean(
        await Promise.resolve()
          .then(ready)
          .catch(() => false),
      );
      return reached || ended;
    };
    await eventually(what, settled, seconds).catch(() => {});
    if (!reached)
      throw new Error(`Waited in vain for ${what}: ${argv(this.command).join(" ")}\n${this.output.slice(-8000)}`);
  }

  /** Signals the process group, and waits for the process to end. */
  kill(signal: NodeJS.Signals = "SIGKILL") {
    if (this.child.exitCode === null && this.child.signalCode === null) process.kill(-this.child.pid!, signal);
    return this.done;
  }
}

/** Somewhere that commands run: this machine, a network namespace or a server. */
export class Place {
  /** The argument list that runs `command` here. */
  wrap(command: Command) {
    return argv(command);
  }

  start(command: Command, options?: RunOptions) {
    return new Running(this.wrap(command), options);
  }

  /** Runs a command, whatever its exit code. */
  attempt(command: Command, options?: RunOptions) {
    return this.start(command, options).done;
  }

  /** Runs a command that must succeed, and gives its standard output without the last newline. */
  async run(command: Command, options?: RunOptions) {
    const { code, stdout, output } = await this.attempt(command, options);
    if (code !== 0) throw new Error(`Exit code ${code}: ${argv(command).join(" ")}\n${output.slice(-8000)}`);
    return stdout.replace(/\n$/, "");
  }
}

/** This machine, outside every namespace. */
export const local = new Place();

/** Polls until `probe` gives something truthy without throwing. */
export async function eventually<T>(what: string, probe: () => T | Promise<T>, seconds = 120) {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1000)) {
    let cause: unknown;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}. ${cause ?? ""}`);
    await sleep(pause);
  }
}
