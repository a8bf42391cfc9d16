import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { seedImage } from "../../../core/cloud-init/iso";
import { readMime } from "../../../core/cloud-init/mime";
import { keepDiskNames, movedSeed } from "../../../core/cloud-init/moved";
import { preparationsForKvm } from "../../../core/cloud-init/prepare-for-kvm";
import { guestinfo } from "../../../core/esxi/guestinfo";
import { Vmx } from "../../../core/esxi/vmx";

describe("the seed of a guest that leaves ESXi", () => {
  const first = {
    metaData: { "instance-id": "0123-1", "local-hostname": "no" },
    networkConfig: { version: 2, ethernets: { eth0: { match: { macaddress: "00:50:56:12:34:56" } } } },
    userData: "#cloud-config\nhostname: é\n",
  };
  const disks = [{ from: "/dev/disk/by-id/wwn-0x6000c29abc", to: "/dev/disk/by-id/virtio-keelson-0123456789ab" }];
  const vmx = () => new Vmx().set(guestinfo(first));

  it("says what the guestinfo said", () => {
    const { vendorData, ...same } = movedSeed(vmx(), disks);
    assert.deepEqual(same, first);
  });

  it("has no user data where the guest has blanked it, and the hook that then keeps its settings", () => {
    const seed = movedSeed(vmx().set({ "guestinfo.userdata": "---", "guestinfo.userdata.encoding": " " }), disks);
    assert.equal(seed.userData, "");
    const [keep, names] = readMime(seed.vendorData!).map(({ body }) => body.toString());
    assert.match(keep!, /^#!\/bin\/sh\n[^]*cloud-config.txt/);
    assert.match(names!, /ID_SERIAL}=="keelson-0123456789ab".*SYMLINK\+="disk\/by-id\/wwn-0x6000c29abc"/);
    assert.ok(seedImage(seed).includes("VENDOR-DATA") && !seedImage(first).includes("VENDOR-DATA"));
  });

  it("is refused without the instance id", () => {
    assert.throws(() => movedSeed(new Vmx(), disks), /would take it for a new machine/);
  });

  it("lets no text out of a udev rule", () => {
    assert.throws(() => keepDiskNames([{ ...disks[0]!, from: '/dev/a", RUN+="b' }]), /cannot be told/);
  });

  it("comes after preparations that sh can read, which give an adopted guest no new datasource", () => {
    const [made, adopted] = [false, true].map((each) => Object.values(preparationsForKvm(each)).join("\n"));
    for (const input of [made, adopted]) assert.equal(spawnSync("sh", ["-n"], { input }).status, 0);
    assert.deepEqual([made!.includes("NoCloud"), adopted!.includes("NoCloud")], [true, false]);
  });
});
