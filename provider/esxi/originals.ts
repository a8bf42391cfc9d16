/** The disks that a move copies from an ESXi host, and what becomes of them afterwards. */
import { disksOf } from "../../core/esxi/devices";
import { markFileOf } from "../../core/esxi/paths";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import type { HeldDisk, Keeping } from "../moving/mover";
import { originalCandidate, withKeeping } from "../moving/originals";
import type { Context } from "../plugin/context";
import { diskUsers } from "./disk-users";
import { attachedDisk, type Plan, type Seen } from "./find";
import { unregister } from "./inventory";
import { readMark, removeMarked } from "./marks";
import { filesOf, isVmFile, vmCandidates } from "./vm-files";
import { partsOf } from "./vmdk";

export function heldDisks(plan: Plan, seen: Seen): HeldDisk[] {
  const formerly = (name: string): Seen["disks"] =>
    (plan.relocations ?? []).flatMap(({ disk, from }) => (disk === name && from && attachedDisk(seen, from)) || []);
  const all = [
    { name: undefined, disk: seen.disks.find((disk) => disk === seen.root) },
    ...plan.dataDisks.map(({ name, path }) => ({ name, disk: attachedDisk(seen, path) ?? formerly(name)[0] })),
  ];
  return all.flatMap(({ name, disk }) => {
    const slot = disksOf(seen.vmx).find(({ file }) => file === disk?.file)?.slot;
    return disk && slot ? { name, path: disk.path, slot } : [];
  });
}

/** `holder` is the VMX that still names them. A disk that it does not name was not copied. */
export async function dropOriginalDisks(
  context: Context,
  plan: Plan,
  disks: readonly Pick<HeldDisk, "name" | "path">[],
  keep: Keeping,
  holder?: string,
): Promise<void> {
  for (const disk of disks) {
    const [files, all] = await Promise.all([partsOf(context, disk.path), diskUsers(context)]);
    const wasCopied = !holder || all.of(files).some(({ id }) => id === holder);
    const doubt = wasCopied ? all.doubtAbout(files) : "the VM did not have that file";
    const facts = { files, doubt, users: all.of(files, holder ? [holder] : []) };
    const cleared = clear(context, withKeeping([{ ...originalCandidate(plan.mark.name, disk), ...facts }], keep));
    await eraseFiles(context, cleared);
    if (files.length > 0 && cleared.length === 0) continue;
    const markFile = markFileOf(disk.path);
    const mark = await readMark(context, markFile);
    if (mark?.deployment === plan.mark.deployment) await removeMarked(context, markFile, () => false);
  }
}

/** The root disk goes while the VM is still registered, so that a run which is cut off here finds it again. */
export async function dropOriginalVm(context: Context, plan: Plan, seen: Seen, keep: Keeping): Promise<void> {
  const candidates = await vmCandidates(context, filesOf(plan, seen), seen);
  await eraseFiles(context, clear(context, withKeeping(candidates, keep)));
  if (seen.id !== undefined) await unregister(context, seen.id);
  await removeMarked(context, markFileOf(seen.file), (name) => isVmFile(seen.file, seen, name));
}
