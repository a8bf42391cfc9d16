import { posix } from "node:path";
import { folderOf } from "../../core/esxi/hardware";
import * as paths from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { restoreAutostart } from "./autostart";
import { eraseDataDisk } from "./data-disk";
import { datastores } from "./datastores";
import { listFolder } from "./files";
import { releaseImage } from "./image";
import { type FileMark, readMark } from "./marks";
import { removeNetworkObject } from "./network-object";
import { portGroupKind } from "./port-group";
import { removeVm } from "./remove";
import { isPartOf } from "./vmdk";
import { switchKind } from "./vswitch";

const FIND_MARKS = `text=$1; shift
for store; do grep -lF -- "$text" "$store"*/*${paths.MARK_SUFFIX} "$store".keelson-*/*${paths.MARK_SUFFIX} 2>/dev/null; done; exit 0`;

interface Leftover {
  readonly markFile: string;
  readonly mark: FileMark;
}

/** Removes whatever carries this deployment's mark for this host, such as the work of a run that was killed. */
export async function sweep(context: Context, deployment: string): Promise<void> {
  const leftovers = await context.step("look for leftovers", () => findLeftovers(context, deployment));
  const under = (prefix: string): Leftover[] =>
    leftovers.filter(({ markFile }) => folderOf(markFile).startsWith(prefix));

  for (const { markFile, mark } of leftovers) {
    const file = marked(markFile, ".vmx");
    if (!mark.adopted && paths.isOwnFolder(file))
      await context.step(`remove ${mark.name}`, () => removeVm(context, file));
  }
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

async function findLeftovers(context: Context, deployment: string): Promise<Leftover[]> {
  const roots = (await datastores(context)).map(({ uuid }) => paths.onDatastore(uuid, ""));
  const files = (await context.host.output(script(FIND_MARKS, deployment, ...roots))).split("\n").filter(Boolean);
  const all = await Promise.all(files.map(async (markFile) => ({ markFile, mark: await readMark(context, markFile) })));
  return all.filter(
    (each): each is Leftover => each.mark?.deployment === deployment && each.mark.host === context.config.name,
  );
}

async function sweepDisk(context: Context, { markFile, mark }: Leftover): Promise<void> {
  const disk = marked(markFile, ".vmdk");
  const present = (await listFolder(context, posix.dirname(disk))).some((name) => isPartOf(disk, name));
  if (mark.disposable || !present) await eraseDataDisk(context, disk);
}

function marked(markFile: string, extension: string): string {
  return markFile.slice(0, -paths.MARK_SUFFIX.length) + extension;
}
