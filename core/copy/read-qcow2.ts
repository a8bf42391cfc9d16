/** Where a qcow2 file keeps a guest's bytes. The offsets are those of QEMU's specification of the format. */
import { UserError } from "../errors";

export const QCOW2_MAGIC = 0x514649fb;
/** A header, its extensions and the backing file's name lie in the first cluster, which is at most this long. */
export const LONGEST_HEADER = 2 * 2 ** 20;

const BACKING_FORMAT_EXTENSION = 0xe2792aca;
const OFFSET_BITS = 0x00ff_ffff_ffff_fe00n;
const COMPRESSED = 1n << 62n;
const READS_AS_ZEROS = 1n;
const SECTOR = 512;
const LARGEST_L1_BYTES = 32 * 2 ** 20;

/** Two features that a copy can read: reference counts that may be stale, and compression other than zlib. */
const [DIRTY, OTHER_COMPRESSION] = [1n, 8n];
const ZSTD = 1;

/** The others, by bit. */
const INCOMPATIBLE_FEATURES = [
  undefined,
  "is marked as corrupt",
  "keeps its data in another file",
  undefined,
  "has subclusters",
];

export interface Qcow2Header {
  /** As the guest sees it. */
  readonly size: number;
  readonly clusterBytes: number;
  readonly compression: "zlib" | "zstd";
  readonly l1: { readonly start: number; readonly length: number };
  readonly backing?: { readonly name: string; readonly format: string | undefined };
}

export type Cluster =
  | { readonly kind: "backing" | "zeros" }
  | { readonly kind: "data"; readonly at: number }
  | { readonly kind: "compressed"; readonly at: number; readonly bytes: number };

export function isQcow2(head: Buffer): boolean {
  return head.length >= 72 && head.readUInt32BE(0) === QCOW2_MAGIC;
}

export function cannotCopy(path: string, reason: string): UserError {
  return new UserError(
    `${path} ${reason}, so Keelson cannot copy it. Make it a plain qcow2 file first, with qemu-img convert -O qcow2.`,
  );
}

export function parseHeader(head: Buffer, path: string): Qcow2Header {
  const version = isQcow2(head) ? head.readUInt32BE(4) : 0;
  if (version !== 2 && (version !== 3 || head.length < 104)) throw cannotCopy(path, "is not a qcow2 file");
  if (head.readUInt32BE(32) !== 0) throw cannotCopy(path, "is encrypted");
  const features = version === 3 ? head.readBigUInt64BE(72) : 0n;
  const compression = features & OTHER_COMPRESSION ? "zstd" : "zlib";
  if (features & ~(DIRTY | OTHER_COMPRESSION) || (compression === "zstd" && head[104] !== ZSTD)) {
    const known = INCOMPATIBLE_FEATURES.find((reason, bit) => reason && features & (1n << BigInt(bit)));
    throw cannotCopy(path, known ?? "uses a newer feature of qcow2");
  }
  const number = (at: number): number => Number(head.readBigUInt64BE(at));
  const [size, clusterBytes] = [number(24), 2 ** head.readUInt32BE(20)];
  const l1 = { start: number(40), length: head.readUInt32BE(36) * 8 };
  const isSound = clusterBytes >= SECTOR && clusterBytes <= LONGEST_HEADER && l1.length <= LARGEST_L1_BYTES;
  if (!isSound || (l1.length / 8) * tableSpan(clusterBytes) < size) throw cannotCopy(path, "has a damaged header");

  const name = number(8) === 0 ? "" : head.toString("utf8", number(8), number(8) + head.readUInt32BE(16));
  const format = name ? backingFormat(head, version === 3 ? head.readUInt32BE(100) : 72) : undefined;
  return { size, clusterBytes, compression, l1, ...(name && { backing: { name, format } }) };
}

function backingFormat(head: Buffer, firstExtension: number): string | undefined {
  for (let at = firstExtension; at + 8 <= head.length && head.readUInt32BE(at) !== 0;) {
    const length = head.readUInt32BE(at + 4);
    if (head.readUInt32BE(at) === BACKING_FORMAT_EXTENSION) return head.toString("utf8", at + 8, at + 8 + length);
    at += 8 + Math.ceil(length / 8) * 8;
  }
  return undefined;
}

/** How much of the guest's disk one L2 table describes. */
export function tableSpan(clusterBytes: number): number {
  return (clusterBytes / 8) * clusterBytes;
}

/** Where an L2 table lies, or 0 if there is none. */
export function tableOffset(l1: Buffer, index: number): number {
  return Number(l1.readBigUInt64BE(index * 8) & OFFSET_BITS);
}

/** `table` is an L2 table, which is one cluster long. */
export function clusterIn(table: Buffer, index: number): Cluster {
  const entry = table.readBigUInt64BE(index * 8);
  if (entry & COMPRESSED) {
    const offsetBits = 62 - (Math.log2(table.length) - 8);
    const at = Number(BigInt.asUintN(offsetBits, entry));
    const furtherSectors = Number(BigInt.asUintN(62, entry) >> BigInt(offsetBits));
    return { kind: "compressed", at, bytes: (furtherSectors + 1) * SECTOR - (at % SECTOR) };
  }
  if (entry & READS_AS_ZEROS) return { kind: "zeros" };
  const at = Number(entry & OFFSET_BITS);
  return at === 0 ? { kind: "backing" } : { kind: "data", at };
}
