import assert from "node:assert/strict";
import { isBarred as isVmxBarred, outOfFolder, withBar } from "../../core/esxi/moved-vmx";
import { Vmx } from "../../core/esxi/vmx";
import { copyNote, isCopyNoteOf } from "../../core/libvirt/copy-notes";
import { disksOf } from "../../core/libvirt/hardware";
import { isBarred, rehost, replug, repointDisk, setBarred } from "../../core/libvirt/moved-domain";
import { plugKeysOf } from "../../core/libvirt/nics";
import { nextStep, relocationsOf, type Standing } from "../../core/moving";
import { attributeAt, parseXml, select, textAt } from "../../core/xml";

describe("the next step of a move", () => {
  const all: Standing[] = ["absent", "settled", "leaving", "left", "arrived", "answered"];
  const canStart = (standing: Standing) => ["settled", "arrived", "answered"].includes(standing);
  const pairs = all.flatMap((here) => all.map((there) => ({ here, there, step: nextStep(here, there) })));

  it("is refused wherever both VMs could start", () => {
    for (const { here, there, step } of pairs) if (canStart(here) && canStart(there)) assert.equal(step, "two");
  });

  it("copies only to a host that has no VM, and never from one whose own move is unfinished", () => {
    const carried = pairs.filter(({ step }) => step === "carry").map(({ here, there }) => `${there} to ${here}`);
    assert.deepEqual(carried, ["settled to absent", "leaving to absent", "left to absent"]);
  });

  it("backs out until the moved machine has answered, and not after", () => {
    assert.deepEqual([nextStep("left", "arrived"), nextStep("left", "answered")], ["back out", "unfinished"]);
  });
});

describe("the disks that change their pool", () => {
  const at = (path: string, pool?: string): any => ({
    placement: { folder: "/home", pool: pool && { folder: pool } },
    storage: pool && { name: "fast", source: { path: pool } },
    dataDisks: [{ name: "data", path }],
  });

  it("are none when nothing in the stack changed", () =>
    assert.deepEqual(relocationsOf(at("/a"), at("/a"), false), []));

  it("include the root disk, unless it is rebuilt", () => {
    assert.deepEqual(relocationsOf(at("/a"), at("/b", "/fast"), false), [{}, { disk: "data", from: "/a" }]);
    assert.deepEqual(relocationsOf(at("/a"), at("/b", "/fast"), true), [{ disk: "data", from: "/a" }]);
  });

  it("include those that a failed run left", () => {
    const olds = { ...at("/b", "/fast"), relocations: [{}, { disk: "data", from: "/a" }] };
    assert.deepEqual(relocationsOf(olds, at("/b", "/fast"), false), olds.relocations);
  });
});

describe("the definition of a domain that moves", () => {
  const domain = (os = "") =>
    parseXml(`<domain type="kvm"><os firmware="efi"><type machine="pc-q35-9.2">hvm</type>${os}</os>
      <cpu mode="host-passthrough"/><devices><emulator>/usr/libexec/qemu-kvm</emulator>
      <disk type="volume" device="disk"><driver type="raw" cache="none"/><source pool="p" volume="v"/>
        <backingStore><source file="/base"/></backingStore><target dev="sda" bus="sata"/><serial>mine</serial></disk>
      </devices></domain>`);

  for (const kernel of [undefined, "/boot/vmlinuz"]) {
    it(`is barred and freed again, with ${kernel ?? "no kernel"} of its own`, () => {
      const definition = domain(kernel && `<kernel>${kernel}</kernel>`);
      for (let times = 0; times < 2; times++) setBarred(definition, true);
      assert.equal(isBarred(definition), true);
      setBarred(definition, false);
      assert.deepEqual([isBarred(definition), textAt(definition, "os/kernel")], [false, kernel]);
    });
  }

  it("gives a disk its copy, and keeps its bus and serial", () => {
    const definition = domain();
    repointDisk(definition, "sda", "/it's <here>/v.qcow2");
    const [{ path, pool, backing, serial, element }] = disksOf(definition) as [any];
    assert.deepEqual([path, pool, backing, serial], ["/it's <here>/v.qcow2", undefined, [], "mine"]);
    assert.deepEqual(
      [attributeAt(element, "driver", "type"), attributeAt(element, "target", "bus")],
      ["qcow2", "sata"],
    );
  });

  it("names no program, firmware or machine type that the new host lacks", () => {
    const definition = domain("<loader>/usr/share/edk2/code.fd</loader>");
    rehost(definition, { accelerator: "qemu", arch: "amd64", consolePath: "/log", machines: ["pc-q35-7.2", "q35"] });
    assert.deepEqual([...select(definition, "os/loader"), ...select(definition, "devices/emulator")], []);
    assert.deepEqual(
      [
        definition.getAttribute("type"),
        attributeAt(definition, "cpu", "mode"),
        attributeAt(definition, "os/type", "machine"),
      ],
      ["qemu", "maximum", "q35"],
    );
  });

  it("plugs a NIC into the new host's network, and keeps its model", () => {
    const definition = parseXml(`<domain><devices><interface type="network"><mac address="m"/>
      <source network="default"/><model type="e1000"/></interface></devices></domain>`);
    replug(definition, [{ mac: "m", attachment: { kind: "bridge", bridge: "br1" } }]);
    assert.deepEqual(plugKeysOf(definition), ["m bridge br1"]);
    assert.equal(attributeAt(definition, "devices/interface/model", "type"), "e1000");
  });

  it("has a note on its copy that speaks of that folder alone", () => {
    const note = copyNote({ uuid: "u", mark: { deployment: "0a" }, placement: { folder: "/home" } }, "/fast/v.qcow2");
    assert.equal(note.replace(/\.[0-9a-f]{20}\./, ".HOLDER."), "keelson-0a.copy.HOLDER.v.qcow2.claim");
    assert.deepEqual(
      ["/fast/v.qcow2", "/slow/v.qcow2"].map((path) => isCopyNoteOf(note, "0a", path)),
      [true, false],
    );
  });
});

describe("the VMX of a VM that moves", () => {
  const vmx = Vmx.parse('scsi0.present = "TRUE"\nscsi0:0.present = "TRUE"\nscsi0:0.fileName = "a.vmdk"\n');

  it("is as it was once its bar is lifted", () => {
    assert.equal(isVmxBarred(withBar(vmx, true)), true);
    assert.equal(withBar(withBar(vmx, true), false).render(), vmx.render());
  });

  it("still finds its disks from another folder", () => {
    assert.equal(outOfFolder(vmx, "/vmfs/volumes/one/web").get("scsi0:0.fileName"), "/vmfs/volumes/one/web/a.vmdk");
  });
});
