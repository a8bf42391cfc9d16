import { type Candidate, type Declaration, judgeErasure, mergeDeclarations } from "../../core/erasing";
import { UserError } from "../../core/errors";
import type { Context } from "../plugin/context";
import type { PluginFunction } from "../plugin/resource";

/** The doubt about what a sweep finds with our mark on it. */
export const UNRECORDED = "the state does not know it, and it may hold data";

declare const passed: unique symbol;

/** A candidate that the gate has let through. The functions that delete disks take nothing else. */
export type Cleared<Kind extends Candidate = Candidate> = Kind & { readonly [passed]: true };

/** The one gate: gives what may be erased, says what stays and why, and throws if the stack file protects any of it. */
export function clear<Kind extends Candidate>(context: Context, candidates: readonly Kind[]): Cleared<Kind>[] {
  refuseProtected(context, candidates);
  return candidates.filter((candidate): candidate is Cleared<Kind> => {
    const verdict = judgeErasure(candidate, context.memory.declaration);
    if (verdict.fate === "erase") return true;
    const { files, label, replaceable, dataDisk } = candidate;
    const kept = `kept ${files.join(" and ")} (${label}): ${verdict.reason}.`;
    if (candidate.superseded) context.warn(`${kept} Delete it when you no longer need it.`);
    else if (dataDisk) context.info(`${kept} To use it again, give a data disk its name as \`adopt\`.`);
    else if (!replaceable) context.warn(kept);
    return false;
  });
}

/** The gate's refusal by itself, for use before a machine is stopped. */
export function refuseProtected(context: Context, candidates: readonly Candidate[]): void {
  for (const candidate of candidates) {
    const verdict = judgeErasure(candidate, context.memory.declaration);
    if (verdict.fate === "refuse") throw new UserError(verdict.reason);
  }
}

/** Tells the gate what the program wants kept. Calls add up. */
export const noteDeclaration: PluginFunction<Partial<Declaration>, object> = async (declared, { memory }) => {
  memory.declaration = mergeDeclarations([memory.declaration ?? {}, declared]);
  return {};
};
