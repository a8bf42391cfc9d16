import type { Candidate } from "../../core/erasing";
import type { Context } from "../plugin/context";
import { type HeldDisk, type Keeping, labelOf } from "./mover";

/** What the gate must know of a disk that has been copied. The stack file says whether a data disk is retained. */
export function originalCandidate(machine: string, { name, path }: Pick<HeldDisk, "name" | "path">): Candidate {
  const dataDisk = name === undefined ? undefined : { name, file: path, retained: false };
  return { label: labelOf({ name }, machine), files: [path], users: [], machine, dataDisk };
}

/** Gives a machine's disks their reason to stay, and says that each is the one from before the move. */
export function withKeeping(candidates: readonly Candidate[], keep: Keeping): Candidate[] {
  return candidates
    .filter(({ files }) => files.length > 0)
    .map((candidate) => {
      if (candidate.machine === undefined) return candidate;
      const doubt = candidate.doubt ?? (candidate.dataDisk ? keep.data : keep.root);
      return { ...candidate, doubt, superseded: true, label: `${candidate.label}, left behind by a move` };
    });
}

/** A protected machine may move, and loses nothing by it. */
export function keepingOf({ memory }: Context, machine: string): Keeping {
  const reason = memory.declaration?.protectedMachines.includes(machine) ? `${machine} is protected` : undefined;
  return { root: reason, data: reason };
}

/** For a plan: a data disk as the gate will see it once its VM has a copy in its place. */
export function asOriginals(context: Context, candidates: readonly Candidate[]): Candidate[] {
  return candidates.flatMap((each) => {
    const users = each.users.filter(({ id }) => id !== each.holder);
    return withKeeping([{ ...each, users }], keepingOf(context, each.machine ?? ""));
  });
}
