/** The files that a move makes on a KVM host. Each is noted before it is made, until a VM has it. */
import { basename, dirname } from "node:path/posix";
import { UserError } from "../../core/errors";
import { isBlockPath, NO_ROOT_ON_BLOCKS } from "../../core/libvirt/block-pools";
import { copyNote, isCopyNoteOf, notedCopies } from "../../core/libvirt/copy-notes";
import { volumeOf } from "../../core/libvirt/machine-files";
import { rootNote, rootNotesAmong } from "../../core/libvirt/root-notes";
import type { Storage } from "../../core/libvirt/storage";
import type { Claim } from "../../core/libvirt/volumes";
import { script } from "../../core/quoting";
import { discardUnfinishedCopy } from "../copy";
import { clear } from "../erasing/gate";
import { noteDeletions, volumeDeletions } from "../erasing/kvm";
import { inTheWay } from "../moving/checks";
import type { Room } from "../moving/mover";
import type { Context } from "../plugin/context";
import type { KvmPlan } from "./inspect-domain";
import { claimsAmong, Pool, withSharedStorage } from "./pool";
import { surveyStorage } from "./survey-storage";
import { discardFolder } from "./sweep";
import { type Group, Virsh } from "./virsh";

/** For a pool that is yet to be made. */
const FREE_KIB = `folder=$1
until [ -e "$folder" ]; do folder=$(dirname "$folder"); done
df -Pk "$folder" | awk 'END { print $(NF - 2) }'`;

/** A moved root disk stands alone, so its note keeps no base image. */
const NO_BASE = "none";

export async function checkCopies(context: Context, plan: KvmPlan, paths: readonly string[]): Promise<Room[]> {
  const free = new Map<string, number>();
  for (const folder of new Set(paths.map(dirname))) free.set(folder, await freeBytesIn(context, folder));
  const storage = await surveyStorage(context);
  const noted = notedCopies(storage, plan).paths;
  const notes = storage.namesIn(plan.placement.folder);
  return paths.map((path, index) => {
    const isOthers = (note: string): boolean =>
      isCopyNoteOf(note, plan.mark.deployment, path) && note !== copyNote(plan, path);
    if (paths.indexOf(path) < index || notes.some(isOthers)) {
      throw new UserError(`two disks would move to ${path}. Give one of them another pool.`);
    }
    const [place, thick] = [dirname(path), isBlockPath(path)];
    if (thick && volumeOf(plan, path)) {
      throw new UserError(`the pool in ${place} ${NO_ROOT_ON_BLOCKS.problem}. ${NO_ROOT_ON_BLOCKS.fix}`);
    }
    const isFree = !storage.exists(path) || (noted.includes(path) && storage.usersOf([path]).length === 0);
    if (!isFree) throw inTheWay(path);
    return { place, thick, freeBytes: free.get(place) ?? 0, takenBytes: storage.file(path)?.bytes ?? 0 };
  });
}

async function freeBytesIn(context: Context, folder: string): Promise<number> {
  const pool = await Pool.find(context, folder, true);
  if (pool?.facts.active) return pool.facts.freeBytes;
  return Number(await context.host.output(script(FREE_KIB, folder))) * 1024;
}

/** Notes the files that are about to be made. One machine at a time, so that each sees the others' notes. */
export function noteCopies(context: Context, plan: KvmPlan, paths: readonly string[]): Promise<void> {
  return withSharedStorage(context, async () => {
    await checkCopies(context, plan, paths);
    const home = await Pool.open(context, plan.placement.folder);
    const present = await home.volumes();
    const missing = paths.map((path) => copyNote(plan, path)).filter((note) => !present.includes(note));
    await new Virsh(context).run(...missing.map((note) => home.createEmpty(note)));
  });
}

/** The commands that go before and after the definition which gives a VM its copies. */
export async function notesOfHandover(
  context: Context,
  plan: KvmPlan,
  paths: readonly string[],
): Promise<Record<"before" | "after", Group>> {
  const home = await Pool.open(context, plan.placement.folder);
  const present = await home.volumes();
  const { pool } = plan.placement;
  const movesRoot = paths.some((path) => volumeOf(plan, path)?.generation !== undefined);
  const note = pool && movesRoot ? rootNote(plan, pool.folder, plan.mark.generation ?? 0, NO_BASE) : undefined;
  const done = paths.map((path) => copyNote(plan, path)).filter((each) => present.includes(each));
  return {
    before: { commands: note && !present.includes(note) ? [home.createEmpty(note)] : [] },
    after: noteDeletions(home, done),
  };
}

/** A noted file that a VM has is no copy any more, and only loses its note. */
export async function dropCopies(context: Context, plan: KvmPlan): Promise<void> {
  const found = await surveyStorage(context);
  const { notes, paths } = notedCopies(found, plan);
  if (notes.length === 0) return;
  const unused = paths.filter((path) => found.usersOf([path]).length === 0);
  for (const path of unused) await discardUnfinishedCopy({ context, kind: "kvm", path });
  const storage = await surveyStorage(context);
  const copies = unused.map((path) => ({ ...storage.factsOf([path]), label: `a copy of a disk of ${plan.mark.name}` }));
  const home = await Pool.open(context, plan.placement.folder);
  await new Virsh(context).sequence([
    volumeDeletions(clear(context, copies)),
    ...(await claimDeletions(context, storage, plan, unused)),
    noteDeletions(home, notes),
  ]);
}

/** The commands that drop the claims on disks which have been erased. */
export function claimDeletions(
  context: Context,
  storage: Storage,
  plan: KvmPlan,
  erased: readonly string[],
): Promise<Group[]> {
  const { folder } = plan.placement;
  const discards = erased.flatMap((file) => {
    const place = discardFolder(dirname(file), folder);
    const isOnFile = ({ kind, subject }: Claim): boolean => kind === "discard" && subject === basename(file);
    return claimsAmong(storage.namesIn(place))
      .filter(isOnFile)
      .map(({ volume }) => ({ place, volume }));
  });
  const notes = rootNotesAmong(storage.namesIn(folder), plan)
    .filter((note) => erased.some((file) => note.isAt(file) && volumeOf(plan, file)?.generation === note.generation))
    .map(({ volume }) => ({ place: folder, volume }));
  return Promise.all(
    [...discards, ...notes].map(async ({ place, volume }) => noteDeletions(await Pool.open(context, place), [volume])),
  );
}
