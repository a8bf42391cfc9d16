/** Edits to the VMX of a VM that is being moved. */
import { posix } from "node:path";
import { disksOf, presentSlots, removeDevice } from "./devices";
import type { Vmx } from "./vmx";

/** The host client names this file when someone tries to start the VM. */
const BAR = "keelson-is-moving-this-machine-so-it-must-not-start.vmdk";
const [BAR_BUS, BAR_SLOT] = ["scsi3", "scsi3:15"];

export function isBarred(vmx: Vmx): boolean {
  return disksOf(vmx).some(({ file }) => posix.basename(file) === BAR);
}

/** A VM with a disk that is missing cannot start, whoever asks. It takes the last place that a VM has for one. */
export function withBar(original: Vmx, barred: boolean): Vmx {
  const vmx = original.copy();
  if (isBarred(vmx) === barred) return vmx;
  if (barred) {
    if (!vmx.isTrue(`${BAR_BUS}.present`))
      vmx.set({ [`${BAR_BUS}.present`]: "TRUE", [`${BAR_BUS}.virtualDev`]: "pvscsi" });
    return vmx.set({ [`${BAR_SLOT}.present`]: "TRUE", [`${BAR_SLOT}.fileName`]: BAR });
  }
  removeDevice(vmx, BAR_SLOT);
  if (presentSlots(vmx, new RegExp(`^${BAR_BUS}:`)).length === 0) removeDevice(vmx, BAR_BUS);
  return vmx;
}

/** A copy of the VMX for another folder. The disks and media that it names stay where they are. */
export function outOfFolder(original: Vmx, folder: string): Vmx {
  const vmx = original.copy();
  for (const key of vmx.keys().filter((each) => each.endsWith(".filename"))) {
    const file = vmx.get(key) ?? "";
    if (/\.(vmdk|iso)$/i.test(file)) vmx.set({ [key]: posix.resolve(folder, file) });
  }
  // Without the first, the host asks whether the VM was moved or copied.
  return vmx.set({ "uuid.action": "keep", "sched.swap.derivedName": undefined, extendedConfigFile: undefined });
}
