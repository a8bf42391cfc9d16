import { open } from "node:fs/promises";
import { UserError } from "../../core/errors";

const HEADER_BYTES = 512;
const QCOW2_EXTERNAL_DATA = 4;
const UNUSABLE: readonly (readonly [pattern: RegExp, what: string])[] = [
  [/^(fd377a585a00|1f8b|425a68|28b52ffd|504b0304)/, "compressed. Unpack it, and give the result as `file`"],
  [
    /^(4b444d56|7668647866696c65|636f6e6563746978)/,
    "in another hypervisor's format. Convert it to qcow2 with qemu-img",
  ],
  [/^.{514}7573746172/, "a tar or OVA archive. Unpack it, and convert its disk to qcow2 with qemu-img"],
];

/** The size of a file, once it is known to be a qcow2 or raw disk that refers to no other file. */
export async function requireKvmImage(path: string): Promise<number> {
  const file = await open(path);
  try {
    const { buffer: header } = await file.read(Buffer.alloc(HEADER_BYTES), 0, HEADER_BYTES, 0);
    const problem = problemWith(header);
    if (problem) throw new UserError(`the image is ${problem}.`);
    return (await file.stat()).size;
  } finally {
    await file.close();
  }
}

function problemWith(header: Buffer): string | undefined {
  if (header.toString("latin1", 0, 4) === "QFI\xfb") {
    const external = header.readUInt32BE(4) >= 3 && (header.readUInt8(79) & QCOW2_EXTERNAL_DATA) !== 0;
    // Such an image would show the guest whichever of the host's files it names.
    return header.readBigUInt64BE(8) !== 0n || external
      ? "built on another file. Flatten it with qemu-img convert"
      : undefined;
  }
  if (header.readUInt16LE(510) === 0xaa55) return undefined;
  return (
    UNUSABLE.find(([pattern]) => pattern.test(header.toString("hex")))?.[1] ??
    "neither qcow2 nor a raw disk with a partition table"
  );
}
