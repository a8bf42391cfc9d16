import { isDataDisk } from "../../core/esxi/hardware";
import { markFileOf, splitPath } from "../../core/esxi/paths";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import type { Context } from "../plugin/context";
import { inspect, type Seen } from "./find";
import { lookUp, unregister } from "./inventory";
import { removeMarked } from "./marks";
import { setPower } from "./power";
import { isVmFile, type VmFiles, vmCandidates } from "./vm-files";
import { refuseSnapshots } from "./vmdk";

/**
 * Unregisters the VM at this VMX, which frees its data disks, and removes its own files one by one.
 * `vim-cmd vmsvc/destroy` is never used: it would delete every attached disk.
 */
export async function removeVm(context: Context, vm: VmFiles, known?: Seen): Promise<void> {
  const { file } = vm;
  const listed = await lookUp(context, { file: splitPath(file).relative });
  const registered = listed.find(({ path }) => path === file);
  const seen = known ?? (await inspect(context, file, registered));
  const dataDisks = seen?.disks.filter(({ path }) => isDataDisk(path)) ?? [];
  refuseSnapshots(dataDisks, "removing the VM would lose what they hold");
  const cleared = clear(context, await vmCandidates(context, vm, seen));
  if (registered) {
    if (registered.power !== "off") await setPower(context, registered.id, "off");
    await unregister(context, registered.id);
  }
  await eraseFiles(context, cleared);
  await removeMarked(context, markFileOf(file), (name) => isVmFile(file, seen, name));
}
