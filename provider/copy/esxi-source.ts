import { dirname, resolve } from "node:path/posix";
import { endOf, type Range } from "../../core/copy/ranges";
import { UserError } from "../../core/errors";
import { stemOf } from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import { MIB } from "../../core/sizes";
import { bytesIn } from "../esxi/files";
import { copyDisk, type Disk, discardCopy, readDisk } from "../esxi/vmdk";
import type { Context } from "../plugin/context";
import type { DiskAt, DiskSize, Source } from "./disk";
import { HostFile } from "./host-file";
import { rawLayer } from "./layers";

const LONGEST_CHAIN = 255;

/** Takes pairs of a first MiB and a count. dd reports on every run, so what it says is shown only if it fails. */
const PRINT = `file=$1; shift
exec 4>&1
while [ $# != 0 ]; do
  said=$(dd if="$file" bs=1048576 skip="$1" count="$2" 2>&1 >&4) || { echo "$said" >&2; exit 1; }
  shift 2
done`;

export interface EsxiSource extends Source {
  /** A disk with no snapshots that holds the same bytes, and its one data file. */
  readonly flat: { readonly path: string; readonly file: HostFile };
}

/** The data file of a flat disk. It is read in whole MiB, but for its end. */
export function flatFile(context: Context, path: string, length: number): HostFile {
  const inMiB = (range: Range): string[] => {
    if (range.start % MIB !== 0 || (range.length % MIB !== 0 && endOf(range) !== length)) {
      throw new Error(`${path} is read in whole MiB.`);
    }
    return [String(range.start / MIB), String(Math.ceil(range.length / MIB))];
  };
  return new HostFile(context.host, path, length, (ranges) => script(PRINT, path, ...ranges.flatMap(inMiB)));
}

export async function requireDisk(context: Context, path: string): Promise<Disk> {
  const disk = await readDisk(context, path);
  if (!disk) throw new UserError(`${path} does not exist`);
  if (extentsOf(disk).some(({ type }) => /RDM|RAW/.test(type))) {
    throw new UserError(`${path} maps a physical device, which Keelson does not copy. Take it off the VM first`);
  }
  return disk;
}

function extentsOf({ path, text }: Disk): { type: string; path: string }[] {
  return [...text.matchAll(/^(?:RW|RDONLY) \d+ (\w+) "(.*)"/gm)].map(([, type = "", name = ""]) => ({
    type,
    path: resolve(dirname(path), name),
  }));
}

function dataFileOf(disk: Disk): string | undefined {
  const [only, ...others] = extentsOf(disk);
  return !disk.hasParent && others.length === 0 && only?.type === "VMFS" ? only.path : undefined;
}

export async function measureVmdk({ context, path }: DiskAt): Promise<DiskSize> {
  const chain = [await requireDisk(context, path)];
  for (const disk of chain) {
    const [, parent] = /^parentFileNameHint\s*=\s*"(.*)"/m.exec(disk.text) ?? [];
    if (chain.length > LONGEST_CHAIN) throw new UserError(`${path} is built on itself`);
    if (parent) chain.push(await requireDisk(context, resolve(dirname(disk.path), parent)));
  }
  const capacity = (chain[0]?.sizeMiB ?? 0) * MIB;
  const files = chain.flatMap(extentsOf).map((extent) => extent.path);
  return { capacity, bytes: Math.min(capacity, await bytesIn(context, files)) };
}

/** Lends `work` a disk on an ESXi host. Only ESXi can read a snapshot's delta, so it merges one into a copy beside it. */
export async function withEsxiSource<Result>(
  disk: DiskAt,
  work: (source: EsxiSource) => Promise<Result>,
): Promise<Result> {
  const { context, path } = disk;
  const lend = async (flat: string): Promise<Result> => {
    const data = dataFileOf(await requireDisk(context, flat));
    if (!data) throw new UserError(`${flat} is not a flat disk, as on VMFS or NFS, so Keelson cannot read it`);
    const size = await measureVmdk({ ...disk, path: flat });
    const file = flatFile(context, data, size.capacity);
    const stamp = (): Promise<string> => context.host.output(["stat", "-c", "%y", data]);
    return work({ ...size, top: rawLayer(file), flat: { path: flat, file }, stamp });
  };
  if (dataFileOf(await requireDisk(context, path))) return lend(path);

  const merged = `${stemOf(path)}.merged.vmdk`;
  await context.step(`merge the snapshots of ${path} into a copy`, () => copyDisk(context, path, merged));
  const result = await lend(merged).catch(async (error: unknown) => {
    await discardCopy(context, merged).catch(() => undefined);
    throw error;
  });
  await discardCopy(context, merged);
  return result;
}
