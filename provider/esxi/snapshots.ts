import { UserError } from "../../core/errors";
import { copyOf, STAGED } from "../../core/esxi/snapshot-files";
import { stableJson } from "../../core/objects";
import { formatMiB } from "../../core/sizes";
import { idOf, tagOf } from "../../core/snapshots/stamp";
import { eraseFiles } from "../erasing/esxi";
import { overwriteDisks, renameTogether } from "../erasing/esxi-snapshots";
import type { Context } from "../plugin/context";
import type { ErasureFacts, SnapshotDriver, TakeOrder } from "../snapshots/driver";
import { vim } from "./commands";
import { writeFile } from "./files";
import { inspect, type Seen } from "./find";
import { powerOf } from "./power";
import { cloneDisk, holdDisks, releaseDisks, requireRoomToCopy, tidyCopies } from "./snapshot-copies";
import { type EsxiDisk, type Note, surveySnapshots } from "./snapshot-survey";
import { growDisk, partsOf, readDisk } from "./vmdk";

/** A snapshot is a thin copy beside each disk. ESXi's own snapshot only holds a running VM's disks still for that. */
export const snapshots: SnapshotDriver<Seen, EsxiDisk> = {
  survey: surveySnapshots,
  tidy: tidyCopies,

  canFreeze: async (context, { id }) =>
    id !== undefined && (await vim(context, "vmsvc/get.guest", id)).includes('"guestToolsRunning"'),

  take: (context, { seen }, order) => tidyingOnFailure(context, seen, () => take(context, seen, order)),

  facts: (_vm, { copies, overwriting }, tag, occasion): ErasureFacts =>
    occasion === "revert" ? overwriting : (copies.get(tag)?.facts ?? { files: [], users: [] }),

  revert: (context, { seen }, { cleared, tag, stop }) =>
    tidyingOnFailure(context, seen, async () => {
      const copies = cleared.flatMap(({ disk }) => disk.copies.get(tag)?.data ?? []);
      await requireRoomToCopy(context, copies, "a copy of the snapshot");
      for (const { disk } of cleared) await stage(context, disk, tag);
      await stop();
      await overwriteDisks(context, cleared);
      for (const { disk } of cleared.filter((each) => /^changeTrackPath\s*=/m.test(each.disk.attached?.text ?? ""))) {
        context.warn(`${disk.path} has changed block tracking. Reset that before its next incremental backup.`);
      }
      await tidyCopies(context, seen);
    }),

  async erase(context, _vm, cleared, tag) {
    const copies = cleared.flatMap(({ disk }) => disk.copies.get(tag) ?? []);
    // From here on the snapshot counts as gone, and any later command finishes the work.
    await renameTogether(
      context,
      copies.map(({ note, pending }) => [note, pending]),
    );
    await eraseFiles(context, cleared);
  },
};

async function take(context: Context, seen: Seen, { disks, stamp, record }: TakeOrder<EsxiDisk>): Promise<void> {
  const parts = await Promise.all(disks.map(({ base }) => partsOf(context, base)));
  await requireRoomToCopy(context, parts.flat(), "a copy of the disks");
  const copies = disks.map((disk) => ({ ...copyOf(disk.base, idOf(stamp)), disk }));
  const note: Note = { keelson: 1, tag: tagOf(stamp), record };
  for (const { pending } of copies) await writeFile(context, pending, `${stableJson(note)}\n`);

  const isRunning = seen.state === "running";
  if (isRunning) await holdDisks(context, seen, stamp.guest === "frozen");
  for (const { disk, descriptor } of copies)
    await cloneDisk(context, disk.path, descriptor, `copy the disk ${disk.name}`);
  if (isRunning) await release(context, seen);
  else if (seen.id !== undefined && (await powerOf(context, seen.id)) === "on") {
    throw new UserError("the VM was started while its disks were being copied. Run again");
  }
  await renameTogether(
    context,
    copies.map(({ pending, note: whole }) => [pending, whole]),
  );
}

/** ESXi can drop a snapshot and still fail to merge its deltas. */
async function release(context: Context, seen: Seen): Promise<void> {
  await releaseDisks(context, seen);
  const deltas = (vm: Seen | undefined): number => vm?.disks.filter(({ hasParent }) => hasParent).length ?? 0;
  if (deltas(await inspect(context, seen.file)) <= deltas(seen)) return;
  context.warn(`ESXi has not merged the deltas of ${seen.vmName}. In the host client, choose Consolidate disks.`);
}

/** Copies the snapshot while the VM still runs, and gives that copy the size which the disk has today. */
async function stage(context: Context, { name, base, attached, copies }: EsxiDisk, tag: string): Promise<void> {
  const [staged, sizeMiB] = [copyOf(base, STAGED).descriptor, attached?.sizeMiB ?? 0];
  await cloneDisk(context, copies.get(tag)?.descriptor ?? "", staged, `copy the snapshot of the disk ${name}`);
  await growDisk(context, staged, sizeMiB);
  const then = (await readDisk(context, staged))?.sizeMiB ?? 0;
  if (then === sizeMiB) return;
  throw new UserError(`the disk ${name} has ${formatMiB(sizeMiB)}, and had ${formatMiB(then)}. Grow it first`);
}

/** Where the host can still be reached, a failure leaves neither copies that fill the datastore nor deltas. */
async function tidyingOnFailure(context: Context, seen: Seen, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await tidyCopies(context, seen).catch(() => undefined);
    throw error;
  }
}
