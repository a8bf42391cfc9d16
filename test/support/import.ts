import type { FoundHardware, FoundVm } from "../../core/import/found";

let serial = 0;

/** A VM as a survey reports it, with one NIC on br0. */
export function foundVm(vmName: string, hardware: Partial<FoundHardware> = {}, more: Partial<FoundVm> = {}): FoundVm {
  const mac = `52:54:00:00:00:${(++serial % 256).toString(16).padStart(2, "0")}`;
  return {
    vmName,
    id: `id-${vmName}`,
    leftovers: [],
    needs: [],
    hardware: {
      cpus: 1,
      memoryMiB: 512,
      diskMiB: 2048,
      firmware: "bios",
      arch: "amd64",
      power: "off",
      autostart: false,
      dataDisks: [],
      nics: [{ mac, wiring: { bridge: "br0" } }],
      hasNoOtherNics: true,
      ...hardware,
    },
    ...more,
  };
}

/** A state of version 4. Each resource is a type, a name, its instances' attributes, and more of its keys. */
export function terraformState(...resources: [type: string, name: string, attributes: object[], more?: object][]) {
  const stored = resources.map(([type, name, all, more]) => ({
    mode: "managed",
    type,
    name,
    instances: all.map((attributes, index) => ({ attributes, ...(all.length > 1 && { index_key: index }) })),
    ...more,
  }));
  return JSON.stringify({ version: 4, resources: stored }, null, 2);
}
