import { posix } from "node:path";
import { UserError } from "../errors";
import { type HardwarePart, type MachineHardware, partsThatDiffer } from "../machine-hardware";
import type { EsxiAttachment } from "../resources/esxi";
import {
  disksOf,
  isStaticMac,
  MAX_NICS,
  nicsOf,
  presentSlots,
  removeDevice,
  SCSI_UNITS,
  type VmxDisk,
} from "./devices";
import type { Fittings } from "./fitted-keys";
import { fittingsDrift, refit } from "./fittings";
import { DISK_PREFIX, withoutSnapshot } from "./paths";
import type { Vmx } from "./vmx";

/** What can change in a VM that exists. */
export type Hardware = MachineHardware<{ readonly mac: string; readonly attachment: EsxiAttachment }> & Fittings;

export function cpusOf(vmx: Vmx): number {
  return Number(vmx.get("numvcpus") ?? 1);
}

export function memoryOf(vmx: Vmx): number {
  return Number(vmx.get("memSize") ?? 0);
}

/** A data disk is known by its folder: its datastore has two paths, and a snapshot changes its file. */
export function folderOf(disk: string): string {
  return posix.basename(posix.dirname(disk));
}

export function isDataDisk(disk: string): boolean {
  return folderOf(disk).startsWith(DISK_PREFIX);
}

export function isSameDisk(file: string, path: string): boolean {
  return file === path || withoutSnapshot(file) === path || (isDataDisk(path) && folderOf(file) === folderOf(path));
}

function retiredDisks(vmx: Vmx, { retired = [], dataDisks }: Hardware): VmxDisk[] {
  return disksOf(vmx).filter(
    ({ file }) =>
      retired.some((path) => isSameDisk(file, path)) && !dataDisks.some(({ path }) => isSameDisk(file, path)),
  );
}

function unattachedDisks(vmx: Vmx, { dataDisks }: Hardware): string[] {
  return dataDisks.map(({ path }) => path).filter((path) => !disksOf(vmx).some(({ file }) => isSameDisk(file, path)));
}

/** A copy of the VMX with this hardware. Devices that stay keep their slots. */
export function withHardware(original: Vmx, hardware: Hardware): Vmx {
  return refit(original, hardware, (vmx) => fitBasics(vmx, hardware));
}

function fitBasics(vmx: Vmx, hardware: Hardware): void {
  if (cpusOf(vmx) !== hardware.cpus) {
    vmx.set({ numvcpus: String(hardware.cpus), "cpuid.coresPerSocket": undefined }).remove(/^numa\.autosize\./);
  }
  vmx.set({ memSize: String(hardware.memoryMiB) });
  setNics(vmx, hardware);
  for (const { slot } of retiredDisks(vmx, hardware)) removeDevice(vmx, slot);
  for (const path of unattachedDisks(vmx, hardware)) addDisk(vmx, path);
}

export function hardwareDrift(vmx: Vmx, hardware: Hardware): HardwarePart[] {
  const same = (a: string[], b: string[]): boolean => a.sort().join("\n") === b.sort().join("\n");
  const ours = [...hardware.nics.map(({ mac }) => mac), ...(hardware.retired ?? [])];
  const basics = partsThatDiffer({
    cpus: cpusOf(vmx) === hardware.cpus,
    memoryMiB: memoryOf(vmx) === hardware.memoryMiB,
    nics: same(
      nicsOf(vmx)
        .filter(({ mac }) => ours.includes(mac))
        .map(({ mac, portGroup, connected }) => `${mac} ${connected} ${portGroup}`),
      hardware.nics.map(({ mac, attachment }) => `${mac} true ${attachment.portGroup}`),
    ),
    dataDisks: retiredDisks(vmx, hardware).length + unattachedDisks(vmx, hardware).length === 0,
  });
  return [...basics, ...fittingsDrift(vmx, hardware)];
}

function setNics(vmx: Vmx, { nics: wanted, retired = [] }: Hardware): void {
  for (const { slot, mac } of nicsOf(vmx)) if (retired.includes(mac)) removeDevice(vmx, slot);
  for (const { mac, attachment } of wanted) {
    const slot = nicsOf(vmx).find((nic) => nic.mac === mac)?.slot ?? addNic(vmx, mac);
    vmx.set({ [`${slot}.networkName`]: attachment.portGroup, [`${slot}.startConnected`]: undefined });
  }
}

function addNic(vmx: Vmx, mac: string): string {
  const slots = Array.from({ length: MAX_NICS }, (_, index) => `ethernet${index}`);
  const slot = freeSlot(vmx, slots, `ESXi gives a VM at most ${MAX_NICS} NICs`);
  vmx.set({
    [`${slot}.present`]: "TRUE",
    [`${slot}.virtualDev`]: "vmxnet3",
    [`${slot}.addressType`]: "static",
    [`${slot}.address`]: mac,
    // An adopted VM keeps through a rebuild the address that its host once generated.
    [`${slot}.checkMACAddress`]: isStaticMac(mac) ? undefined : "FALSE",
  });
  return slot;
}

function addDisk(vmx: Vmx, path: string): void {
  const root = disksOf(vmx)[0]?.slot;
  const bus = root?.startsWith("scsi1:") ? "scsi2" : "scsi1";
  const slots = SCSI_UNITS.map((unit) => `${bus}:${unit}`);
  const slot = freeSlot(vmx, slots, `a VM takes at most ${slots.length} data disks`);
  if (!vmx.isTrue(`${bus}.present`)) vmx.set({ [`${bus}.present`]: "TRUE", [`${bus}.virtualDev`]: "pvscsi" });
  vmx.set({
    [`${slot}.present`]: "TRUE",
    [`${slot}.deviceType`]: "scsi-hardDisk",
    [`${slot}.fileName`]: path,
    // The first shows the guest each disk's WWN; the second keeps a BIOS from booting the new disk.
    "disk.EnableUUID": "TRUE",
    "bios.hddOrder": root,
  });
}

function freeSlot(vmx: Vmx, slots: readonly string[], whenFull: string): string {
  const taken = presentSlots(vmx, /./);
  const slot = slots.find((each) => !taken.includes(each));
  if (slot === undefined) throw new UserError(whenFull);
  removeDevice(vmx, slot);
  return slot;
}
