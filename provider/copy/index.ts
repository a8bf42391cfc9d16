/** Copies disks between hosts and pools. A copy stands alone: it holds what the guest sees, and no snapshot. */
import pLimit from "p-limit";
import { UserError } from "../../core/errors";
import type { HypervisorKind } from "../../core/names";
import { perHost } from "../per-host";
import { throttled } from "../throttle";
import { copyToDatastore, discardVmdk, isUnfinishedVmdk } from "./datastores";
import type { DiskAt, DiskCopy, DiskSize, Finish, Source } from "./disk";
import { measureVmdk, withEsxiSource } from "./esxi-source";
import { withKvmSource } from "./kvm-source";
import { discardVolume, finishVolume, isUnfinishedVolume, openTarget } from "./kvm-target";
import { Transfer } from "./transfer";

export type { DiskAt, DiskCopy, DiskSize } from "./disk";

const PROGRESS_MS = 2000;

/** A host receives one disk at a time, so the memory that copies take does not grow with the machines that move. */
const turnsOn = perHost(() => pLimit(1));

interface Storage {
  measure(disk: DiskAt): Promise<DiskSize>;
  withSource<Result>(disk: DiskAt, work: (source: Source) => Promise<Result>): Promise<Result>;
  /** Makes and verifies a copy on this kind of host. */
  receive(copy: DiskCopy, report: (progress: string) => void): Promise<Finish>;
  isUnfinished(disk: DiskAt): Promise<boolean>;
  discard(disk: DiskAt): Promise<void>;
}

const STORAGE: Readonly<Record<HypervisorKind, Storage>> = {
  kvm: {
    measure: (disk) => withKvmSource(disk, async ({ bytes, capacity }) => ({ bytes, capacity })),
    withSource: withKvmSource,
    isUnfinished: isUnfinishedVolume,
    discard: discardVolume,
    receive: (copy, report) =>
      STORAGE[copy.from.kind].withSource(copy.from, async (source) => {
        const transfer = new Transfer(source, await openTarget(copy, source), report);
        await whileUnchanged(copy, source, () => transfer.copyBody());
        await transfer.copyHead();
        return () => finishVolume(copy.to);
      }),
  },
  esxi: {
    measure: measureVmdk,
    withSource: withEsxiSource,
    isUnfinished: isUnfinishedVmdk,
    discard: discardVmdk,
    async receive(copy, report) {
      if (copy.from.kind !== "esxi" || copy.from.context.config.name !== copy.to.context.config.name) {
        throw new UserError("a disk can be copied to an ESXi host only from another of its own datastores");
      }
      return withEsxiSource(copy.from, (source) =>
        whileUnchanged(copy, source, () => copyToDatastore(copy, source, report)),
      );
    },
  },
};

async function whileUnchanged<Result>(
  { from }: DiskCopy,
  source: Source,
  work: () => Promise<Result>,
): Promise<Result> {
  const before = await source.stamp();
  const result = await work();
  if ((await source.stamp()) === before) return result;
  throw new UserError(`${from.path} was written to during the copy. Keep its VM off, and run up again.`);
}

/** It only reads, and works while the VM runs. It refuses a disk that cannot be copied. */
export function measureDisk(disk: DiskAt): Promise<DiskSize> {
  return STORAGE[disk.kind].measure(disk);
}

/** Copies the disks of a VM that is off. All count as unfinished until all are verified, and a rerun resumes. */
export async function copyDisks(copies: readonly DiskCopy[]): Promise<void> {
  const finishes: Finish[] = [];
  for (const copy of copies) {
    const { context, kind } = copy.to;
    const report = throttled((progress) => context.progress(`copy ${copy.label}: ${progress}`), PROGRESS_MS);
    const receive = (): Promise<Finish> => STORAGE[kind].receive(copy, report);
    const finish = await context.step(`copy ${copy.label}`, () => turnsOn(context)(receive));
    finishes.push(() => context.step(`finish the copy of ${copy.label}`, finish));
  }
  for (const finish of finishes) await finish();
}

/** Nothing may start from, or adopt, such a disk. */
export function isUnfinishedCopy(disk: DiskAt): Promise<boolean> {
  return STORAGE[disk.kind].isUnfinished(disk);
}

/** Brings a disk to the erasing gate, if it is an unfinished copy. */
export function discardUnfinishedCopy(disk: DiskAt): Promise<void> {
  return STORAGE[disk.kind].discard(disk);
}
