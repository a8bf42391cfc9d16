import { disksOf } from "../libvirt/hardware";
import { hostDevicesOf } from "../libvirt/hostdevs";
import { screensOf } from "../libvirt/screen";
import { attributeAt, type Element, select } from "../xml";

const SETTINGS = {
  "os/kernel": "a kernel that is booted directly",
  cputune: "CPU tuning",
  numatune: "NUMA tuning",
  "memoryBacking/hugepages": "huge pages",
  "devices/tpm": "a TPM",
  "devices/watchdog": "a watchdog",
  "qemu:commandline": "arguments for QEMU",
};

/**
 * What a domain has beyond processors, memory, hard disks and NICs, in words. Some of it has a field, but a field makes
 * Keelson record the device in the definition, and an import changes nothing there but the mark.
 */
export function otherDevicesOf(domain: Element): string[] {
  const { pci, usb } = hostDevicesOf(domain);
  const otherHostDevices = select(domain, "devices/hostdev")
    .map((device) => device.getAttribute("type") ?? "")
    .filter((type) => !["pci", "usb"].includes(type));
  return [
    ...disksOf(domain)
      .filter(({ role }) => role === "removable" || role === "seed")
      .map(({ target, path }) => `the drive ${target}, ${path ? `with ${path}` : "which is empty"}`),
    ...pci.map((address) => `the PCI device ${address}`),
    ...usb.map((id) => `the USB device ${id}`),
    ...otherHostDevices.map((type) => `a host device of the type ${type}`),
    ...select(domain, "devices/filesystem/target").map((target) => `the share ${target.getAttribute("dir")}`),
    ...screensOf(domain).map((screen) => `a ${screen.getAttribute("type")} screen`),
    ...(attributeAt(domain, "os/loader", "secure") === "yes" ? ["firmware for Secure Boot"] : []),
    ...Object.entries(SETTINGS).flatMap(([path, words]) => (select(domain, path).length > 0 ? words : [])),
  ];
}
