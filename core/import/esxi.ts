/** Describes a VM on ESXi in a machine's terms. */
import { bootDiskOf, disksOf, nicsOf, presentSlots, SCSI_UNITS } from "../esxi/devices";
import { cpusOf, isDataDisk, memoryOf } from "../esxi/hardware";
import { withoutSnapshot } from "../esxi/paths";
import type { Vmx } from "../esxi/vmx";
import * as found from "./found";

export interface VmxFacts extends Pick<found.FoundVm, "vmName" | "id" | "mark"> {
  readonly vmx: Vmx;
  readonly state: "running" | "off" | "paused";
  readonly autostart: boolean;
  /** Those whose descriptor is there. `file` is how the VMX names one. */
  readonly disks: readonly { file: string; path: string; sizeMiB: number; hasParent: boolean }[];
  /** The host's standard port groups. */
  readonly portGroups: readonly string[];
  /** The other VMs that have this disk. */
  sharersOf(path: string): readonly string[];
  /** A path by its datastore's UUID, and by its name. */
  spellingsOf(path: string): readonly string[];
}

export function describeVmx(facts: VmxFacts): found.FoundVm {
  const { vmName, id, mark, vmx, state, autostart, disks } = facts;
  const leftovers: string[] = [];
  const hardware: found.FoundHardware = {
    cpus: cpusOf(vmx),
    memoryMiB: memoryOf(vmx),
    arch: "amd64",
    firmware: vmx.get("firmware")?.toLowerCase() === "efi" ? "uefi" : "bios",
    power: state === "off" ? "off" : "on",
    autostart,
    ...describeDisks(facts, leftovers),
    ...describeNics(facts, leftovers),
  };
  const files = disks.flatMap(({ path }) => [path, withoutSnapshot(path)]).flatMap((path) => facts.spellingsOf(path));
  return {
    vmName,
    id,
    mark,
    hardware,
    obstacle: state === "paused" ? found.PAUSED : undefined,
    leftovers: [
      ...leftovers,
      ...otherDevicesOf(vmx),
      ...(disks.some((disk) => disk.hasParent) ? ["its snapshots"] : []),
    ],
    needs: [
      ...files.map((path) => found.need("file", path)),
      ...nicsOf(vmx).flatMap(({ portGroup }) => (portGroup ? found.need("network", portGroup) : [])),
    ],
  };
}

function describeDisks(facts: VmxFacts, leftovers: string[]): Pick<found.FoundHardware, "diskMiB" | "dataDisks"> {
  const [root, ...others] = disksOf(facts.vmx).map(({ slot, file }) => ({
    slot,
    file,
    disk: facts.disks.find((each) => each.file === file),
  }));
  const diskMiB = Math.floor(root?.disk?.sizeMiB ?? 0);
  if (diskMiB === 0) leftovers.push(found.NO_ROOT_SIZE);
  if (root && !bootDiskOf(facts.vmx)) leftovers.push(found.NO_CERTAIN_ROOT);

  const dataDisks: found.FoundDisk[] = [];
  for (const { slot, file, disk } of others) {
    const leave = (reason: string): number =>
      leftovers.push(`the disk ${slot} (${disk?.path ?? file}), which ${reason}`);
    const path = disk?.hasParent ? withoutSnapshot(disk.path) : (disk?.path ?? "");
    const sharers = facts.sharersOf(path);
    if (!disk || disk.sizeMiB < 1) leave("could not be measured");
    else if (sharers.length > 0) leave(`is attached to ${sharers.join(" and ")} too`);
    else if (isDataDisk(path) || path.endsWith(".data.vmdk")) leave("is named as Keelson names its own data disks");
    else if (dataDisks.length === SCSI_UNITS.length) leave(`is beyond the ${SCSI_UNITS.length} that a machine takes`);
    else dataDisks.push({ slot, path, sizeMiB: Math.floor(disk.sizeMiB) });
  }
  return { diskMiB: diskMiB || found.UNKNOWN_SIZE_MIB, dataDisks };
}

function describeNics(
  { vmx, portGroups }: VmxFacts,
  leftovers: string[],
): Pick<found.FoundHardware, "nics" | "hasNoOtherNics"> {
  const all = nicsOf(vmx);
  const nics = all.flatMap(({ slot, mac, portGroup = "", connected }) => {
    const fault =
      (!portGroups.includes(portGroup) && "it is on no standard port group of this host") ||
      (!connected && "it starts disconnected") ||
      (mac === "" && "it gets its MAC address only when the VM first starts");
    if (!fault) return { mac, wiring: { portGroup } };
    leftovers.push(`the NIC ${slot}: ${fault}`);
    return [];
  });
  return { nics, hasNoOtherNics: nics.length === all.length };
}

function otherDevicesOf(vmx: Vmx): string[] {
  const hard = disksOf(vmx).map(({ slot }) => slot);
  const drives = presentSlots(vmx, /^((scsi|sata|ide)\d+:\d+|floppy\d+)$/).filter((slot) => !hard.includes(slot));
  const usbKeys = vmx.keys().filter((key) => /^usb(_xhci)?\.autoconnect\.device/.test(key) && vmx.get(key));
  return [
    ...drives.map((slot) => {
      const file = vmx.get(`${slot}.fileName`);
      return `the drive ${slot}${file ? `, with ${file}` : ""}`;
    }),
    ...presentSlots(vmx, /^pcipassthru\d+$/).map((slot) => `the PCI device ${vmx.get(`${slot}.id`) ?? slot}`),
    ...usbKeys.map((key) => `the USB device ${vmx.get(key)}`),
    ...presentSlots(vmx, /^(serial|parallel)\d+$/).map((slot) => `the port ${slot}`),
    ...(vmx.isTrue("vtpm.present") ? ["a TPM"] : []),
    ...(vmx.isTrue("uefi.secureBoot.enabled") ? ["Secure Boot"] : []),
    ...(vmx.keys().some((key) => /^guestinfo\.(meta|user|vendor)data$/.test(key)) ? ["its guestinfo"] : []),
  ];
}
