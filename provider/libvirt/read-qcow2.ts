import { messageOf, UserError } from "../../core/errors";
import { HEADER_BYTES, parseQcow2Header, parseQcow2Snapshots } from "../../core/libvirt/qcow2-snapshots";
import type { Context } from "../plugin/context";
import { onVolume, type Volume } from "./brief-pool";
import { Virsh } from "./virsh";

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

async function readBytes(context: Context, file: Volume, at: number, count: number): Promise<Buffer> {
  const rest = ["--file", "/dev/stdout", "--offset", String(at), "--length", String(count)];
  const hex = await onVolume(context, file, ["vol-download", ...rest], (commands) =>
    new Virsh(context).download(commands, "od -An -v -tx1"),
  );
  return Buffer.from(hex.replace(/\s/g, ""), "hex");
}
