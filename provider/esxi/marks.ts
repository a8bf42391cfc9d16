import { posix } from "node:path";
import { formatMark, type OwnerMark, parseMark } from "../../core/owner-mark";
import { removeFiles } from "../erasing/esxi";
import type { Context } from "../plugin/context";
import { listFolder, readFile, writeSmallFile } from "./files";

/** An owner mark in a file beside what it marks. A running VM may overwrite its VMX, but never this. */
export interface FileMark extends OwnerMark {
  /** The stack's name for the host. Two of its hosts may be one server, and each sweeps only its own. */
  readonly host?: string;
  /** Data disks only: not retained, so a sweep may erase it if it is blank or an unfinished VM has it. */
  readonly disposable?: boolean;
}

export async function readMark(context: Context, file: string): Promise<FileMark | undefined> {
  return parseMark(await readFile(context, file));
}

export async function writeMark(context: Context, file: string, mark: FileMark): Promise<void> {
  const placed: FileMark = { ...mark, host: context.config.name };
  await writeSmallFile(context, file, `${formatMark(placed)}\n`);
}

/** Removes our files from a mark's folder, then the mark and the folder. Files that are not ours keep the folder. */
export async function removeMarked(
  context: Context,
  markFile: string,
  isOurs: (name: string) => boolean,
): Promise<void> {
  const { dir, base } = posix.parse(markFile);
  const names = (await listFolder(context, dir)).filter((name) => name !== base);
  const ours = names.filter((name) => isOurs(name) || name === `${base}.part`);
  const strays = names.filter((name) => !ours.includes(name));
  await removeFiles(context, dir, [...ours, base]);
  if (strays.length > 0)
    context.warn(`${dir} stays, since it holds files that were not Keelson's to remove: ${strays.join(", ")}`);
}
