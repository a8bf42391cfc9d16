import { randomUUID } from "node:crypto";
import { parseLibvirtUri } from "../../core/connection";
import { UserError } from "../../core/errors";
import { memoize } from "../../core/lazy";
import { script, shellCommand } from "../../core/quoting";
import { Batch } from "../concurrency";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import type { RunOptions, RunResult } from "../ssh/shell";

export type Command = readonly string[];

/** The file that holds the run's input, for the one group that names it. */
export const INPUT = "/dev/fd/4";

/** Commands for one virsh process, which goes on after a failure. `/dev/stdin` is `xml`. */
export interface Group {
  readonly commands: readonly Command[];
  readonly xml?: string;
}

/** libvirt gives root no session, so root asks for one as another user of a namespace. The files stay root's. */
const PREAMBLE = `export LC_ALL=C.UTF-8 LANGUAGE=
uri=$1; shift
command -v virsh >/dev/null || exit 127
wrapper=
case $uri in *session*) [ "$(id -u)" != 0 ] || wrapper="unshare --user --map-user=65534 --map-group=65534" ;; esac`;

/** virsh's exit code tells only of its last command, so any error that it prints ends the sequence. */
const SEQUENCE = `${PREAMBLE}
exec 3>&1
run() {
  said=$($wrapper virsh -q -c "$uri" "$1" 2>&1 >&3) && case $said in error:* | *"
error:"*) false ;; esac && return
  printf '%s\\n' "$said" >&2
  return 1
}
while [ $# -gt 0 ]; do
  "$3" | { printf %s "$2" | run "$1"; } 4<&0 || exit 1
  shift 3
done`;

/** virsh opens its output by name, which a pipe allows and a socket does not. */
const PIPED = `filter=$1; shift; { "$@" || echo "error: virsh exited with $?" >&2; } | $filter`;

const NOT_FOUND = 127;
const LISTING_ATTEMPTS = 20;

/** A command line has a limit, and a pool can hold thousands of volumes. */
const COMMANDS_PER_LINE = 150;

/** libvirt answered, and refused. */
class VirshError extends UserError {}

type Query = readonly Command[];

const batchesOn = perHost(() => memoize(() => new Batch<Query, Map<Query, string[]> | undefined>()));

/** Runs virsh on the provider's host, with as few round trips and processes as the work allows. */
export class Virsh {
  constructor(private readonly context: Context) {}

  /** Runs groups in order, in one round trip, and stops at the first that fails. */
  async sequence(groups: readonly Group[], options?: RunOptions): Promise<string> {
    const result = await this.send(groups, options);
    if (result.code !== 0) throw explain(result, this.uri);
    return result.stdout;
  }

  /** What to run on the host for a command that needs a terminal. */
  commandLine(command: Command): string[] {
    return script(`${PREAMBLE}\nexec $wrapper virsh -q -c "$uri" "$@"`, this.uri, ...command);
  }

  /** What these commands write to the file `/dev/stdout`, after it has passed through a program on the host. */
  async download(commands: readonly Command[], filter = "cat"): Promise<string> {
    const line = this.commandLine([commands.map(shellCommand).join("; ")]);
    const result = await this.context.host.run(script(PIPED, filter, ...line));
    if (result.code !== 0 || /^error:/m.test(result.stderr)) throw explain(result, this.uri);
    return result.stdout;
  }

  private get uri(): string {
    return parseLibvirtUri(this.context.config.uri ?? "qemu:///system").local;
  }

  private async send(groups: readonly Group[], options?: RunOptions): Promise<RunResult> {
    const args = groups
      .filter(({ commands }) => commands.length > 0)
      // virsh splits a line of commands by the same rules of quoting as the shell.
      .flatMap(({ commands, xml = "" }) => [
        commands.map(shellCommand).join("; "),
        xml,
        commands.some((command) => command.includes(INPUT)) ? "cat" : "true",
      ]);
    if (args.length === 0) return { code: 0, stdout: "", stderr: "" };
    return this.context.host.run(script(SEQUENCE, this.uri, ...args), options);
  }

  /** Runs commands that do not depend on each other's success. */
  run(...commands: readonly Command[]): Promise<string> {
    return this.sequence([{ commands }]);
  }

  /** The output of each command. All must succeed. */
  query(...commands: readonly Command[]): Promise<string[]> {
    return this.collect(commands, ({ code }) => code === 0);
  }

  /**
   * As `query`, in one process with other resources, since starting virsh costs more than most commands. If that fails,
   * each asks again alone and gets only its own failure. So the commands must be safe to repeat.
   */
  async queryTogether(...commands: Query): Promise<string[]> {
    const answers = await batchesOn(this.context)(this.uri).take(commands, async (all) => {
      const asked = this.query(...all.flat());
      const outputs = await (all.length > 1 ? asked.catch(() => undefined) : asked);
      return outputs && new Map(all.map((query) => [query, outputs.splice(0, query.length)]));
    });
    return answers?.get(commands) ?? this.query(...commands);
  }

  /** The output of each command, which is empty for one that libvirt refuses, as when its object has just gone. */
  askEach(commands: readonly Command[]): Promise<string[]> {
    return this.collect(commands, ({ stderr }) => !/failed to connect|[Dd]isconnected from|not connected/.test(stderr));
  }

  private async collect(commands: readonly Command[], isGood: (result: RunResult) => boolean): Promise<string[]> {
    const marker = randomUUID().slice(0, 8);
    const outputs: string[] = [];
    for (let start = 0; start < commands.length; start += COMMANDS_PER_LINE) {
      const batch = commands.slice(start, start + COMMANDS_PER_LINE);
      const result = await this.send([{ commands: batch.flatMap((command) => [command, ["echo", marker]]) }]);
      const answers = result.stdout.split(marker).slice(0, -1);
      if (!isGood(result) || answers.length !== batch.length) throw explain(result, this.uri);
      outputs.push(...answers);
    }
    return outputs.map((output) => output.trim());
  }

  /** The output of a command whose refusal is an answer too. */
  ask(command: Command): Promise<string | undefined> {
    return this.run(command).catch(ignoreRefusal);
  }
}

export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof VirshError)) throw error;
}

/** Repeats work that lists objects and then asks about each, since one may be removed in between. */
export async function retryListing<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof VirshError) || attempt === LISTING_ATTEMPTS) throw error;
    }
  }
}

export function lines(text: string | undefined): string[] {
  return (text ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/** A value from output of the form `Name: value`. */
export function fieldOf(text: string | undefined, name: string): string | undefined {
  return lines(text)
    .find((line) => line.startsWith(`${name}:`))
    ?.slice(name.length + 1)
    .trim();
}

function explain({ code, stderr }: RunResult, uri: string): UserError {
  if (code === NOT_FOUND) return new UserError("virsh is not installed there. Install libvirt-clients.");
  const said = [...new Set(lines(stderr).map((line) => line.replace(/^error: /, "")))].slice(0, 8).join(": ");
  if (!said.includes("failed to connect to the hypervisor")) return new VirshError(said || `virsh exited with ${code}`);
  return new UserError(`${said}. Check that libvirt runs for ${uri}, and that the login user is in the libvirt group.`);
}
