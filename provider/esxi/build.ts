import { posix } from "node:path";
import type { Seed } from "../../core/cloud-init/seed";
import { cloneVmx, isEfi } from "../../core/esxi/clone";
import { markFileOf, rootDiskOf, splitPath, stemOf } from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { setAutostart } from "./autostart";
import { type Base, openBase } from "./base";
import { growDataDisks, load } from "./configure";
import { listFolder, removeFiles, writeFile } from "./files";
import { homeOf, type Plan, type Seen } from "./find";
import { writeMark } from "./marks";
import { setPower } from "./power";
import { isRootDiskFile, isSnapshotFile } from "./vm-files";
import { copyDisk, growDisk, isPartOf } from "./vmdk";

/** Clones a base into a new or stopped VM. An old root disk goes only when its successor is whole. */
export async function build(context: Context, plan: Plan, basePath: string, seed: Seed, seen?: Seen): Promise<void> {
  const file = seen?.file ?? homeOf(plan);
  const { base, vmx } = await context.step("read the base", async () => {
    const base = await openBase(context, basePath);
    return { base, vmx: cloneVmx(base.vmx, { ...plan, generation: generationOf(plan), file, seed }) };
  });
  const root = rootDiskOf(file, generationOf(plan));

  await context.step(`copy ${base.label}`, async () => {
    if (!seen) await writeMark(context, markFileOf(file), { ...plan.mark, generation: undefined });
    await copyDisk(context, base.disk.path, root);
    await growDisk(context, root, plan.diskMiB);
    await growDataDisks(context, plan, seen);
  });
  const id = await context.step("register the VM", async () => {
    if (seen) await eraseOldRoots(context, seen, root);
    await copyFirmwareSettings(context, base, file);
    await writeFile(context, file, vmx.render());
    await writeMark(context, markFileOf(file), plan.mark);
    const registered = await load(context, { id: seen?.id, file });
    await setAutostart(context, registered, plan.autostart, splitPath(file).datastore);
    return registered;
  });
  if (plan.power === "on") await context.step("start the VM", () => setPower(context, id, "on"));
}

function generationOf({ mark }: Plan): number {
  return mark.generation ?? 0;
}

/** An EFI guest finds its boot loader through entries in the nvram file. */
async function copyFirmwareSettings(context: Context, base: Base, file: string): Promise<void> {
  const source = isEfi(base.vmx) ? posix.resolve(posix.dirname(base.file), base.vmx.get("nvram") ?? "nvram") : "";
  await context.host.output(
    script('rm -f "$2" && { [ ! -f "$1" ] || cp "$1" "$2"; }', source, `${stemOf(file)}.nvram`),
  );
}

async function eraseOldRoots(context: Context, seen: Seen, current: string): Promise<void> {
  const folder = posix.dirname(seen.file);
  const old = (await listFolder(context, folder)).filter(
    (name) => (isRootDiskFile(seen.file, seen, name) && !isPartOf(current, name)) || isSnapshotFile(seen.file, name),
  );
  await removeFiles(context, folder, old);
}
