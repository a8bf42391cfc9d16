import type { DiskCandidate } from "../../core/snapshots/survey";
import type { SeenDomain } from "../libvirt/inspect-domain";
import type { KvmDisk } from "../libvirt/snapshot-survey";
import { monitorCommand, monitorReply, nodesOf, onClosedDisks } from "../libvirt/snapshot-tools";
import { Virsh } from "../libvirt/virsh";
import type { Context } from "../plugin/context";
import type { Cleared } from "./gate";

const DELETION_SECONDS = 3600;

type ClearedDisks = readonly Cleared<DiskCandidate<KvmDisk>>[];

/** Overwrites a stopped VM's disks with the snapshot inside them. Each also goes back to the size that it had. */
export function applySnapshot(context: Context, seen: SeenDomain, cleared: ClearedDisks, tag: string): Promise<void> {
  const disks = cleared.map(({ disk }) => disk);
  return onClosedDisks(context, seen, { disks, tag, isTaken: true }, "snapshot-revert");
}

/** Takes the snapshot out of the disks. */
export async function eraseSnapshot(
  context: Context,
  seen: SeenDomain,
  cleared: ClearedDisks,
  tag: string,
): Promise<void> {
  const all = cleared.map(({ disk }) => disk);
  const [open, disks] = [all.filter(({ alias }) => alias), all.filter(({ alias }) => !alias)];
  if (disks.length > 0) await onClosedDisks(context, seen, { disks, tag, isTaken: true }, "snapshot-delete");
  for (const device of open.length > 0 ? await nodesOf(context, seen, open) : []) {
    const commands = [monitorCommand(seen, "blockdev-snapshot-delete-internal-sync", { device, name: tag })];
    monitorReply(await new Virsh(context).sequence([{ commands }], { timeoutSeconds: DELETION_SECONDS }));
  }
}
