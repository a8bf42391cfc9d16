import type { Seed } from "./seed";
import { toCloudYaml } from "./yaml";

const SECTOR = 2048;
const FIRST_DESCRIPTOR = 16;
/** After three descriptors, each of the two trees has two path tables and a root directory. Then come the files. */
const FIRST_TABLE = FIRST_DESCRIPTOR + 3;
const FIRST_FILE = FIRST_TABLE + 6;
/** Linux reads ahead past the last file, and some tools ignore a very small device. */
const PADDING_SECTORS = 32;

interface Extent {
  readonly name: string;
  readonly sector: number;
  readonly data: Buffer;
}

/** The NoCloud volume of a seed: ISO 9660 with Joliet names, labelled `cidata`. Equal seeds give equal bytes. */
export function seedImage({ metaData, networkConfig, userData, vendorData }: Seed): Buffer {
  const files = {
    "meta-data": toCloudYaml(metaData),
    "network-config": toCloudYaml(networkConfig),
    "user-data": userData,
    ...(vendorData !== undefined && { "vendor-data": vendorData }),
  };
  let next = FIRST_FILE;
  const extents = Object.entries(files).map(([name, text]): Extent => {
    const extent = { name, sector: next, data: Buffer.from(text) };
    next += Math.ceil(extent.data.length / SECTOR);
    return extent;
  });
  const image = Buffer.alloc((next + PADDING_SECTORS) * SECTOR);
  writeTree(image, extents, "primary");
  writeTree(image, extents, "joliet");
  image.write("\xffCD001\x01", (FIRST_DESCRIPTOR + 2) * SECTOR, "latin1");
  for (const { sector, data } of extents) data.copy(image, sector * SECTOR);
  return image;
}

/** One volume descriptor with its path tables and root directory. The offsets are those of ECMA-119. */
function writeTree(image: Buffer, extents: readonly Extent[], kind: "primary" | "joliet"): void {
  const joliet = kind === "joliet";
  const encode = (text: string): Buffer =>
    joliet ? Buffer.from(text, "utf16le").swap16() : Buffer.from(text, "latin1");
  const tables = FIRST_TABLE + (joliet ? 3 : 0);
  const root = tables + 2;
  const rootRecord = (name: number): Buffer => directoryRecord(Buffer.of(name), root, SECTOR, true);
  const records = extents.map(({ name, sector, data }) =>
    directoryRecord(encode(joliet ? name : `${name.toUpperCase()}.;1`), sector, data.length, false),
  );
  Buffer.concat([rootRecord(0), rootRecord(1), ...records]).copy(image, root * SECTOR);
  image.set([1, 0, root, 0, 0, 0, 1, 0, 0, 0], tables * SECTOR);
  image.set([1, 0, 0, 0, 0, root, 0, 1, 0, 0], (tables + 1) * SECTOR);

  const descriptor = image.subarray((FIRST_DESCRIPTOR + Number(joliet)) * SECTOR);
  descriptor.write(`${joliet ? "\x02" : "\x01"}CD001\x01`, "latin1");
  descriptor.fill(encode(" "), 8, 72).fill(encode(" "), 190, 813);
  encode("cidata").copy(descriptor, 40);
  bothEndian(image.length / SECTOR, 4).copy(descriptor, 80);
  if (joliet) descriptor.write("%/E", 88, "latin1");
  Buffer.concat([bothEndian(1, 2), bothEndian(1, 2), bothEndian(SECTOR, 2), bothEndian(10, 4)]).copy(descriptor, 120);
  descriptor.writeUInt32LE(tables, 140);
  descriptor.writeUInt32BE(tables + 1, 148);
  rootRecord(0).copy(descriptor, 156);
  descriptor.write(`${`${"0".repeat(16)}\0`.repeat(4)}\x01`, 813, "latin1");
}

function directoryRecord(name: Buffer, sector: number, length: number, isDirectory: boolean): Buffer {
  const padding = Buffer.alloc(name.length % 2 === 0 ? 1 : 0);
  const epoch = Buffer.of(70, 1, 1, 0, 0, 0, 0);
  return Buffer.concat([
    Buffer.of(33 + name.length + padding.length, 0),
    bothEndian(sector, 4),
    bothEndian(length, 4),
    epoch,
    Buffer.of(isDirectory ? 2 : 0, 0, 0),
    bothEndian(1, 2),
    Buffer.of(name.length),
    name,
    padding,
  ]);
}

function bothEndian(value: number, bytes: 2 | 4): Buffer {
  const buffer = Buffer.alloc(2 * bytes);
  buffer.writeUIntLE(value, 0, bytes);
  buffer.writeUIntBE(value, bytes, bytes);
  return buffer;
}
