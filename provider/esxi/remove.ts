import { markFileOf, splitPath } from "../../core/esxi/paths";
import type { Context } from "../plugin/context";
import { inspect, type Seen } from "./find";
import { lookUp, unregister } from "./inventory";
import { removeMarked } from "./marks";
import { setPower } from "./power";
import { isVmFile } from "./vm-files";
import { refuseSnapshots } from "./vmdk";

/**
 * Unregisters the VM at this VMX, which frees its data disks, and removes its own files one by one.
 * `vim-cmd vmsvc/destroy` is never used: it would delete every attached disk.
 */
export async function removeVm(context: Context, file: string, known?: Seen): Promise<void> {
  const listed = await lookUp(context, { file: splitPath(file).relative });
  const registered = listed.find(({ path }) => path === file);
  const seen = known ?? (await inspect(context, file, registered));
  refuseSnapshots(seen?.dataDisks ?? [], "removing the VM would lose what they hold");
  if (registered) {
    if (registered.power !== "off") await setPower(context, registered.id, "off");
    await unregister(context, registered.id);
  }
  await removeMarked(context, markFileOf(file), (name) => isVmFile(file, seen, name));
}
