import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path/posix";
import { HEAD } from "../../core/copy/ranges";
import { Qcow2Layout } from "../../core/copy/write-qcow2";
import { UserError } from "../../core/errors";
import { cannotGrow, isBlockPath } from "../../core/libvirt/block-pools";
import { partialMarker } from "../../core/libvirt/volumes";
import { digestOf } from "../../core/names";
import { script } from "../../core/quoting";
import { MIB } from "../../core/sizes";
import { clear } from "../erasing/gate";
import { noteDeletions, volumeDeletions } from "../erasing/kvm";
import { refuseMountedOnHost } from "../libvirt/block-volumes";
import { locked } from "../libvirt/lock";
import { Pool } from "../libvirt/pool";
import { surveyStorage } from "../libvirt/survey-storage";
import { type Command, Virsh } from "../libvirt/virsh";
import type { DiskAt, DiskCopy, DiskSize } from "./disk";
import type { Target } from "./transfer";
import { Volume } from "./volume";

/** A login that cannot open the pool's folder can still flush every file system. */
const FLUSH = `case $1 in /dev/*) sync ;; *) sync -f "$1" 2>/dev/null || sync ;; esac`;
const FLUSH_SECONDS = 3600;

/** An empty volume that stands beside a copy from before it is made until all of its machine's disks are verified. */
function markerOf(path: string): string {
  const name = basename(path);
  return partialMarker(/^keelson-/.test(name) ? name : `keelson-copy-${digestOf(name).slice(0, 16)}`);
}

/** Makes the volume, or takes up one that an earlier run left. */
export async function openTarget(copy: DiskCopy, { bytes, capacity }: DiskSize): Promise<Target> {
  const { context, path } = copy.to;
  const [pool, virsh] = [await Pool.open(context, dirname(path), true), new Virsh(context)];
  const volumes = await pool.volumes();
  const [resumed, isMarked] = [volumes.includes(basename(path)), volumes.includes(markerOf(path))];
  const [volume, isBlock] = [new Volume(context, pool.facts.uuid, path), isBlockPath(path)];
  if (resumed && !isMarked && !copy.refresh) {
    throw new UserError(`${path} exists, and is not an unfinished copy. It was left as it is. Move it elsewhere.`);
  }
  if (resumed) await refuseOverwriting(copy, pool);
  if (isBlock) pool.requireSpace(resumed ? 0 : capacity);
  else pool.requireSpace(bytes - (resumed ? (await volume.inspect()).bytes : 0));

  await virsh.sequence([
    { commands: isMarked ? [] : [pool.createEmpty(markerOf(path))] },
    { commands: resumed ? [] : [creation(pool, path, capacity)] },
  ]);
  // Until it reads the pool anew, libvirt may give a new ZFS volume the size of another.
  if (isBlock && !resumed) await Pool.open(context, dirname(path), true);
  const { file } = await volume.inspect();
  if (isBlock && file.length < capacity) throw cannotGrow(path, Math.ceil(capacity / MIB));
  if (resumed || isBlock) await volume.writeZeros({ start: 0, length: Math.min(HEAD, file.length) });
  return {
    file,
    resumed,
    format: isBlock ? "raw" : "qcow2",
    write: (start, data) => volume.write(start, data),
    writeZeros: (range) => volume.writeZeros(range),
    async flush() {
      await context.host.output(script(FLUSH, pool.facts.folder), { timeoutSeconds: FLUSH_SECONDS });
    },
  };
}

function creation(pool: Pool, path: string, capacity: number): Command {
  if (isBlockPath(path)) return pool.createRaw(basename(path), Math.ceil(capacity / MIB) * MIB);
  return [...pool.createRaw(basename(path), new Qcow2Layout(capacity).fileLength), "--allocation", "0"];
}

async function refuseOverwriting({ from, to }: DiskCopy, pool: Pool): Promise<void> {
  const { context, path } = to;
  if (from.kind === "kvm" && basename(from.path) === basename(path) && (await seesPool(from, to, pool))) {
    throw new UserError(`${path} is the disk that was to be copied, since both pools are the same storage.`);
  }
  if (isBlockPath(path)) await refuseMountedOnHost(context, path);
  const storage = await locked(context, () => surveyStorage(context));
  // The machine may be defined already, by a run that was cut off before it started it.
  const [user] = storage.usersOf([path], ({ active, mark }) => !active && mark !== undefined);
  if (user) throw new UserError(`${path} is used by ${user.label}, so nothing was copied to it.`);
}

/** Two hosts may mount one folder. What is made in the target's pool then shows beside the source. */
async function seesPool(from: DiskAt, to: DiskAt, pool: Pool): Promise<boolean> {
  const [virsh, probe] = [new Virsh(to.context), partialMarker(`keelson-probe-${randomUUID()}`)];
  await virsh.run(pool.createEmpty(probe));
  try {
    const beside = await Pool.find(from.context, dirname(from.path), true);
    if (beside?.facts.active) return (await beside.volumes()).includes(probe);
    return (await from.context.host.run(["test", "-e", `${dirname(from.path)}/${probe}`])).code === 0;
  } finally {
    await virsh.sequence([noteDeletions(pool, [probe])]);
  }
}

export async function finishVolume({ context, path }: DiskAt): Promise<void> {
  // Reading the pool anew makes libvirt see the file as qcow2.
  const pool = await Pool.open(context, dirname(path), true);
  await new Virsh(context).sequence([noteDeletions(pool, [markerOf(path)])]);
}

export async function isUnfinishedVolume({ context, path }: DiskAt): Promise<boolean> {
  return (await (await Pool.open(context, dirname(path))).volumes()).includes(markerOf(path));
}

export async function discardVolume(disk: DiskAt): Promise<void> {
  const { context, path } = disk;
  await locked(context, async () => {
    if (!(await isUnfinishedVolume(disk))) return;
    const [pool, storage] = [await Pool.open(context, dirname(path)), await surveyStorage(context)];
    const cleared = clear(context, [{ ...storage.factsOf([path]), label: "an unfinished copy" }]);
    const markers = cleared.length > 0 ? [markerOf(path)] : [];
    await new Virsh(context).sequence([volumeDeletions(cleared), noteDeletions(pool, markers)]);
  });
}
