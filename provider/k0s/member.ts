import { messageOf, UserError } from "../../core/errors";
import { FIND_BINARY, K0S_FOLDER, K0S_MARK } from "../../core/k0s/service";
import { script } from "../../core/quoting";
import type { K0sClusterInputs, K0sMember } from "../../core/resources/k0s";
import { Fatal } from "../concurrency";
import { Explained, pollWithCauses } from "../kubernetes/commentary";
import type { ClusterReader } from "../kubernetes/reader";
import type { Context } from "../plugin/context";
import { asRoot, ConnectionError, type RunOptions, type Shell } from "../ssh/shell";
import { type K0sMark, MARK_FORMAT, parseSurvey, type Survey, SURVEY_SCRIPT, type SurveyDepth } from "./survey";

export type ClusterName = Pick<K0sClusterInputs, "cluster" | "clusterId">;

const CRASHES_TO_GIVE_UP = 5;
const [LOG_LINES, LOG_WIDTH] = [5, 400];
const WRITE_FILE = `set -e; mkdir -p ${K0S_FOLDER}; umask 077; cat > "$1.new"; sync "$1.new"; mv "$1.new" "$1"`;
/** Reloading systemd is the dearest part of a join, and `enable` reloads it too, so neither is done needlessly. */
const START = `has() { [ "$(systemctl show --property="$2" --value "$1")" = "$3" ]; }
has "$1" LoadState loaded && has "$1" NeedDaemonReload no || systemctl daemon-reload
systemctl reset-failed "$1"
systemctl is-enabled --quiet "$1" || systemctl enable "$1" || exit
systemctl start "$1"`;
/** Each look starts a k0s. A short wait is not drawn out by its last pause, and a long one does not keep a host busy. */
const pauseAfter = (waitedMs: number): number => Math.min(300 + waitedMs / 20, 2000);
const IS_READY = `${FIND_BINARY}
grep -qF "$1" ${K0S_MARK} && exec $k0s kubectl get --raw=/readyz --request-timeout=20s`;

/** One machine of a cluster, and what can be done on it as root. */
export class Member implements ClusterReader {
  readonly name: string;
  private readonly unit: string;

  constructor(
    readonly context: Context,
    readonly owner: ClusterName,
    readonly facts: K0sMember,
    readonly shell: Shell = context.connect(facts.login, facts.machine),
  ) {
    this.name = facts.machine;
    this.unit = `k0s${facts.role}`;
  }

  /** The machine that a resource is about. One with no hypervisor is its provider's host, which has its current login. */
  static of(context: Context, inputs: ClusterName & K0sMember): Member {
    return new Member(context, inputs, inputs, inputs.host === undefined ? context.host : undefined);
  }

  run(argv: readonly string[], options?: RunOptions): Promise<string> {
    return this.shell.output(asRoot(argv), options);
  }

  k0s(args: readonly string[], options?: RunOptions): Promise<string> {
    return this.run(script(`${FIND_BINARY}\nexec $k0s "$@"`, ...args), options);
  }

  /** What a controller's own API server answers. */
  text(path: string): Promise<string> {
    return this.k0s(["kubectl", "get", `--raw=${path}`, "--request-timeout=20s"]);
  }

  async survey(depth: SurveyDepth = "whole"): Promise<Survey> {
    const output = await this.run(script(SURVEY_SCRIPT, this.facts.address, depth));
    return parseSurvey(output, this.facts.role, Date.now());
  }

  /** The survey, or the reason why the machine could not be asked. */
  async trySurvey(depth?: SurveyDepth): Promise<Survey | ConnectionError> {
    if (!this.facts.running) return new ConnectionError("unreachable", `${this.name} is powered off`);
    return this.survey(depth).catch((error: unknown) => {
      if (error instanceof ConnectionError) return error;
      throw new UserError(`${this.name}: ${messageOf(error)}`, { cause: error });
    });
  }

  owns(seen: Survey): boolean {
    return seen.mark?.clusterId === this.owner.clusterId;
  }

