import {
  CLUSTER,
  dataIn,
  endOf,
  gapsIn,
  HEAD,
  joined,
  piecesOf,
  type Range,
  sliceOf,
  totalOf,
  WINDOW,
} from "../../core/copy/ranges";
import { Qcow2Layout } from "../../core/copy/write-qcow2";
import { UserError } from "../../core/errors";
import { formatBytes } from "../../core/sizes";
import type { Source } from "./disk";
import { batchesOf, digestOfBuffers, digestOfZeros, type HostFile } from "./host-file";
import { byFile, type Extent, isPlain, readWindow } from "./layers";
import type { Volume } from "./volume";

/** While one window is fetched, another is sent and a third is read back. Each has a buffer, and no more is held. */
const LANES = 3;
const TABLES_PER_WRITE = 256;

/** A volume that is ready to be written, and whose first MiB is zeros. */
export interface Target extends Pick<Volume, "write" | "writeZeros"> {
  readonly file: HostFile;
  readonly format: "qcow2" | "raw";
  /** An earlier run has written to it. */
  readonly resumed: boolean;
  /** Returns once all that was written is on the medium. */
  flush(): Promise<void>;
}

/**
 * Streams the bytes that a guest sees from one host to another, and has the far end read each window back. It keeps no
 * record: a window stays from an earlier run only if both hosts give the same digest for it now.
 */
export class Transfer {
  private readonly layout: Qcow2Layout | undefined;
  /** A file does not show its holes, so after a window of zeros the host is asked before the next is fetched. */
  private inHole = false;
  private readonly bytes = { passed: 0, sent: 0, kept: 0 };

  constructor(
    private readonly source: Pick<Source, "top" | "capacity">,
    private readonly target: Target,
    private readonly report: (progress: string) => void,
  ) {
    this.layout = target.format === "qcow2" ? new Qcow2Layout(source.capacity) : undefined;
  }

  /** All but what makes the target a disk. */
  async copyBody(): Promise<void> {
    const { capacity } = this.source;
    const start = this.layout ? 0 : Math.min(HEAD, capacity);
    const windows = piecesOf({ start, length: capacity - start }, WINDOW);
    // A lane that fails ends the generator, and so the others.
    const lane = async (): Promise<void> => {
      const buffer = Buffer.allocUnsafe(Math.min(WINDOW, capacity));
      for (const window of windows) await this.copyWindow(window, buffer);
    };
    const outcomes = await Promise.allSettled(Array.from({ length: LANES }, lane));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

    if (this.layout) await this.writeTables(this.layout);
    else
      for (const tail of piecesOf({ start: capacity, length: this.target.file.length - capacity }, WINDOW))
        await this.clear([tail]);
    await this.target.flush();
  }

  async copyHead(): Promise<void> {
    if (this.layout) await this.put([{ start: 0, data: this.layout.header() }]);
    else await this.copyWindow({ start: 0, length: Math.min(HEAD, this.source.capacity) }, Buffer.alloc(HEAD));
    await this.target.flush();
  }

  private async copyWindow(window: Range, buffer: Buffer): Promise<void> {
    const extents = await this.source.top.extents(window);
    const held = (await this.withoutSending(extents)) ?? (await this.send(window, extents, buffer));
    if (extents.length > 0) this.inHole = held.length === 0;
    if (this.layout) for (const range of held) this.layout.add(range);
    else await this.clear(gapsIn(window, held));

    this.bytes.passed += window.length;
    const { passed, sent, kept } = this.bytes;
    const earlier = kept > 0 ? `, ${formatBytes(kept)} kept from an earlier run` : "";
    this.report(`${Math.floor((100 * passed) / this.source.capacity)}%, ${formatBytes(sent)} sent${earlier}`);
  }

  /** The ranges that hold data, if digests show that the target has them already, or that there are none. */
  private async withoutSending(extents: readonly Extent[]): Promise<Range[] | undefined> {
    if (extents.length === 0) return [];
    const { resumed, file } = this.target;
    if (!(resumed || this.inHole) || !extents.every(isPlain)) return undefined;
    const ranges = joined(extents);
    const isWhole = (offset: number): boolean => offset % CLUSTER === 0 || offset === this.source.capacity;
    let [isBlank, isThere] = [true, resumed && ranges.every((range) => isWhole(range.start) && isWhole(endOf(range)))];
    for (const [from, own] of byFile(extents)) {
      for (const batch of batchesOf(own)) {
        const digest = await from.digest(batch.map(({ stored }) => stored));
        isBlank &&= digest === digestOfZeros(totalOf(batch));
        isThere &&= digest === (await file.digest(joined(batch).map((range) => this.placeOf(range))));
        if (!isBlank && !isThere) return undefined;
      }
    }
    if (isBlank) return [];
    this.bytes.kept += totalOf(ranges);
    return ranges;
  }

  private async send(window: Range, extents: readonly Extent[], buffer: Buffer): Promise<Range[]> {
    await readWindow(window, extents, buffer);
    const ranges = dataIn(buffer, window);
    await this.put(ranges.map((range) => ({ start: this.placeOf(range).start, data: sliceOf(buffer, window, range) })));
    this.bytes.sent += totalOf(ranges);
    return ranges;
  }

  private placeOf({ start, length }: Range): Range {
    return { start: start + (this.layout?.dataStart ?? 0), length };
  }

  private async put(pieces: readonly { start: number; data: Buffer }[]): Promise<void> {
    if (pieces.length === 0) return;
    for (const { start, data } of pieces) await this.target.write(start, data);
    const ranges = pieces.map(({ start, data }) => ({ start, length: data.length }));
    await this.verify(ranges, digestOfBuffers(pieces.map(({ data }) => data)));
  }

  /** A raw volume shows the guest whatever it held before. Zeros are written only where it does not read as zeros. */
  private async clear(gaps: readonly Range[]): Promise<void> {
    for (const batch of batchesOf(gaps)) {
      const zeros = digestOfZeros(totalOf(batch));
      if ((await this.target.file.digest(batch)) === zeros) continue;
      for (const gap of batch) await this.target.writeZeros(gap);
      await this.verify(batch, zeros);
    }
  }

  private async verify(ranges: readonly Range[], digest: string): Promise<void> {
    if ((await this.target.file.digest(ranges)) === digest) return;
    throw new UserError(
      `${this.target.file.path} does not read back as it was written, near byte ${ranges[0]?.start}. ` +
        "The source is untouched. Check that host's storage and memory, and run up again.",
    );
  }

  private async writeTables(layout: Qcow2Layout): Promise<void> {
    let start = CLUSTER;
    const pending: Buffer[] = [];
    const write = async (): Promise<void> => {
      const data = Buffer.concat(pending.splice(0));
      await this.put([{ start, data }]);
      start += data.length;
    };
    for (const table of layout.tables()) if (pending.push(table) === TABLES_PER_WRITE) await write();
    if (pending.length > 0) await write();
  }
}
