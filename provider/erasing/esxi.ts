import { isDiskFile } from "../../core/esxi/paths";
import { inBatches } from "../../core/esxi/batches";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import type { Cleared } from "./gate";

const REMOVE = `[ -e "$1" ] || exit 0
cd "$1" || exit; folder=$1; shift
for file; do rm -f "./$file" || exit; done
cd / && case $folder in /vmfs/volumes/*/?*) rmdir "$folder" 2>/dev/null ;; esac; exit 0`;

/** Removes what the gate has let through. */
export async function eraseFiles(context: Context, cleared: readonly Cleared[]): Promise<void> {
  const files = cleared.flatMap((candidate) => candidate.files);
  for (const batch of inBatches(files)) await context.host.output(["rm", "-f", ...batch]);
}

/** Removes files of a folder that are no disks, in order, and the folder if nothing else is in it. */
export async function removeFiles(context: Context, folder: string, names: readonly string[]): Promise<void> {
  const disk = names.find(isDiskFile);
  if (disk !== undefined) throw new Error(`${disk} is part of a disk, so it must go through the erasing gate.`);
  if (names.length > 0) await context.host.output(script(REMOVE, folder, ...names));
}
