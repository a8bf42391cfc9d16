import { basename, dirname } from "node:path/posix";
import { Readable } from "node:stream";
import { piecesOf, type Range, WINDOW } from "../../core/copy/ranges";
import { UserError } from "../../core/errors";
import { isBlockPath } from "../../core/libvirt/block-pools";
import { digestOf } from "../../core/names";
import { script, shellCommand } from "../../core/quoting";
import { MIB } from "../../core/sizes";
import { attributeAt, parseXml, textAt } from "../../core/xml";
import { BRIEF_POOL } from "../libvirt/brief-pool";
import { Pool } from "../libvirt/pool";
import { type Command, Virsh } from "../libvirt/virsh";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import { type DirectAccess, directAccessTo, printRanges, writeInputAt } from "./direct-access";
import { HostFile } from "./host-file";

/** virsh opens its input by name, which a socket does not allow. */
const FEED = `if [ -p /dev/stdin ] && [ -r /dev/stdin ]; then exec "$@"; fi; cat | "$@"`;
const FEED_ZEROS = `count=$1; shift; head -c "$count" /dev/zero | "$@"`;

export interface VolumeState {
  readonly file: HostFile;
  readonly format: string;
  /** The room that it takes. */
  readonly bytes: number;
  readonly modified: string;
}

/** A file or device on a KVM host. Where the login has no right to open it, libvirt reads and writes it. */
export class Volume {
  private readonly virsh: Virsh;
  /** Not asked for a small file, which is read sooner than the answer would come. */
  private direct: DirectAccess | undefined;

  constructor(
    private readonly context: Context,
    private readonly pool: string,
    readonly path: string,
  ) {
    this.virsh = new Virsh(context);
  }

  async inspect(): Promise<VolumeState> {
    const volume = parseXml(await this.virsh.run(this.command("vol-dumpxml")));
    const length = Number(textAt(volume, "physical") ?? textAt(volume, "capacity"));
    const ctime = textAt(volume, "target/timestamps/ctime") ?? "";
    if (length > WINDOW) this.direct ??= await directAccessTo(this.context.host, this.path, length, ctime);
    return {
      file: new HostFile(this.context.host, this.path, length, (ranges) => this.download(ranges)),
      format: isBlockPath(this.path) ? "raw" : (attributeAt(volume, "target/format", "type") ?? "raw"),
      bytes: Number(textAt(volume, "allocation")),
      // A device's time is that of its node, which udev touches.
      modified: isBlockPath(this.path) ? "" : (textAt(volume, "target/timestamps/mtime") ?? ""),
    };
  }

  async write(start: number, data: Buffer): Promise<void> {
    // In pieces, so that a slow link is not taken for a silent host.
    const pieces = [...piecesOf({ start: 0, length: data.length }, MIB)];
    const stdin = Readable.from(pieces.map((piece) => data.subarray(piece.start, piece.start + piece.length)));
    await this.context.host.output(script(FEED, ...this.upload({ start, length: data.length })), { stdin });
  }

  async writeZeros(range: Range): Promise<void> {
    await this.context.host.output(script(FEED_ZEROS, String(range.length), ...this.upload(range)));
  }

  private download(ranges: readonly Range[]): string[] {
    if (this.direct === "read" || this.direct === "write") return printRanges(this.path, ranges);
    const commands = ranges.map((range) => shellCommand(this.stream("vol-download", "/dev/stdout", range)));
    return this.virsh.commandLine([commands.join("; ")]);
  }

  private upload(range: Range): string[] {
    if (this.direct === "write") return writeInputAt(this.path, range.start);
    return this.virsh.commandLine(this.stream("vol-upload", "/dev/stdin", range));
  }

  private stream(verb: string, file: string, { start, length }: Range): Command {
    return this.command(verb, "--file", file, "--offset", String(start), "--length", String(length));
  }

  private command(verb: string, ...args: string[]): Command {
    return [verb, "--pool", this.pool, "--vol", basename(this.path), ...args];
  }
}

/** How many of this plugin's readers have each temporary pool open. */
const readersOf = perHost(() => new Map<string, number>());

/**
 * Lends `work` a way to open any file of the host. A folder that is no running pool is one meanwhile. The dots keep it
 * from clashing with a stopped pool or a survey, and its fixed name lets a rerun remove what a killed run left.
 */
export async function withVolumes<Result>(
  context: Context,
  work: (open: (path: string) => Promise<Volume>) => Promise<Result>,
): Promise<Result> {
  const [virsh, readers] = [new Virsh(context), readersOf(context)];
  const borrowed: string[] = [];
  const open = async (path: string): Promise<Volume> => {
    const folder = dirname(path);
    const pool = await Pool.find(context, folder);
    if (pool?.facts.active) {
      if (!(await pool.volumes()).includes(basename(path))) await Pool.find(context, folder, true);
      return new Volume(context, pool.facts.uuid, path);
    }
    if (isBlockPath(path)) throw new UserError(`${path} is a device in no running pool, so libvirt cannot read it.`);
    const name = BRIEF_POOL + digestOf(folder).slice(0, 12);
    borrowed.push(name);
    readers.set(name, (readers.get(name) ?? 0) + 1);
    await virsh.ask(["pool-create-as", "--name", name, "--type", "dir", "--target", `${folder}/./.`]);
    await virsh.run(["pool-refresh", "--pool", name]);
    return new Volume(context, name, path);
  };
  try {
    return await work(open);
  } finally {
    for (const name of borrowed) {
      readers.set(name, (readers.get(name) ?? 1) - 1);
      if (readers.get(name) === 0) await virsh.ask(["pool-destroy", "--pool", name]).catch(() => undefined);
    }
  }
}

/** All of a small file, such as a seed or a firmware's variables, in a pool or not. */
export function readSmallFile(context: Context, path: string): Promise<Buffer> {
  return withVolumes(context, async (open) => {
    const { file } = await (await open(path)).inspect();
    return file.bytesAt({ start: 0, length: file.length });
  });
}
