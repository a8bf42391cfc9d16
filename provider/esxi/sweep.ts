import { posix } from "node:path";
import { folderOf } from "../../core/esxi/hardware";
import * as paths from "../../core/esxi/paths";
import type { Context } from "../plugin/context";
import { restoreAutostart } from "./autostart";
import { eraseDataDisk } from "./data-disk";
import { datastores } from "./datastores";
import { listFolder } from "./files";
import { releaseImage } from "./image";
import { findMarked, type Marked, markedFile, ownVms } from "./marked";
import { removeNetworkObject } from "./network-object";
import { portGroupKind } from "./port-group";
import { removeVm } from "./remove";
import { isPartOf } from "./vmdk";
import { switchKind } from "./vswitch";

/** Removes whatever carries this deployment's mark for this host, such as the work of a run that was killed. */
export async function sweep(context: Context, deployment: string): Promise<void> {
  const leftovers = await context.step("look for leftovers", () => findMarked(context, deployment));
  const under = (prefix: string): Marked[] => leftovers.filter(({ markFile }) => folderOf(markFile).startsWith(prefix));

  for (const { file, name } of ownVms(leftovers)) await context.step(`remove ${name}`, () => removeVm(context, file));
  for (const each of under(paths.DISK_PREFIX))
    await context.step(`check ${each.mark.name}`, () => sweepDisk(context, each));
  for (const { markFile } of under(paths.IMAGE_PREFIX)) await releaseImage(context, markFile);
  for (const { markFile, mark } of under(paths.PORT_GROUP_PREFIX)) {
    await removeNetworkObject(context, portGroupKind, mark.name, markFile);
  }
  for (const { markFile, mark } of under(paths.SWITCH_PREFIX))
    await removeNetworkObject(context, switchKind, mark.name, markFile);
  await context.step("restore the autostart setting", async () => {
    for (const { uuid } of await datastores(context)) await restoreAutostart(context, uuid);
  });
}

async function sweepDisk(context: Context, { markFile, mark }: Marked): Promise<void> {
  const disk = markedFile(markFile, ".vmdk");
  const present = (await listFolder(context, posix.dirname(disk))).some((name) => isPartOf(disk, name));
  if (mark.disposable || !present) await eraseDataDisk(context, disk);
}
