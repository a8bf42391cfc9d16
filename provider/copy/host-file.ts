import { createHash } from "node:crypto";
import { Writable } from "node:stream";
import { CLUSTER, piecesOf, type Range, ZERO_CLUSTER } from "../../core/copy/ranges";
import { UserError } from "../../core/errors";
import { script } from "../../core/quoting";
import { SHA256 } from "../ssh/digest";
import { CommandError, type RunResult, type Shell } from "../ssh/shell";

/** So many ranges fit on one command line. */
const RANGES_PER_COMMAND = 128;

/** virsh opens its output by name, which a socket does not allow. */
const PRINT = `if [ -p /dev/stdout ] && [ -w /dev/stdout ]; then exec "$@"; fi
{ "$@" || echo "error: exit code $?" >&2; } | cat`;

const DIGEST = `{ "$@" || echo "error: exit code $?" >&2; } | ${SHA256}`;

/** Asks for as many bytes as `into` holds. */
export interface Read {
  readonly start: number;
  readonly into: Buffer;
}

/** A file or device on a host, which is read by a command that prints ranges of it. */
export class HostFile {
  constructor(
    private readonly shell: Shell,
    readonly path: string,
    readonly length: number,
    private readonly printing: (ranges: readonly Range[]) => string[],
  ) {}

  async read(reads: readonly Read[]): Promise<void> {
    for (const batch of batchesOf(reads.filter(({ into }) => into.length > 0))) {
      const ranges = batch.map(({ start, into }) => ({ start, length: into.length }));
      const stdout = new Scatter(batch.map(({ into }) => into));
      this.check(await this.shell.run(script(PRINT, ...this.printing(ranges)), { stdout }));
      if (!stdout.isExact) throw new UserError(`${this.shell.label} did not send what was asked of ${this.path}`);
    }
  }

  /** Fewer bytes where the file ends. */
  async bytesAt({ start, length }: Range): Promise<Buffer> {
    const into = Buffer.alloc(Math.max(0, Math.min(length, this.length - start)));
    await this.read([{ start, into }]);
    return into;
  }

  /** The SHA-256 of these ranges one after another, computed on the host. There are at most a command line's worth. */
  async digest(ranges: readonly Range[]): Promise<string> {
    const result = this.check(await this.shell.run(script(DIGEST, ...this.printing(ranges))));
    const [digest] = /\b[0-9a-f]{64}\b/.exec(result.stdout) ?? [];
    if (!digest) throw new UserError(`${this.shell.label} gave no SHA-256 of ${this.path}`);
    return digest;
  }

  /** The exit code of virsh, as that of a pipeline, tells only of its last command. */
  private check(result: RunResult): RunResult {
    if (result.code === 0 && !/^error:/m.test(result.stderr)) return result;
    throw new UserError(`${this.shell.label} cannot read ${this.path}: ${new CommandError("sh", result).message}`);
  }
}

export function batchesOf<Item>(items: readonly Item[]): Item[][] {
  const pieces = [...piecesOf({ start: 0, length: items.length }, RANGES_PER_COMMAND)];
  return pieces.map(({ start, length }) => items.slice(start, start + length));
}

export function digestOfBuffers(buffers: readonly Buffer[]): string {
  return buffers.reduce((hash, buffer) => hash.update(buffer), createHash("sha256")).digest("hex");
}

const zeroDigests = new Map<number, string>();

export function digestOfZeros(length: number): string {
  const clusters = [...piecesOf({ start: 0, length }, CLUSTER)].map((each) => ZERO_CLUSTER.subarray(0, each.length));
  const digest = zeroDigests.get(length) ?? digestOfBuffers(clusters);
  zeroDigests.set(length, digest);
  return digest;
}

/** Fills one buffer after another. */
class Scatter extends Writable {
  private excess = 0;

  constructor(private readonly unfilled: Buffer[]) {
    super();
  }

  get isExact(): boolean {
    return this.unfilled.length === 0 && this.excess === 0;
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: () => void): void {
    let taken = 0;
    for (let into = this.unfilled[0]; into && taken < chunk.length; into = this.unfilled[0]) {
      const count = chunk.copy(into, 0, taken);
      taken += count;
      if (count === into.length) this.unfilled.shift();
      else this.unfilled[0] = into.subarray(count);
    }
    this.excess += chunk.length - taken;
    done();
  }
}
