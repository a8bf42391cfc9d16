import { MIB } from "../sizes";

/** Bytes of a disk or file. */
export interface Range {
  readonly start: number;
  readonly length: number;
}

/** The unit in which a copy tells data from holes, and the cluster of the qcow2 files that it writes. */
export const CLUSTER = 64 * 1024;

/** The unit in which a copy is read, verified and resumed. */
export const WINDOW = 64 * MIB;

/** Holds the partition table or a file system's signature, so a raw copy gets it last. */
export const HEAD = MIB;

/** A shorter hole between data is written as zeros, since each write starts a program on the host. */
const SMALLEST_HOLE = MIB;

export const ZERO_CLUSTER = Buffer.alloc(CLUSTER);

export function endOf({ start, length }: Range): number {
  return start + length;
}

export function totalOf(ranges: readonly Range[]): number {
  return ranges.reduce((sum, { length }) => sum + length, 0);
}

/** Cuts a range at every multiple of `size`. */
export function* piecesOf(range: Range, size: number): Generator<Range> {
  for (let start = range.start; start < endOf(range);) {
    const end = Math.min(endOf(range), start - (start % size) + size);
    yield { start, length: end - start };
    start = end;
  }
}

/** Groups sorted ranges that overlap, touch, or have a gap of less than `gap` between them. */
export function clustered<Part extends Range>(ranges: readonly Part[], gap = 1): (Range & { parts: Part[] })[] {
  const groups: { start: number; length: number; parts: Part[] }[] = [];
  for (const range of ranges) {
    const last = groups.at(-1);
    if (last && range.start - endOf(last) < gap) {
      last.length = Math.max(last.length, endOf(range) - last.start);
      last.parts.push(range);
    } else groups.push({ start: range.start, length: range.length, parts: [range] });
  }
  return groups;
}

export function joined(ranges: readonly Range[], gap?: number): Range[] {
  return clustered(ranges, gap).map(({ start, length }) => ({ start, length }));
}

/** What sorted ranges leave of `whole`. */
export function gapsIn(whole: Range, ranges: readonly Range[]): Range[] {
  const starts = [whole.start, ...ranges.map(endOf)];
  const gaps = starts.map((start, index) => ({ start, length: (ranges[index]?.start ?? endOf(whole)) - start }));
  return gaps.filter(({ length }) => length > 0);
}

/** The part of `data`, which holds the bytes of `window`, that holds those of `range`. */
export function sliceOf(data: Buffer, window: Range, range: Range): Buffer {
  return data.subarray(range.start - window.start, endOf(range) - window.start);
}

/** The parts of a window that must be written. */
export function dataIn(data: Buffer, window: Range): Range[] {
  const used = [...piecesOf(window, CLUSTER)].filter(
    (cluster) => !sliceOf(data, window, cluster).equals(ZERO_CLUSTER.subarray(0, cluster.length)),
  );
  return joined(used, SMALLEST_HOLE);
}
