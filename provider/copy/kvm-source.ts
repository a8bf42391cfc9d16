import { dirname, resolve } from "node:path/posix";
import { piecesOf, totalOf, WINDOW } from "../../core/copy/ranges";
import { cannotCopy, isQcow2, LONGEST_HEADER, parseHeader } from "../../core/copy/read-qcow2";
import type { DiskAt, DiskSize, Source } from "./disk";
import { type Layer, Qcow2Layer, rawLayer } from "./layers";
import { type Volume, withVolumes } from "./volume";
import { requireZstd } from "./zstd";

type Chain = DiskSize & { readonly top: Layer };
type Open = (path: string) => Promise<Pick<Volume, "inspect">>;

/** Lends `work` a disk on a KVM host, with its whole backing chain. */
export function withKvmSource<Result>(disk: DiskAt, work: (source: Source) => Promise<Result>): Promise<Result> {
  return withVolumes(disk.context, async (open) => {
    const volume = await open(disk.path);
    const chain = await openChain(open, disk.path, disk.format);
    return work({ ...chain, stamp: async () => (await volume.inspect()).modified });
  });
}

/** `above` are the files that are built on this one. */
export async function openChain(open: Open, path: string, given?: string, above: string[] = []): Promise<Chain> {
  if (above.includes(path)) throw cannotCopy(path, "is built on itself");
  const { file, bytes, format: probed } = await (await open(path)).inspect();
  const format = given ?? probed;
  if (format === "raw" || format === "iso") {
    return { top: rawLayer(file), capacity: file.length, bytes: Math.min(bytes, file.length) };
  }
  const head = await file.bytesAt({ start: 0, length: LONGEST_HEADER });
  if (!isQcow2(head) && format !== "qcow2") throw cannotCopy(path, `has the format ${format}`);
  const header = parseHeader(head, path);
  const { backing, size, compression } = header;
  if (compression === "zstd") await requireZstd(path);
  if (backing && /^[^/]*:/.test(backing.name)) throw cannotCopy(path, "is built on something that is not a file");
  const beneath =
    backing && (await openChain(open, resolve(dirname(path), backing.name), backing.format, [...above, path]));
  const own = Math.max(bytes, await unpackedBytes(new Qcow2Layer(file, header), size));
  return {
    top: new Qcow2Layer(file, header, beneath?.top),
    capacity: size,
    bytes: Math.min(size, own + (beneath?.bytes ?? 0)),
  };
}

/** A compressed file, as most cloud images are, takes more room once it is copied. Any other gives 0. */
async function unpackedBytes(layer: Layer, size: number): Promise<number> {
  if (!(await layer.extents({ start: 0, length: WINDOW })).some(({ packed }) => packed)) return 0;
  let bytes = 0;
  for (const window of piecesOf({ start: 0, length: size }, WINDOW)) bytes += totalOf(await layer.extents(window));
  return bytes;
}
