/** A claim in the host's own pool says that a file is a move's copy, which no VM has had. Only such a file is written over. */
import { basename, dirname } from "node:path/posix";
import { digestOf } from "../names";
import type { Storage } from "./storage";
import { claimVolume, parseClaim } from "./volumes";

interface Owner {
  readonly uuid: string;
  readonly mark: { readonly deployment: string };
  readonly placement: { readonly folder: string };
}

const machineDigest = (uuid: string): string => digestOf(uuid).slice(0, 12);
const folderDigest = (path: string): string => digestOf(dirname(path)).slice(0, 8);

/** The holder is a digest of the machine and one of the folder. This format is permanent. */
export function copyNote({ uuid, mark: { deployment } }: Owner, path: string): string {
  const holder = machineDigest(uuid) + folderDigest(path);
  return claimVolume({ deployment, kind: "copy", subject: basename(path), holder });
}

/** Whether a volume is the note of any machine's copy at this path. */
export function isCopyNoteOf(volume: string, deployment: string, path: string): boolean {
  const claim = parseClaim(volume);
  const isCopy = claim?.kind === "copy" && claim.deployment === deployment;
  return isCopy && claim.subject === basename(path) && claim.holder.endsWith(folderDigest(path));
}

/** A machine's notes, and those of the files that they name which exist. */
export function notedCopies(storage: Storage, owner: Owner): { notes: string[]; paths: string[] } {
  const notes = storage.namesIn(owner.placement.folder).filter((name) => {
    const { kind, deployment, holder = "" } = parseClaim(name) ?? {};
    return kind === "copy" && deployment === owner.mark.deployment && holder.startsWith(machineDigest(owner.uuid));
  });
  const paths = storage.files.map(({ path }) => path).filter((path) => notes.includes(copyNote(owner, path)));
  return { notes, paths: [...new Set(paths)] };
}
