/** Moves disks between the datastores of one host. The root disk takes the VM's folder along. */
import { posix } from "node:path";
import { UserError } from "../../core/errors";
import { isDataDisk } from "../../core/esxi/hardware";
import { isBarred, outOfFolder, withBar } from "../../core/esxi/moved-vmx";
import { markFileOf, rootDiskOf, splitPath } from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import { copyDisks, discardUnfinishedCopy } from "../copy";
import { eraseFiles, removeFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import { inTheWay } from "../moving/checks";
import { type DiskMove, labelOf, type Room } from "../moving/mover";
import type { Context } from "../plugin/context";
import { registerAndReload } from "./configure";
import { datastore } from "./datastores";
import { diskUsers } from "./disk-users";
import { bytesIn, listFolder, writeFile } from "./files";
import { defaultVmxPath, find, type Plan, type Seen } from "./find";
import { unregister } from "./inventory";
import { findMarked, markedFile } from "./marked";
import { type FileMark, readMark, removeMarked, writeMark } from "./marks";
import { heldDisks } from "./originals";
import { isVmFile } from "./vm-files";
import { partsOf } from "./vmdk";

/** What a copy's own mark says until the VM has it. */
const COPYING = { stage: "relocating" } as const;

export async function misplaced(context: Context, plan: Plan, seen: Seen): Promise<DiskMove[]> {
  const uuidOf = async (path: string): Promise<string> => (await datastore(context, splitPath(path).datastore)).uuid;
  const root = plan.placement.datastore && rootDiskOf(defaultVmxPath(plan), seen.mark?.generation ?? 0);
  const moves: DiskMove[] = [];
  for (const disk of heldDisks(plan, seen)) {
    if (!plan.relocations?.some((each) => each.disk === disk.name)) continue;
    const to = plan.dataDisks.find(({ name }) => name === disk.name)?.path ?? root;
    if ((await uuidOf(disk.path)) !== splitPath(to).datastore) moves.push({ ...disk, to });
  }
  return moves;
}

/** The mark beside a data disk, or that of the VM in a root disk's folder. */
function markFileFor(plan: Plan, path: string): string {
  return markFileOf(isDataDisk(path) ? path : defaultVmxPath(plan));
}

export async function checkCopies(context: Context, plan: Plan, paths: readonly string[]): Promise<Room[]> {
  const rooms: Room[] = [];
  for (const path of paths) {
    const [mark, parts] = await Promise.all([readMark(context, markFileFor(plan, path)), partsOf(context, path)]);
    if (parts.length > 0 && !(mark?.deployment === plan.mark.deployment && mark.move)) throw inTheWay(path);
    const { name, freeBytes } = await datastore(context, splitPath(path).datastore);
    rooms.push({
      place: `the datastore "${name}"`,
      freeBytes,
      takenBytes: await bytesIn(context, parts),
      thick: false,
    });
  }
  return rooms;
}

export async function relocate(context: Context, plan: Plan, seen: Seen, moves: readonly DiskMove[]): Promise<void> {
  const root = moves.find(({ name }) => name === undefined);
  const file = root ? defaultVmxPath(plan) : seen.file;
  // A run that was cut off may have written the new VMX, which no one has registered.
  if (file !== seen.file) await removeFiles(context, posix.dirname(file), [posix.basename(file)]);
  const diskMarks = new Map<string, FileMark>();
  const { project, stack, deployment, nonce } = plan.mark;
  for (const { name, path, to } of moves) {
    const own = { project, stack, deployment, nonce, name: name ? `${plan.mark.name}.${name}` : plan.mark.name };
    const mark = (name && (await readMark(context, markFileOf(path)))) || own;
    if (name) diskMarks.set(markFileOf(to), { ...mark, move: undefined });
    await writeMark(context, markFileFor(plan, to), { ...mark, ...own, move: COPYING });
  }
  await copyDisks(
    moves.map(({ name, path, to }) => ({
      label: labelOf({ name }, plan.mark.name),
      from: { context, kind: "esxi", path },
      to: { context, kind: "esxi", path: to },
      refresh: true,
    })),
  );
  const now = await find(context, plan);
  if (now?.state !== "off" || !isBarred(now.vmx)) {
    throw new UserError("someone has let the VM start meanwhile. Run up again to copy what has changed");
  }

  const originals = moves.map(({ name, path }) => ({ name, path: name === undefined ? seen.file : path }));
  const former = seen.mark ?? plan.mark;
  const adopted = former.root && (root?.to ?? former.root);
  const mark = { ...former, root: adopted, move: { stage: "relocated", originals } } as const;
  const free = withBar(now.vmx, false);
  const vmx = root ? outOfFolder(free, posix.dirname(seen.file)) : free;
  for (const { slot, name, to } of moves) vmx.set({ [`${slot}.fileName`]: name ? to : posix.basename(to) });
  if (root) await copyVariables(context, now, posix.dirname(file));
  // A mark that is ahead of its VMX does no harm: the gate keeps originals that a VM still has.
  await writeMark(context, markFileOf(file), mark);
  await writeFile(context, file, vmx.render());
  if (root && seen.id !== undefined) await unregister(context, seen.id);
  await registerAndReload(context, { file, id: root ? undefined : seen.id });
  for (const [markFile, diskMark] of diskMarks) await writeMark(context, markFile, diskMark);
}

async function copyVariables(context: Context, { vmx, file }: Seen, folder: string): Promise<void> {
  const name = vmx.get("nvram") ?? "nvram";
  if (!(await listFolder(context, posix.dirname(file))).includes(name)) return;
  await context.host.output(script('cp "$1" "$2"', `${posix.dirname(file)}/${name}`, `${folder}/${name}`));
}

/** A marked copy that the VM has is no copy any more, and only loses that word in its mark. */
export async function dropCopies(context: Context, plan: Plan): Promise<void> {
  const { name: machine, deployment, generation = 0 } = plan.mark;
  const current = await find(context, plan);
  const marked = (await findMarked(context, deployment)).filter(
    ({ mark, markFile }) =>
      mark.move && mark.name.split(".")[0] === machine && markedFile(markFile, ".vmx") !== current?.file,
  );
  // The new VMX goes first, since it names the new data disks.
  for (const { markFile, mark } of marked.sort((a, b) => a.mark.name.length - b.mark.name.length)) {
    const vmxFile = markedFile(markFile, ".vmx");
    const path = mark.name === machine ? rootDiskOf(vmxFile, generation) : markedFile(markFile, ".vmdk");
    await discardUnfinishedCopy({ context, kind: "esxi", path });
    const files = await partsOf(context, path);
    const users = (await diskUsers(context)).of(files, [vmxFile]);
    if (users.length > 0) {
      await writeMark(context, markFile, { ...mark, move: undefined });
      continue;
    }
    await eraseFiles(context, clear(context, [{ label: `a copy of a disk of ${machine}`, files, users }]));
    await removeMarked(context, markFile, (name) => isVmFile(vmxFile, current, name));
  }
}
