import { UserError } from "../../core/errors";
import { script, shellCommand } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { type Command, lines, Virsh } from "./virsh";

/** QEMU touches every table of a disk to take, apply or delete a snapshot, and prints nothing meanwhile. */
const SILENCE_SECONDS = 3600;
const FIRST_FAILED = 71;
const LAST_FAILED = 72;

/** In a session of its own and deaf to signals, so that neither a lost connection nor a killed deployer ends it. */
const DETACH = `trap '' HUP INT PIPE TERM
source=$1; shift
$(command -v setsid) sh -c "$source" sh "$@"
exit $?`;

const STEPS = `last=$1; shift
code=0 failure=${FIRST_FAILED} all=
while [ $# -gt 0 ]; do
  said=$(printf %s "$2" | sh -c "$1" 2>&1) || { code=$failure; break; }
  all="$all$said" said= failure=1
  shift 2
done
for try in 1 2 3; do
  ending=$(sh -c "$last" 2>&1 </dev/null) && ending= && break
  [ $try = 3 ] && [ $code != ${FIRST_FAILED} ] && code=${LAST_FAILED}
done
printf %s "$all"; printf '%s\\n%s\\n' "$said" "$ending" >&2
exit $code`;

export interface Step {
  readonly command: Command;
  /** What the command reads from `/dev/stdin`. */
  readonly xml?: string;
}

export interface Unbroken {
  /** They stop at the first that fails. */
  readonly steps: readonly Step[];
  /** Undoes the first step, whatever has happened. */
  readonly last: Command;
  /** Each ends the message about a failure of that command. */
  readonly ifFirstFails?: string;
  readonly ifLastFails: string;
}

/** Runs virsh commands that the host sees through to their end, even if this process dies. Gives their output. */
export async function runUnbroken(context: Context, work: Unbroken): Promise<string> {
  const line = (command: Command): string => shellCommand(new Virsh(context).commandLine(command));
  const steps = work.steps.flatMap(({ command, xml = "" }) => [line(command), xml]);
  const { code, stdout, stderr } = await context.host.run(script(DETACH, STEPS, line(work.last), ...steps), {
    timeoutSeconds: SILENCE_SECONDS,
  });
  if (code === 0) return stdout;
  const said = [...new Set(lines(stderr).map((each) => each.replace(/^error: /, "")))].join(": ");
  const advice = { [FIRST_FAILED]: work.ifFirstFails, [LAST_FAILED]: work.ifLastFails }[code];
  throw new UserError([said || `virsh exited with ${code}`, advice ?? []].flat().join(". "));
}
