import assert from "node:assert/strict";
import { describeDomain, type DomainFacts } from "../../../core/import/libvirt";
import { disksOf, isDataDiskAt } from "../../../core/libvirt/hardware";
import { MIB } from "../../../core/sizes";
import { parseXml } from "../../../core/xml";

const domain = (devices = "", os = '<os><type arch="x86_64">hvm</type></os>', cpus = 2) =>
  parseXml(`<domain><name>old one</name><uuid>u</uuid><memory>1048576</memory><vcpu>${cpus}</vcpu>${os}
    <devices>${devices}</devices></domain>`);
const disk = (target: string, source: string, more = "") =>
  `<disk device="disk"><source ${source}/><target dev="${target}"/>${more}</disk>`;
const nic = (type: string, mac: number, inner: string) =>
  `<interface type="${type}"><mac address="52:54:00:00:00:0${mac}"/>${inner}</interface>`;

function described(definition: ReturnType<typeof domain>, facts: Partial<DomainFacts> = {}) {
  const vm = describeDomain({
    definition,
    persistent: true,
    paused: false,
    autostart: true,
    factsOf: ({ path, pool }) => ({
      path: pool ? `/pools/${pool}/${path}` : path,
      bytes: path?.includes("gone") ? undefined : 10.5 * MIB,
      sharedWith: path?.includes("shared") ? ["other"] : [],
    }),
    faultOf: ({ bridge }) => (bridge === "ovs0" ? "ovs0 is no Linux bridge" : undefined),
    ...facts,
  });
  return { ...vm, ...vm.hardware! };
}

describe("a libvirt domain, as an import sees it", () => {
  it("has its sizes rounded down, so that no disk is grown", () => {
    const vm = described(
      domain(disk("vda", 'file="/a"') + disk("vdb", 'pool="p" volume="b"') + disk("vdc", 'dev="/dev/sdb"')),
    );
    assert.deepEqual([vm.cpus, vm.memoryMiB, vm.diskMiB, vm.power, vm.firmware], [2, 1024, 10, "off", "bios"]);
    assert.deepEqual(vm.dataDisks, [
      { slot: "vdb", path: "/pools/p/b", sizeMiB: 10 },
      { slot: "vdc", path: "/dev/sdb", sizeMiB: 10 },
    ]);
    assert.deepEqual([vm.leftovers, vm.obstacle], [[], undefined]);
  });

  it("lists each disk that cannot be a data disk, with the reason", () => {
    const disks = [
      disk("vda", 'pool="p" volume="same"'),
      disk("vdb", 'pool="q" volume="same"'),
      disk("vdc", 'protocol="rbd" name="a/b"'),
      disk("vdd", 'file="/shared"'),
      disk("vde", 'file="/gone"'),
      disk("vdf", 'file="/copied"', "<serial>keelson-0123</serial>"),
    ];
    const { dataDisks, leftovers } = described(domain(disks.join("")));
    assert.deepEqual(dataDisks, []);
    assert.match(
      leftovers.join("\n"),
      /vdb.*told from another.*\n.*vdc.*no path.*\n.*vdd.*other too\n.*vde.*measured\n.*vdf.*Keelson/,
    );
  });

  it("takes the disk that boots for `disk`, and says when that is not the first", () => {
    const vm = described(domain(disk("vda", 'file="/data"') + disk("vdb", 'file="/system"', '<boot order="1"/>')));
    assert.deepEqual(
      vm.dataDisks.map(({ path }) => path),
      ["/data"],
    );
    assert.match(vm.leftovers[0]!, /erases neither/);
    assert.equal(described(domain()).diskMiB, 1);
  });

  it("has the NICs that a network can say, and lists the others", () => {
    const nics = [
      nic("network", 1, '<source network="default"/>'),
      nic("bridge", 2, '<source bridge="br0"/><vlan><tag id="20"/></vlan>'),
      nic("bridge", 3, '<source bridge="br0"/><vlan trunk="yes"><tag id="20"/></vlan>'),
      nic("direct", 4, '<source dev="eth0"/>'),
      nic("bridge", 5, '<source bridge="ovs0"/>'),
    ];
    const vm = described(domain(nics.join("")));
    assert.deepEqual(
      vm.nics.map(({ wiring }) => wiring),
      [{ libvirtNetwork: "default" }, { bridge: "br0", vlan: 20 }, { bridge: "br0" }],
    );
    assert.equal(vm.hasNoOtherNics, false);
    assert.match(vm.leftovers.join("\n"), /VLAN tags of the NIC \S+03\n.*04: .*direct\n.*05: ovs0/);
    assert.ok(vm.needs.includes("network default"));
  });

  it("knows UEFI in both spellings, and lists devices without a screen's password", () => {
    const devices = `<graphics type="vnc" passwd="hush"/><tpm/><disk device="cdrom"><source file="/i.iso"/><target dev="sda"/></disk>
      <hostdev type="pci"><source><address domain="0x0" bus="0x01" slot="0x0" function="0x0"/></source></hostdev>`;
    for (const os of [
      '<os firmware="efi"><type arch="x86_64"/></os>',
      '<os><type arch="x86_64"/><loader type="pflash"/></os>',
    ]) {
      const { firmware, leftovers, needs } = described(domain(disk("vda", 'file="/a"') + devices, os));
      assert.equal(firmware, "uefi");
      assert.deepEqual(leftovers, [
        "the drive sda, with /i.iso",
        "the PCI device 0000:01:00.0",
        "a vnc screen",
        "a TPM",
      ]);
      assert.deepEqual(needs, ["file /a", "file /i.iso"]);
    }
  });

  it("is held back if an up would resume or restart it, or could not mark it", () => {
    assert.equal(described(domain(), { live: domain() }).obstacle, undefined);
    assert.match(described(domain(), { live: domain("", undefined, 4) }).obstacle!, /would restart/);
    assert.match(described(domain(), { paused: true }).obstacle!, /would resume/);
    assert.match(described(domain(), { persistent: false }).obstacle!, /transient/);
    assert.match(described(domain("", '<os><type arch="s390x"/></os>')).obstacle!, /neither amd64 nor arm64/);
  });
});

describe("a data disk that came with an adopted VM", () => {
  it("is known by its path, as a pool's volume, and under an overlay, and one of Keelson's only by its serial", () => {
    const over = (path: string) => `<backingStore><source file="${path}"/></backingStore>`;
    const at = (xml: string, path: string) => isDataDiskAt(disksOf(domain(xml))[0]!, path);
    assert.ok(at(disk("vdb", 'pool="p" volume="d.raw"'), "/p/d.raw"));
    assert.ok(at(disk("vdb", 'file="/p/d.snap"', over("/p/d.raw")), "/p/d.raw"));
    assert.ok(!at(disk("vdb", 'file="/q/d.raw"'), "/p/d.raw"));
    assert.ok(!at(disk("vdb", 'file="/p/copy"', over("/p/keelson-1-a.data-b.qcow2")), "/p/keelson-1-a.data-b.qcow2"));
  });
});
