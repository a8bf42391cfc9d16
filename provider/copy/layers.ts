import { inflateRawSync } from "node:zlib";
import { CLUSTER, clustered, endOf, gapsIn, piecesOf, type Range, sliceOf } from "../../core/copy/ranges";
import { cannotCopy, clusterIn, type Qcow2Header, tableOffset, tableSpan } from "../../core/copy/read-qcow2";
import type { HostFile } from "./host-file";
import { unpackZstd } from "./zstd";

const CACHED_TABLES = 8;

/** Bytes of the guest's disk, and where they are stored. */
export interface Extent extends Range {
  readonly file: HostFile;
  readonly stored: Range;
  /** Set if `stored` is a compressed cluster: the bytes of the guest's disk that it unpacks to. */
  readonly packed?: Range & Pick<Qcow2Header, "compression">;
}

/** One file of a backing chain, with all that lies beneath it. */
export interface Layer {
  /** In order. What they leave out reads as zeros. */
  extents(range: Range): Promise<Extent[]>;
}

function clipped({ start, length }: Range, size: number): Range {
  return { start, length: Math.max(0, Math.min(length, size - start)) };
}

export function rawLayer(file: HostFile): Layer {
  return {
    async extents(range) {
      const stored = clipped(range, file.length);
      return stored.length > 0 ? [{ ...stored, file, stored }] : [];
    },
  };
}

export class Qcow2Layer implements Layer {
  private l1: Promise<Buffer> | undefined;
  private readonly tables = new Map<number, Promise<Buffer>>();

  constructor(
    private readonly file: HostFile,
    private readonly header: Qcow2Header,
    private readonly backing?: Layer,
  ) {}

  async extents(range: Range): Promise<Extent[]> {
    const { size, clusterBytes, compression } = this.header;
    const span = tableSpan(clusterBytes);
    const own: Extent[] = [];
    const beneath: Range[] = [];
    for (const part of piecesOf(clipped(range, size), span)) {
      const table = await this.tableAt(Math.floor(part.start / span));
      if (!table) {
        beneath.push(part);
        continue;
      }
      for (const piece of piecesOf(part, clusterBytes)) {
        const within = piece.start % clusterBytes;
        const cluster = clusterIn(table, Math.floor((piece.start % span) / clusterBytes));
        if (cluster.kind === "backing") beneath.push(piece);
        if (cluster.kind === "data") append(own, this.extent(piece, cluster.at + within, piece.length));
        if (cluster.kind !== "compressed") continue;
        const packed = { start: piece.start - within, length: clusterBytes, compression };
        own.push({ ...this.extent(piece, cluster.at, cluster.bytes), packed });
      }
    }
    const inherited: Extent[][] = [];
    for (const part of clustered(beneath)) inherited.push((await this.backing?.extents(part)) ?? []);
    return [...own, ...inherited.flat()].sort((one, other) => one.start - other.start);
  }

  /** The file may end inside its last cluster, but not before it. */
  private extent(range: Range, start: number, length: number): Extent {
    if (start - (start % this.header.clusterBytes) >= this.file.length) throw this.cutShort();
    return { ...range, file: this.file, stored: clipped({ start, length }, this.file.length) };
  }

  private async tableAt(index: number): Promise<Buffer | undefined> {
    const start = tableOffset(await (this.l1 ??= this.readTable(this.header.l1)), index);
    if (start === 0) return undefined;
    const table = this.tables.get(index) ?? this.readTable({ start, length: this.header.clusterBytes });
    this.tables.set(index, table);
    const [oldest = index] = this.tables.keys();
    if (this.tables.size > CACHED_TABLES) this.tables.delete(oldest);
    return table;
  }

  private async readTable(range: Range): Promise<Buffer> {
    if (endOf(range) > this.file.length) throw this.cutShort();
    return this.file.bytesAt(range);
  }

  private cutShort(): Error {
    return cannotCopy(this.file.path, "has lost its end");
  }
}

/** Joins what follows on both in the disk and in the file. */
function append(extents: Extent[], next: Extent): void {
  const last = extents.at(-1);
  if (last && !last.packed && endOf(last) === next.start && endOf(last.stored) === next.stored.start) {
    const stored = { start: last.stored.start, length: last.stored.length + next.stored.length };
    extents[extents.length - 1] = { ...last, length: last.length + next.length, stored };
  } else extents.push(next);
}

export function byFile(extents: readonly Extent[]): (readonly [HostFile, Extent[]])[] {
  const files = [...new Set(extents.map(({ file }) => file))];
  return files.map((file) => [file, extents.filter((extent) => extent.file === file)]);
}

/** Whether the host can print the extent just as the guest sees it. */
export function isPlain({ packed, stored, length }: Extent): boolean {
  return !packed && stored.length === length;
}

/** Puts a window of the guest's disk into `data`. What lies close together in a file is fetched as one range. */
export async function readWindow(window: Range, extents: readonly Extent[], data: Buffer): Promise<void> {
  for (const gap of gapsIn(window, extents)) sliceOf(data, window, gap).fill(0);
  for (const [file, own] of byFile(extents)) {
    const parts = own.map((extent) => ({ ...extent.stored, extent })).sort((one, other) => one.start - other.start);
    const reads = clustered(parts, CLUSTER + 1).map((group) => {
      const only = group.parts.length === 1 ? group.parts[0]?.extent : undefined;
      return only && isPlain(only)
        ? { ...group, into: sliceOf(data, window, only), parts: [] }
        : { ...group, into: Buffer.allocUnsafe(group.length) };
    });
    await file.read(reads);
    const fetched = reads.flatMap((read) =>
      read.parts.map(({ extent }) => ({ extent, stored: sliceOf(read.into, read, extent.stored) })),
    );
    const compressed = fetched.filter(({ extent }) => extent.packed).map(({ stored }) => stored);
    const clusters = await unpack(file, compressed, own.find(({ packed }) => packed)?.packed);
    for (const { extent, stored } of fetched) {
      const place = sliceOf(data, window, extent);
      const cluster = extent.packed && clusters.shift();
      if (cluster?.length !== extent.packed?.length) throw cannotCopy(file.path, "has a damaged cluster");
      const bytes = cluster && extent.packed ? sliceOf(cluster, extent.packed, extent) : stored;
      place.fill(0, bytes.copy(place));
    }
  }
}

/** All of a file's clusters have the same length and compression. */
async function unpack({ path }: HostFile, stored: readonly Buffer[], packed: Extent["packed"]): Promise<Buffer[]> {
  if (!packed) return [];
  if (packed.compression === "zstd") return unpackZstd(path, stored, packed.length);
  return stored.map((each) => inflateRawSync(each, { maxOutputLength: packed.length }));
}
