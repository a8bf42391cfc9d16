import { copyOf, STAGED } from "../../core/esxi/snapshot-files";
import { script } from "../../core/quoting";
import type { DiskCandidate } from "../../core/snapshots/survey";
import type { EsxiDisk } from "../esxi/snapshot-survey";
import type { Context } from "../plugin/context";
import type { RunResult } from "../ssh/shell";
import type { Cleared } from "./gate";

/** Merging what a guest wrote during a long copy prints nothing until it is done. */
const MERGE_SECONDS = 3600;

const RENAME = `trap '' HUP PIPE
while IFS= read -r from && IFS= read -r to; do set -- "$@" "$from" "$to"; done
[ "$from" = end ] || exit 1
while [ $# -gt 0 ]; do mv -f "$1" "$2" || exit; shift 2; done`;

/** In one command that starts only once it has the whole list, so that a lost connection leaves all or none renamed. */
export async function renameTogether(context: Context, pairs: readonly (readonly [string, string])[]): Promise<void> {
  await context.host.output(script(RENAME), { stdin: `${pairs.flat().join("\n")}\nend\n` });
}

/** Puts the staged copies' data in the place of a stopped VM's. Each disk keeps its descriptor, and so its WWN. */
export function overwriteDisks(context: Context, cleared: readonly Cleared<DiskCandidate<EsxiDisk>>[]): Promise<void> {
  return renameTogether(
    context,
    cleared.flatMap(({ disk, files }) => files.map((file) => [copyOf(disk.base, STAGED).data, file] as const)),
  );
}

/** Merges one of ESXi's own snapshots into its disks, which go on holding what they held. */
export function mergeSnapshot(context: Context, vmId: number, snapshotId: number): Promise<RunResult> {
  const command = ["vim-cmd", "vmsvc/snapshot.remove", String(vmId), String(snapshotId)];
  return context.host.run(command, { timeoutSeconds: MERGE_SECONDS });
}
