import type { Candidate } from "../../core/erasing";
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
      return { ...candidate, doubt, label: `${candidate.label}, left behind by a move` };
    });
}
