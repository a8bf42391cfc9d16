import type { Pool } from "../libvirt/pool";
import type { Group } from "../libvirt/virsh";
import type { Cleared } from "./gate";

/** The commands that delete what the gate has let through. */
export function volumeDeletions(cleared: readonly Cleared[]): Group {
  return { commands: cleared.flatMap(({ files }) => files.map((path) => ["vol-delete", "--vol", path])) };
}

/** The commands that delete claims and markers, which are empty volumes and no disks. */
export function noteDeletions(pool: Pool, notes: readonly string[]): Group {
  const other = notes.find((name) => !/^keelson-.*\.(claim|partial)$/.test(name));
  if (other !== undefined) throw new Error(`${other} is no claim or marker, so it must go through the erasing gate.`);
  return { commands: notes.map((name) => pool.on("vol-delete", name)) };
}
