import fc from "fast-check";
import assert from "node:assert/strict";
import type { Driven, Program } from "../../support/driven";

/** The command fails with no effect; or it takes effect, and then the connection is lost, or the plugin dies. */
export type Fault = "fail" | "drop" | "kill";

export interface Trial {
  /** The command to disturb, counted from 1. With 0 the run is clean. */
  readonly at: number;
  readonly kind: Fault;
  /** Whether another `up` comes before the destroy. */
  readonly recover: boolean;
  /** Whether the clean run sent no command after this one. */
  readonly last?: boolean;
}

export interface TrialResult {
  /** How many commands the disturbed run sent. */
  readonly commands: number;
  /**
   * For each command, whether it only reads. Such a one is only made to fail: a lost answer is the same to the caller,
   * and a kill there leaves the host as a kill at the last change before it does.
   */
  readonly reads?: readonly boolean[];
  /** The fault left the hosts just as they were, so the next run would be a clean one, and was not made. */
  readonly unchanged?: boolean;
  /** The hosts just before the destroy, without what differs between two clean runs. */
  readonly reached: unknown;
}

export const everything = process.env.KEELSON_FAULTS === "all";
export const seed = Number(process.env.KEELSON_FAULTS_SEED ?? 20261225);
const only = new RegExp(process.env.KEELSON_FAULTS_ONLY ?? "");
const nameOf = ({ at, kind, recover }: Trial) => `${kind} at command ${at}${recover ? "" : ", then destroy"}`;

/**
 * Disturbs each command of a phase in each way, and asserts that the next run ends as a clean one does. `run` asserts
 * that its destroy leaves nothing. A seeded sample runs, unless KEELSON_FAULTS is `all` or another size.
 */
export async function sweep(phase: string, sampleSize: number, run: (trial: Trial) => Promise<TrialResult>) {
  const clean = await run({ at: 0, kind: "fail", recover: true });
  const all = trialsOf(phase, clean.commands)
    .filter(({ at, kind }) => kind === "fail" || !clean.reads?.[at - 1])
    .filter((trial) => only.test(`${nameOf(trial)}${clean.reads?.[trial.at - 1] ? ", which reads" : ""}`));
  const size = everything ? all.length : Math.min(Number(process.env.KEELSON_FAULTS) || sampleSize, all.length);
  const trials = fc.sample(fc.subarray(all, { minLength: size, maxLength: size }), { seed, numRuns: 1 })[0]!;

  const failures: string[] = [];
  let missed = 0;
  for (const trial of trials) {
    try {
      const { commands, reached, unchanged } = await run(trial);
      if (trial.recover && !unchanged) assert.deepEqual(reached, clean.reached);
      // A wait may take fewer commands than it did in the clean run.
      if (commands < trial.at) missed++;
    } catch (error: any) {
      failures.push(`${nameOf(trial)}: ${error.message}`);
      // A whole sweep takes long, and mocha reports only at its end.
      if (everything) console.log(failures.at(-1));
    }
  }
  const struck = trials.length - missed;
  console.log(`      ${phase}: ${struck - failures.length} of ${struck} cases passed; there are ${all.length}`);
  assert.ok(struck > 0, "no fault struck");
  assert.equal(failures.length, 0, failures.join("\n"));
}

function trialsOf(phase: string, commands: number) {
  const places = Array.from({ length: commands }, (_, index) => index + 1);
  const kinds: Fault[] = ["fail", "drop", "kill"];
  const trials = places.flatMap((at) => kinds.map((kind): Trial => ({ at, kind, recover: true })));
  // The hardest destroy follows straight after a create that the state knows nothing of.
  const abandoned = places.map((at): Trial => ({ at, kind: "kill", recover: false, last: at === commands }));
  return phase === "create" ? [...trials, ...abandoned] : trials;
}

/** A machine whose create had ended looks like one that was dropped from the state, so a destroy keeps it and says so. */
export async function removeFinishedMachine(stack: Driven, program: Program) {
  assert.match(stack.log.join("\n"), /kept .* \(the root disk of web\)/);
  await stack.up(program);
  await stack.destroy();
}
