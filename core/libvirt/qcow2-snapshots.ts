import { UserError } from "../errors";

/** The part of a qcow2 file's header that is read here. */
export const HEADER_BYTES = 80;

const MAGIC = 0x514649fb;
const EXTERNAL_DATA_FILE = 1n << 2n;
const ENTRY_BYTES = 40;
/** QEMU's own limits are 1 KiB of extra data and 65536 snapshots. Names are far shorter than the rest. */
const MOST_ENTRY_BYTES = 2048;
const MOST_SNAPSHOTS = 65536;

export interface Qcow2Header {
  /** Why it cannot hold snapshots that Keelson can use. */
  readonly obstacle: string | undefined;
  readonly snapshotCount: number;
  /** Where their table starts, and a length within which it ends. */
  readonly tableOffset: number;
  readonly tableBytes: number;
}

/** Nothing if these are not the first bytes of a qcow2 file. */
export function parseQcow2Header(bytes: Buffer): Qcow2Header | undefined {
  if (bytes.length < HEADER_BYTES || bytes.readUInt32BE(0) !== MAGIC) return undefined;
  const snapshotCount = bytes.readUInt32BE(60);
  if (snapshotCount > MOST_SNAPSHOTS) return undefined;
  const tableOffset = Number(bytes.readBigUInt64BE(64));
  return { obstacle: obstacleIn(bytes), snapshotCount, tableOffset, tableBytes: snapshotCount * MOST_ENTRY_BYTES };
}

function obstacleIn(header: Buffer): string | undefined {
  if (header.readUInt32BE(4) < 3) {
    return "is in the old qcow2 format, which cannot grow once it has a snapshot (see `qemu-img amend -o compat=1.1`)";
  }
  if (header.readUInt32BE(32) !== 0) return "is encrypted";
  return header.readBigUInt64BE(72) & EXTERNAL_DATA_FILE ? "keeps its data in a raw file" : undefined;
}

/** The names in a table of snapshots. Each entry is fixed fields, extra data, an id and a name, padded to 8 bytes. */
export function parseQcow2Snapshots(table: Buffer, count: number): string[] {
  const names: string[] = [];
  const cutShort = (): UserError => new UserError("its table of snapshots is cut short");
  for (let at = 0; names.length < count;) {
    if (at + ENTRY_BYTES > table.length) throw cutShort();
    const start = at + ENTRY_BYTES + table.readUInt32BE(at + 36) + table.readUInt16BE(at + 12);
    const end = start + table.readUInt16BE(at + 14);
    if (end > table.length) throw cutShort();
    names.push(table.toString("utf8", start, end));
    at = Math.ceil(end / 8) * 8;
  }
  return names;
}
