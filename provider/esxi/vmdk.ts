import { posix } from "node:path";
import { UserError } from "../../core/errors";
import { stemOf } from "../../core/esxi/paths";
import { snapshotFilesAmong } from "../../core/esxi/snapshot-files";
import { formatMiB, MIB } from "../../core/sizes";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import type { Context } from "../plugin/context";
import { vmkfstools } from "./commands";
import { diskUsers } from "./disk-users";
import { bytesIn, listFolder, readFile, writeFile } from "./files";

const SECTOR_BYTES = 512;

export interface Disk {
  /** The descriptor. */
  readonly path: string;
  readonly text: string;
  readonly sizeMiB: number;
  readonly thin: boolean;
  /** As 32 hex digits. */
  readonly wwn: string | undefined;
  /** It is a delta on top of a snapshot. */
  readonly hasParent: boolean;
}

export async function readDisk(context: Context, path: string): Promise<Disk | undefined> {
  const text = await readFile(context, path);
  if (text === undefined) return undefined;
  const sectors = [...text.matchAll(/^(?:RW|RDONLY) (\d+) /gm)].reduce((sum, [, count]) => sum + Number(count), 0);
  if (sectors === 0) throw new UserError(`${path} is not the descriptor of a virtual disk`);
  return {
    path,
    text,
    sizeMiB: (sectors * SECTOR_BYTES) / MIB,
    thin: /^ddb\.thinProvisioned\s*=\s*"1"/m.test(text),
    wwn: /^ddb\.uuid\s*=\s*"(.*)"/m.exec(text)?.[1]?.replace(/[ -]/g, "").toLowerCase(),
    hasParent: /^parentFileNameHint\s*=/m.test(text),
  };
}

/** Whether a file is named like this disk's descriptor or data, or that of one of its snapshots. */
export function isPartOf(disk: string, name: string): boolean {
  const stem = posix.basename(stemOf(disk));
  return (
    name.startsWith(stem) && /^(-\d{6})?(-(flat|delta|sesparse|ctk))?\.vmdk(\.part)?$/.test(name.slice(stem.length))
  );
}

/** The paths of a disk's files, even those of a copy that stopped before it wrote its descriptor. */
export async function partsOf(context: Context, disk: string): Promise<string[]> {
  const folder = posix.dirname(disk);
  const files = (await listFolder(context, folder))
    .filter((name) => isPartOf(disk, name))
    .map((name) => `${folder}/${name}`);
  return files.some((file) => /^-\d{6}/.test(file.slice(stemOf(disk).length)))
    ? (await diskUsers(context)).partsAmong(disk, files)
    : files;
}

/** The copies that `keelson snapshot` has made of a disk. They are kept or erased with it. */
export async function snapshotFilesOf(context: Context, disk: string): Promise<string[]> {
  return snapshotFilesAmong(disk, await listFolder(context, posix.dirname(disk)));
}

/** Whether nothing was ever written to a thin disk of these files. */
export async function isBlank(context: Context, parts: readonly string[]): Promise<boolean> {
  return (
    (await bytesIn(
      context,
      parts.filter((part) => /-(flat|delta|sesparse)\.vmdk$/.test(part)),
    )) === 0
  );
}

/** Removes a copy or upload that was never put to use. */
export async function discardCopy(context: Context, disk: string): Promise<void> {
  const files = await partsOf(context, disk);
  if (files.length === 0) return;
  // A build that was cut off may have written the VMX beside it already.
  const users = (await diskUsers(context)).of(files, [`${stemOf(disk).replace(/-root-\d+$/, "")}.vmx`]);
  const cleared = clear(context, [{ label: "an unfinished copy", files, users }]);
  if (cleared.length === 0) throw new UserError(`${disk} is in the way. Move it elsewhere`);
  await eraseFiles(context, cleared);
}

/** Makes a thin copy. One that fails is removed, so that it does not keep the datastore full. */
export async function copyDisk(context: Context, source: string, target: string): Promise<void> {
  await discardCopy(context, target);
  try {
    await vmkfstools(context, "-i", source, target, "-d", "thin");
  } catch (error) {
    await discardCopy(context, target).catch(() => undefined);
    throw error;
  }
}

/** A copy keeps its source's label, and qemu-img labels disks IDE. "lsilogic" stands for PVSCSI too. */
export async function labelAsScsi(context: Context, path: string): Promise<void> {
  const text = (await readFile(context, path)) ?? "";
  const labelled = text.replace(/^ddb\.adapterType\s*=\s*"ide"/im, 'ddb.adapterType = "lsilogic"');
  if (labelled !== text) await writeFile(context, path, labelled);
}

/** Grows a disk to at least this size. vmkfstools can report success and do nothing, so the size is read back. */
export async function growDisk(context: Context, path: string, sizeMiB: number): Promise<void> {
  for (let tries = 0; ; tries++) {
    const disk = await readDisk(context, path);
    if (!disk) throw new UserError(`${path} does not exist`);
    if (disk.sizeMiB >= sizeMiB) return;
    refuseSnapshots([disk], "growing it would break them");
    if (tries === 3)
      throw new UserError(`vmkfstools reported success, but ${path} has not grown to ${formatMiB(sizeMiB)}`);
    await vmkfstools(context, "-X", `${sizeMiB}M`, path);
  }
}

export function refuseSnapshots(disks: readonly Disk[], consequence: string): void {
  const delta = disks.find(({ hasParent }) => hasParent);
  if (!delta) return;
  throw new UserError(
    `${delta.path} has snapshots, and ${consequence}. Delete the VM's snapshots first, in the host client. ` +
      "After an interrupted `keelson snapshot create`, running that again does it",
  );
}
