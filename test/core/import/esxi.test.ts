import assert from "node:assert/strict";
import { posix } from "node:path";
import { disksOf } from "../../../core/esxi/devices";
import { Vmx } from "../../../core/esxi/vmx";
import { describeVmx, type VmxFacts } from "../../../core/import/esxi";

const device = (slot: string, keys: Record<string, string>) =>
  Object.fromEntries(Object.entries({ present: "TRUE", ...keys }).map(([key, value]) => [`${slot}.${key}`, value]));

function described(keys: Record<string, string>, facts: Partial<VmxFacts> = {}) {
  const vmx = new Vmx().set({ memSize: "2048", ...device("scsi0:0", { fileName: "a.vmdk" }), ...keys });
  const disks = disksOf(vmx)
    .filter(({ file }) => !file.includes("gone"))
    .map(({ file }) => ({
      file,
      path: posix.resolve("/vmfs/volumes/u/a", file),
      sizeMiB: 100.5,
      hasParent: /-0+1/.test(file),
    }));
  const vm = describeVmx({
    vmName: "a",
    id: "1",
    vmx,
    disks,
    state: "running",
    autostart: false,
    portGroups: ["VM Network"],
    sharersOf: (path) => (path.includes("shared") ? ["b"] : []),
    spellingsOf: (path) => [path, path.replace("/u/", "/store/")],
    ...facts,
  });
  return { ...vm, ...vm.hardware! };
}

describe("a VM on ESXi, as an import sees it", () => {
  it("names a disk with snapshots by its base, and lists those that cannot be data disks", () => {
    const vm = described({
      firmware: "efi",
      ...device("scsi0:1", { fileName: "a_1-000001.vmdk" }),
      ...device("scsi0:2", { fileName: "/vmfs/volumes/u/shared.vmdk" }),
      ...device("scsi0:3", { fileName: "gone.vmdk" }),
    });
    assert.deepEqual([vm.cpus, vm.memoryMiB, vm.diskMiB, vm.firmware, vm.power], [1, 2048, 100, "uefi", "on"]);
    assert.deepEqual(vm.dataDisks, [{ slot: "scsi0:1", path: "/vmfs/volumes/u/a/a_1.vmdk", sizeMiB: 100 }]);
    assert.match(vm.leftovers.join("\n"), /scsi0:2.*attached to b too\n.*scsi0:3.*measured\nits snapshots/);
    assert.ok(vm.needs.includes("file /vmfs/volumes/store/a/a_1.vmdk"));
  });

  it("lists the NICs that an up would change or could not find again", () => {
    const on = { networkName: "VM Network", generatedAddress: "00:0C:29:00:00:01" };
    const vm = described({
      ...device("ethernet0", on),
      ...device("ethernet1", { ...on, startConnected: "FALSE" }),
      ...device("ethernet2", { networkName: "VM Network" }),
      ...device("ethernet3", { "dvs.portgroupId": "dvportgroup-1" }),
    });
    assert.deepEqual(vm.nics, [{ mac: "00:0c:29:00:00:01", wiring: { portGroup: "VM Network" } }]);
    assert.match(
      vm.leftovers.join("\n"),
      /ethernet1.*disconnected\n.*ethernet2.*first starts\n.*ethernet3.*no standard/,
    );
  });

  it("lists other devices without what guestinfo holds, and is held back while it is suspended", () => {
    const keys = {
      ...device("sata0:0", { fileName: "/i.iso" }),
      "guestinfo.userdata": "hush",
      "uefi.secureBoot.enabled": "TRUE",
    };
    assert.deepEqual(described(keys).leftovers, ["the drive sata0:0, with /i.iso", "Secure Boot", "its guestinfo"]);
    assert.match(described({}, { state: "paused" }).obstacle!, /would resume/);
  });
});