  /** Whether the machine has a k0s that is not this cluster's. */
  hasForeignK0s(seen: Survey): boolean {
    return seen.used && !this.owns(seen);
  }

  refuseForeignK0s(seen: Survey): void {
    if (!this.hasForeignK0s(seen)) return;
    const whose = seen.mark ? `belongs to another deployment (${seen.mark.owner})` : "was not installed by Keelson";
    throw new Fatal(
      `${this.name} has a k0s that ${whose}, and was left untouched. Set adopt: true on cluster ${this.owner.cluster} ` +
        `to take it over, or erase it there with: k0s stop; k0s reset`,
    );
  }

  /** A mark that records no progress yet. */
  newMark(nodeName: string, nonce?: string): K0sMark {
    const { project, stack } = this.context;
    const { cluster, clusterId } = this.owner;
    return { keelson: MARK_FORMAT, clusterId, owner: `${project}/${stack}/${cluster}`, nodeName, nonce };
  }

  async saveMark(mark: K0sMark): Promise<K0sMark> {
    await this.writeFile(K0S_MARK, `${JSON.stringify(mark)}\n`);
    return mark;
  }

  /** Writes a file under /etc/k0s, whole or not at all, for root alone. */
  async writeFile(path: string, content: string): Promise<void> {
    await this.run(script(WRITE_FILE, path), { stdin: content });
  }

  /** systemctl, unlike `k0s start` and `k0s stop`, can be repeated, and copes with a unit that has failed. */
  async start(): Promise<void> {
    await this.run(script(START, this.unit));
  }

  async stop(how: "for now" | "for good" = "for now"): Promise<void> {
    const verb = how === "for now" ? "stop" : "disable --now";
    const source = `[ ! -e "/etc/systemd/system/$1.service" ] || systemctl ${verb} "$1"`;
    await this.run(script(source, this.unit), { timeoutSeconds: 300 });
  }

  /** Resolves when this is a controller of our cluster, and its API server is ready. */
  async assertReady(): Promise<this> {
    await this.run(script(IS_READY, this.owner.clusterId));
    return this;
  }

  serves(): Promise<boolean> {
    return this.assertReady().then(Boolean, () => false);
  }

  /** Polls, gives up early on a service that keeps crashing, and explains a failure by a pod or the service's log. */
  async waitFor<Result>(
    what: string,
    timeoutSeconds: number,
    test: () => Promise<Result | undefined | false>,
  ): Promise<Result> {
    let attempts = 0;
    try {
      return await pollWithCauses(this.context, { what, timeoutSeconds, pauseAfter }, async () => {
        if (++attempts % 10 === 0) await this.refuseCrashLoop();
        return test();
      });
    } catch (error) {
      if (error instanceof Explained && error.obstacle.object.kind === "Pod") throw error;
      const log = await this.run(["journalctl", "--unit", this.unit, "--lines=500", "--output=cat", "--quiet"]).catch(
        () => "",
      );
      const lines = relevantLogLines(log);
      const heading = lines.length > 0 ? [`From the log of ${this.unit} on ${this.name}:`] : [];
      throw new UserError([messageOf(error), ...heading, ...lines].join("\n  "));
    }
  }

  private async refuseCrashLoop(): Promise<void> {
    const crashes = Number(await this.run(["systemctl", "show", "--property=NRestarts", "--value", this.unit]));
    if (crashes >= CRASHES_TO_GIVE_UP) throw new Fatal(`${this.unit} has exited ${crashes} times`);
  }
}

/** k0s's log carries all its components' chatter. Its own errors say most, and failing those, the last lines. */
function relevantLogLines(log: string): string[] {
  const lines = log.split("\n").filter(Boolean);
  const errors = lines.filter((line) => /^Error: |level=(error|fatal)/.test(line));
  return (errors.length > 0 ? errors : lines).slice(-LOG_LINES).map((line) => line.slice(0, LOG_WIDTH));
}
