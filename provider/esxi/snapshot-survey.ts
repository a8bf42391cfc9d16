import { posix } from "node:path";
import { UserError } from "../../core/errors";
import { disksOf } from "../../core/esxi/devices";
import { onDatastore, splitPath } from "../../core/esxi/paths";
import {
  copiesAmong,
  type CopyFiles,
  copyOf,
  HOLDING_SNAPSHOT,
  parseSnapshotTree,
  STAGED,
} from "../../core/esxi/snapshot-files";
import { isRecord, parseJson } from "../../core/objects";
import type { GuestRecord, SnapshotDisk } from "../../core/snapshots/survey";
import type { VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";
import type { ErasureFacts, Surveyed } from "../snapshots/driver";
import { vim } from "./commands";
import { datastore } from "./datastores";
import { type DiskUsers, diskUsers } from "./disk-users";
import { listFolder, readFile } from "./files";
import { attachedDisk, type Seen } from "./find";
import type { Disk } from "./vmdk";

/** What lies beside each copy. */
export interface Note {
  readonly keelson: 1;
  readonly tag: string;
  readonly record: GuestRecord;
}

export interface EsxiDisk extends SnapshotDisk {
  /** As the VM has it. Nothing if it is gone. */
  readonly attached: Disk | undefined;
  /** The descriptor beneath ESXi's own snapshots, after which the copies are named. */
  readonly base: string;
  /** By tag. */
  readonly copies: ReadonlyMap<string, Copy>;
  /** The data file that a revert replaces. */
  readonly overwriting: ErasureFacts;
}

type Copy = CopyFiles & { readonly facts: ErasureFacts };

interface Place {
  readonly slot: string;
  readonly path: string;
  readonly base: string;
  /** The files of each copy, by id. */
  readonly copies: Map<string, string[]>;
}

/** ESXi's own snapshots of a VM. hostd knows none of one that is not registered. */
export async function nativeSnapshots(context: Context, { id }: Seen): Promise<{ name: string; id: number }[]> {
  const found = id === undefined ? [] : parseSnapshotTree(await vim(context, "vmsvc/snapshot.get", id));
  if (!found) throw new UserError("vim-cmd gave no list of the VM's snapshots");
  return found;
}

/** The VM's disks and their copies. An id is unfinished if that holds for any of its disks. */
export async function findCopies(
  context: Context,
  seen: Seen,
): Promise<{ places: Place[]; unfinished: Set<string>; users: DiskUsers }> {
  const users = await diskUsers(context);
  const places = await Promise.all(
    disksOf(seen.vmx).map(async ({ slot, file }) => {
      const path = posix.resolve(posix.dirname(seen.file), file);
      const base = users.baseOf(await byUuid(context, path));
      return { slot, path, base, copies: copiesAmong(base, await listFolder(context, posix.dirname(base))) };
    }),
  );
  const unfinished = places.flatMap(({ base, copies }) =>
    [...copies].filter(
      ([id, files]) => id === STAGED || files.some((file) => file.startsWith(copyOf(base, id).pending)),
    ),
  );
  return { places, users, unfinished: new Set(unfinished.map(([id]) => id)) };
}

export async function surveySnapshots(context: Context, seen: Seen, plan?: VmPlan): Promise<Surveyed<Seen, EsxiDisk>> {
  const { places, unfinished, users } = await findCopies(context, seen);
  const records: Record<string, GuestRecord> = {};
  const disks: EsxiDisk[] = [];
  for (const { slot, path, base, copies } of places) {
    const whole = new Map<string, Copy>();
    for (const [id, files] of copies) {
      const copy = copyOf(base, id);
      const { descriptor, data, note, pending } = copy;
      if (unfinished.has(id) || ![descriptor, data, note].every((file) => files.includes(file))) continue;
      const { tag, record } = parseNote(note, await readFile(context, note));
      const facts = { files: [...files, pending], users: users.of(files), doubt: users.doubtAbout(files) };
      whole.set(tag, { ...copy, facts });
      records[tag] ??= record;
    }
    const attached = seen.disks.find((disk) => disk.path === path);
    const data = attached && plan?.dataDisks.find((disk) => attachedDisk(seen, disk.path) === attached);
    const isRoot = attached !== undefined && attached === seen.root;
    disks.push({
      name: data?.name ?? (isRoot ? "root" : slot),
      role: data ? "data" : isRoot ? "root" : "other",
      path,
      attached,
      base,
      copies: whole,
      overwriting: overwritingOf(seen, users, base, attached),
      tags: [...whole.keys()],
      buried: [],
      inUse: true,
      stays: true,
      obstacle: obstacleOf(seen, slot, attached),
    });
  }
  const byHand = (await nativeSnapshots(context, seen)).map(({ name }) => name);
  return { seen, disks, records, byHand: byHand.filter((name) => name !== HOLDING_SNAPSHOT) };
}

/** A VMX may name a datastore either way, and the survey of its files uses the UUID. */
async function byUuid(context: Context, path: string): Promise<string> {
  const { datastore: store, relative } = splitPath(path);
  return onDatastore((await datastore(context, store)).uuid, relative);
}

function parseNote(path: string, text: string | undefined): Note {
  const note = parseJson(text);
  if (isRecord(note) && note.keelson === 1 && typeof note.tag === "string") return note as unknown as Note;
  throw new UserError(
    `${path} is damaged, or was written by a newer Keelson. Move it away to go on without its snapshot`,
  );
}

function obstacleOf({ vmx, state }: Seen, slot: string, disk: Disk | undefined): string | undefined {
  if (!disk) return "is gone";
  if (/^createType\s*=\s*"vmfs\w*RawDeviceMap"/im.test(disk.text)) return "maps a raw device";
  if (vmx.get(`${slot}.sharing`) === "multi-writer") return "is shared between VMs";
  const isIndependent = vmx.get(`${slot}.mode`)?.toLowerCase().startsWith("independent");
  return isIndependent && state === "running"
    ? "is independent, so ESXi cannot hold it still while the VM runs"
    : undefined;
}

/** Only a plain disk's data can be replaced: a descriptor with one flat file, on which no delta is built. */
function overwritingOf(seen: Seen, users: DiskUsers, base: string, disk: Disk | undefined): ErasureFacts {
  const extents = [...(disk?.text ?? "").matchAll(/^(?:RW|RDONLY) \d+ (\w+) "(.*)"/gm)];
  const [, type, name = ""] = extents[0] ?? [];
  const flat = posix.resolve(posix.dirname(base), name);
  const doubts = [
    !disk && `${base} is gone`,
    disk?.hasParent && `${disk.path} has snapshots that ESXi took. Delete the VM's snapshots in the host client first`,
    (extents.length > 1 || type !== "VMFS") && `${base} is not one flat file`,
    users.doubtAbout([base, flat]),
  ];
  const doubt = doubts.find((each) => typeof each === "string");
  return { files: [flat], users: users.of([base, flat], [seen.file]), doubt };
}
