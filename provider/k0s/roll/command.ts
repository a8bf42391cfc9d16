import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../../core/errors";
import { script } from "../../../core/quoting";
import { poll } from "../../concurrency";
import { printable } from "../../printable";
import { ConnectionError } from "../../ssh/shell";
import type { Member } from "../member";

const FOLDER = "/var/lib/keelson-roll";
const CHUNK_BYTES = 256 * 1024;
const LOOK_EVERY_MS = 500;
const [LAST_LINES, LONGEST_LINE] = [5, 4096];

/* eslint-disable no-restricted-syntax -- They remove only the roll's own notes. */
/** It has a session of its own, so that a lost connection does not cut a package manager short. It holds `lock`. */
const DETACHED = `(umask 022; cd && exec sh ${FOLDER}/command) 9>&-
echo "$1 $?" >result.new; rm -f command; sync result.new; mv result.new result; sync .`;
/** A lost connection looks like the end of the input, so the size is checked before anything runs. */
const START = `set -e; umask 077; mkdir -p ${FOLDER}; cd ${FOLDER}; exec 9>lock; flock -w 10 9
cat >command; [ "$(wc -c <command)" -eq "$2" ]
rm -f result; : >log
setsid --fork sh -c "$3" sh "$1" </dev/null >>log 2>&1`;
const FORGET = `cd ${FOLDER} 2>/dev/null || exit 0; rm -f command lock log result result.new; rmdir ${FOLDER}`;
/* eslint-enable no-restricted-syntax */
/** The state comes first, so that the log which follows an ended command's is whole. */
const LOOK = `cd ${FOLDER} 2>/dev/null || exit 0
if flock -n lock true; then echo "$(cat result 2>/dev/null)"; else echo running; fi
tail -c "+$1" log 2>/dev/null | head -c ${CHUNK_BYTES} | base64`;

/** The user's command on one member, as root. The member keeps its outcome, for whoever goes on with the roll. */
export class RollCommand {
  private offset = 0;
  private partial = "";
  private last: string[] = [];
  private readonly decoder = new StringDecoder();

  constructor(
    private readonly member: Member,
    private readonly rollId: string,
    private readonly timeoutSeconds: number,
    private readonly show: (line: string) => void,
  ) {}

  /** Runs it, unless it has succeeded in this roll. One that an earlier run left running is followed to its end. */
  async run(command: string): Promise<void> {
    const { member, rollId } = this;
    let { state } = await this.look();
    if (state === "running") {
      member.context.progress(`a command still runs on ${member.name}: following it`);
      state = await this.follow();
      if (state.startsWith(`${rollId} `)) return this.judge(state);
    }
    if (state === `${rollId} 0`) return member.context.progress(`it has already run on ${member.name}`);
    await member.run(script(START, rollId, String(Buffer.byteLength(command)), DETACHED), { stdin: command });
    this.judge(await this.follow());
  }

  async isRunning(): Promise<boolean> {
    return (await this.look()).state === "running";
  }

  async forget(): Promise<void> {
    await this.member.run(script(FORGET));
  }

  private judge(state: string): void {
    const [id, code] = state.split(" ");
    if (id === this.rollId && code === "0") return;
    const cause =
      id === this.rollId
        ? `it exited with ${code}`
        : "it was killed, or the machine went down under it. To reboot, use --reboot";
    throw new UserError([`${cause}. Its output is in ${FOLDER}/log there.`, ...this.last].join("\n  "));
  }

  /** Shows the log from its start, and gives the state in which the command ended. */
  private async follow(): Promise<string> {
    [this.offset, this.last] = [0, []];
    for (;;) {
      const { state, output } = await this.look();
      this.offset += output.length;
      const lines = (this.partial + this.decoder.write(output)).split(/\r*\n/);
      const [caughtUp, rest] = [output.length < CHUNK_BYTES, lines.pop() ?? ""];
      const ended = caughtUp && state !== "running";
      this.partial = ended || rest.length > LONGEST_LINE ? "" : rest;
      const shown = [...lines, ...(rest === this.partial ? [] : [rest])].map(lastOverwrite);
      shown.forEach((line) => this.show(line));
      this.last = [...this.last, ...shown].slice(-LAST_LINES);
      if (ended) return state;
      if (caughtUp) await sleep(LOOK_EVERY_MS, undefined, { signal: this.member.context.signal });
    }
  }

  /** The command may restart sshd or the network. */
  private async look(): Promise<{ state: string; output: Buffer }> {
    const { member, timeoutSeconds } = this;
    const wait = { what: `${member.name} to answer`, timeoutSeconds, signal: member.context.signal };
    const [answer] = await poll(wait, () =>
      member.run(script(LOOK, String(this.offset + 1))).then(
        (text) => [text] as const,
        (error: unknown) => {
          if (error instanceof ConnectionError) member.shell.disconnect();
          throw error;
        },
      ),
    );
    const [state = "", ...encoded] = answer.split("\n");
    return { state, output: Buffer.from(encoded.join(""), "base64") };
  }
}

/** What a terminal would be left showing of a line with a progress meter. */
function lastOverwrite(line: string): string {
  return printable(line.split("\r").findLast(Boolean) ?? "");
}
