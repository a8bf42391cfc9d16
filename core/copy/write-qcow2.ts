import { MIB } from "../sizes";
import { CLUSTER, endOf, type Range } from "./ranges";
import { QCOW2_MAGIC } from "./read-qcow2";

const OFFSETS_PER_CLUSTER = CLUSTER / 8;
const COUNTS_PER_CLUSTER = CLUSTER / 2;
/** Says that a cluster has one user, and can be written in place. */
const COPIED = 1n << 63n;

/**
 * A qcow2 file in which each byte of the guest's disk has a fixed place, `dataStart` after its place on the disk, so
 * that data can be written in any order and compared later. The tables go in front once it is known what holds data.
 * The rest is holes, which QEMU fills as the guest writes.
 */
export class Qcow2Layout {
  readonly dataStart: number;
  readonly fileLength: number;
  private readonly l1Entries: number;
  /** The first cluster of the reference count table, and the first after it. The L1 table starts at cluster 1. */
  private readonly countTable: { readonly first: number; readonly end: number };
  /** 1 for each cluster of the file that is in use. */
  private readonly used: Uint8Array;

  constructor(private readonly size: number) {
    const clusters = Math.ceil(size / CLUSTER);
    this.l1Entries = Math.ceil(clusters / OFFSETS_PER_CLUSTER);
    // Enough to count a file of twice the length, which covers the tables themselves.
    const mostBlocks = 2 * Math.ceil(clusters / COUNTS_PER_CLUSTER) + 1;
    const first = 1 + Math.ceil(this.l1Entries / OFFSETS_PER_CLUSTER);
    this.countTable = { first, end: first + Math.ceil(mostBlocks / OFFSETS_PER_CLUSTER) };
    this.dataStart = Math.ceil(((this.countTable.end + mostBlocks + this.l1Entries) * CLUSTER) / MIB) * MIB;
    this.fileLength = this.dataStart + clusters * CLUSTER;
    this.used = new Uint8Array(this.fileLength / CLUSTER);
  }

  /** Notes that these bytes of the guest's disk are in the file. They start at a cluster. */
  add(range: Range): void {
    this.used.fill(1, (this.dataStart + range.start) / CLUSTER, Math.ceil((this.dataStart + endOf(range)) / CLUSTER));
  }

  /** The file's first cluster. Without it, no program takes the file for qcow2. */
  header(): Buffer {
    const header = Buffer.alloc(CLUSTER);
    header.writeUInt32BE(QCOW2_MAGIC, 0);
    header.writeUInt32BE(3, 4);
    header.writeUInt32BE(Math.log2(CLUSTER), 20);
    header.writeBigUInt64BE(BigInt(Math.ceil(this.size / 512) * 512), 24);
    header.writeUInt32BE(this.l1Entries, 36);
    header.writeBigUInt64BE(BigInt(CLUSTER), 40);
    header.writeBigUInt64BE(BigInt(this.countTable.first * CLUSTER), 48);
    header.writeUInt32BE(this.countTable.end - this.countTable.first, 56);
    // Reference counts of 2 ** 4 bits, and the header's own length.
    header.writeUInt32BE(4, 96);
    header.writeUInt32BE(104, 100);
    return header;
  }

  /** What follows the header, in order: the L1 table, the reference count table, its blocks and the L2 tables. */
  *tables(): Generator<Buffer> {
    const firstData = this.dataStart / CLUSTER;
    const data = this.used.subarray(firstData);
    const tables = groupsInUse(data, OFFSETS_PER_CLUSTER);
    const blocks = groupsInUse(this.used, COUNTS_PER_CLUSTER, firstData);
    const firstTable = this.countTable.end + blocks.length;
    this.used.fill(1, 0, firstTable + tables.length);

    yield directory(this.countTable.first - 1, tables, firstTable, COPIED);
    yield directory(this.countTable.end - this.countTable.first, blocks, this.countTable.end, 0n);
    for (const block of blocks) {
      const counts = Buffer.alloc(CLUSTER);
      groupOf(this.used, COUNTS_PER_CLUSTER, block).forEach((count, index) => counts.writeUInt16BE(count, index * 2));
      yield counts;
    }
    for (const table of tables) {
      const entries = Buffer.alloc(CLUSTER);
      groupOf(data, OFFSETS_PER_CLUSTER, table).forEach((isUsed, index) => {
        const cluster = firstData + table * OFFSETS_PER_CLUSTER + index;
        if (isUsed) entries.writeBigUInt64BE(BigInt(cluster * CLUSTER) | COPIED, index * 8);
      });
      yield entries;
    }
  }
}

function groupOf(used: Uint8Array, size: number, index: number): Uint8Array {
  return used.subarray(index * size, (index + 1) * size);
}

/** The groups of `size` clusters that have one in use, or one of the first `reserved`. */
function groupsInUse(used: Uint8Array, size: number, reserved = 0): number[] {
  const all = Array.from({ length: Math.ceil(used.length / size) }, (_, index) => index);
  return all.filter((index) => index * size < reserved || groupOf(used, size, index).includes(1));
}

/** A table whose entries at `indexes` point to one cluster after another, from `firstCluster` on. */
function directory(clusters: number, indexes: readonly number[], firstCluster: number, flags: bigint): Buffer {
  const table = Buffer.alloc(clusters * CLUSTER);
  indexes.forEach((index, rank) => table.writeBigUInt64BE(BigInt((firstCluster + rank) * CLUSTER) | flags, index * 8));
  return table;
}
