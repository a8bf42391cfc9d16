import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { layout } from "./build-scripts";

const sectorSize = 512;
/** The part of the first sector that is code. The partition table follows. */
const bootCodeSize = 440;
/** In boot.img: the sector of core.img's start. */
const coreAddress = 0x5c;
/** In core.img's first sector: the sector where the rest of it lies. */
const restAddress = 0x1f4;

/** Does for disk.raw in `folder` what grub-bios-setup does for a block device, which only root may have. */
export async function installBiosLoader(folder: string): Promise<void> {
  const boot = await readFile(join(folder, "boot.img"));
  const core = await readFile(join(folder, "core.img"));
  const start = layout.biosBoot * 2 ** 20;
  boot.writeBigUInt64LE(BigInt(start / sectorSize), coreAddress);
  core.writeBigUInt64LE(BigInt(start / sectorSize + 1), restAddress);

  const disk = await open(join(folder, "disk.raw"), "r+");
  try {
    await disk.write(boot, 0, bootCodeSize, 0);
    await disk.write(core, 0, core.length, start);
  } finally {
    await disk.close();
  }
}
