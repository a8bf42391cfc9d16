import type { RollAction, RollPlan, RollProgress } from "../../core/k0s/roll";
import type { K0sMembershipInputs } from "../../core/resources/k0s";

const namesOf = (machines: readonly { readonly machine: string }[]): string =>
  machines.map(({ machine }) => machine).join(", ");

/** What a roll is about to do. The command is left out, since logs keep this and it may hold a secret. */
export function planText(
  { cluster, controllers }: Pick<K0sMembershipInputs, "cluster" | "controllers">,
  { command, reboot }: RollAction,
  { progress, todo, done, skipped, resumes, replaces }: RollPlan,
): string {
  const steps = ["drain", command !== undefined && "run the command as root", reboot && "reboot", "wait", "uncordon"];
  const pauses = controllers.length < 3 && todo.some(({ role }) => role === "controller");
  return [
    resumes && `Going on with the roll that began at ${progress.began}.`,
    replaces && "An unfinished roll had other arguments. This one takes its place, and visits every member.",
    done.length > 0 && `Already done: ${namesOf(done)}.`,
    skipped.length > 0 && `Left out, since they are off: ${namesOf(skipped)}.`,
    todo.length > 0 && `Cluster ${cluster}, one member at a time: ${namesOf(todo)}.`,
    todo.length > 0 && `On each: ${steps.filter(Boolean).join(", ")}.`,
    pauses && "With fewer than three controllers, the API pauses while one is down. Pods on other nodes go on running.",
  ]
    .filter(Boolean)
    .join("\n");
}

/** Where an unfinished roll stands. */
export function progressText({ done, turn }: RollProgress): string {
  const left = turn && `It stopped at ${turn.machine}${turn.node?.cordoned ? ", which stays cordoned" : ""}.`;
  return [`Done: ${namesOf(done) || "none"}.`, left].filter(Boolean).join(" ");
}
