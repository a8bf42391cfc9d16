import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path/posix";
import { messageOf, UserError } from "../../core/errors";
import { HEADER_BYTES, parseQcow2Header, parseQcow2Snapshots } from "../../core/libvirt/qcow2-snapshots";
import type { StoredFile } from "../../core/libvirt/storage";
import type { Context } from "../plugin/context";
import { type Command, Virsh } from "./virsh";

export type Volume = Pick<StoredFile, "path" | "pool">;

/** The names of the snapshots in a file, and why it can take no more. Nothing if it is no qcow2 file. */
export async function readQcow2(
  context: Context,
  file: Volume,
): Promise<{ tags: string[]; obstacle: string | undefined } | undefined> {
  try {
    const header = parseQcow2Header(await readBytes(context, file, 0, HEADER_BYTES));
    if (!header) return undefined;
    const { snapshotCount, tableOffset, tableBytes, obstacle } = header;
    if (snapshotCount === 0) return { tags: [], obstacle };
    const table = await readBytes(context, file, tableOffset, tableBytes);
    return { tags: parseQcow2Snapshots(table, snapshotCount), obstacle };
  } catch (error) {
    throw new UserError(`reading ${file.path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Only libvirt may read a disk, and only in a pool. The folder of a file that lies in none is one for a moment. */
async function readBytes(context: Context, file: Volume, at: number, count: number): Promise<Buffer> {
  const pool = file.pool ?? `keelson-look-${randomUUID()}`;
  const volume = basename(file.path);
  const range = ["--offset", String(at), "--length", String(count)];
  const download: Command = ["vol-download", "--pool", pool, "--vol", volume, "--file", "/dev/stdout", ...range];
  const commands = file.pool
    ? [download]
    : [
        ["pool-create-as", "--name", pool, "--type", "dir", "--target", `${dirname(file.path)}/.`],
        download,
        ["pool-destroy", "--pool", pool],
      ];
  const hex = await new Virsh(context).download(commands, "od -An -v -tx1");
  return Buffer.from(hex.replace(/\s/g, ""), "hex");
}
