// lab: about 12 s
import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { SimulatedEsxi } from "../support/esxi";
import { readGuestinfo } from "../support/esxi/cloud-init";
import type { DrivenStack } from "../support/esxi/driven";
import { guestNics } from "../support/esxi/guestinfo";
import { pinned, tinyImage } from "../support/esxi/images";
import { bench, program } from "../support/esxi/programs";
import { GiB } from "../support/esxi/state";
import { debian, local, scratch } from "./support";

describe("what an ESXi machine starts from", () => {
  let esxi: SimulatedEsxi, stack: DrivenStack, another: (name?: string) => DrivenStack;
  const machine = { wait: false };
  const root = () => esxi.disk(esxi.host.disksOf(esxi.vm("dev-web"))[0]!);

  before(() => debian(["busybox", "qemu-utils"]));
  beforeEach(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    ({ esxi, stack, another } = await bench());
  });
  afterEach(() => esxi.stop());

  async function withNoTools(work: () => Promise<unknown>) {
    const { PATH } = process.env;
    // The simulator's own copying still needs them.
    esxi.override = () => void (process.env.PATH = esxi.calls.at(-1)![0] === "vmkfstools" ? PATH : "/nowhere");
    await work().finally(() => {
      esxi.override = undefined;
      process.env.PATH = PATH;
    });
  }

  for (const format of ["qcow2", "vmdk", "ova"] as const) {
    it(`imports a ${format} image, and leaves nothing of it`, async () => {
      const before = esxi.snapshot();
      const image = tinyImage(format);
      const up = () => stack.up(program({ image, machine }));
      await (format === "qcow2" ? up() : withNoTools(up));
      assert.deepEqual(root(), { bytes: 20 * GiB, text: `disk in ${format}` });
      assert.equal(esxi.vmx("dev-web").firmware, format === "ova" ? "efi" : undefined);
      assert.deepEqual(readdirSync(join(process.env.KEELSON_CACHE_DIR!, "converting")), []);
      await stack.destroy();
      assert.deepEqual(esxi.snapshot(), before);
    });
  }

  it("says what to install when qcow2 needs qemu-img", async () => {
    const image = tinyImage("qcow2");
    await withNoTools(() => assert.rejects(stack.up(program({ image })), /needs qemu-img.*brew install qemu/));
  });

  it("refuses a file that is no image, and a qcow2 that refers to another file", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "page"), "<html>Not found</html>");
    await assert.rejects(stack.up(program({ image: pinned(join(cwd, "page")) })), /not a qcow2, VMDK or OVA/);
    await local.run("qemu-img create -f qcow2 -b page -F raw overlay", { cwd });
    await assert.rejects(stack.up(program({ image: pinned(join(cwd, "overlay")) })), /depends on another file/);
  });

  it("imports once for two stacks that run at once, and keeps the image for the last", async () => {
    const before = esxi.snapshot();
    const image = tinyImage("vmdk");
    const other = another("prod");
    const theirs = { image, deploymentId: "ba9876543210" };
    await Promise.all([stack.up(program({ image, machine })), other.up(program({ ...theirs, machine }))]);
    await stack.destroy();
    await other.up(program({ ...theirs, machine: { ...machine, generation: 2 } }));
    assert.equal(esxi.calls.filter(([, flag, source]) => flag === "-i" && source!.endsWith("upload.vmdk")).length, 1);
    await other.destroy();
    assert.deepEqual(esxi.snapshot(), before);
  });

  it("gives real cloud-init guestinfo that puts each of five addresses on its own NIC", async () => {
    esxi.addVm("base");
    const nics = [3, 0, 4, 2, 1].map((index) => {
      esxi.host.portGroups.set(`group ${index}`, { vswitch: "vSwitch0", vlan: index, security: {} });
      const address = `10.${index}.0.7/24`;
      return {
        network: `net${index}`,
        address,
        gateway: `10.${index}.0.1`,
        attachment: { portGroup: `group ${index}` },
      };
    });
    const content = "é 'a' \"b\" |22 $(x) `y`\n\tyes: no # \u2028\\";
    const userData = `#cloud-config\n${JSON.stringify({ write_files: [{ path: "/etc/note", content }] })}`;
    await stack.up(program({ disks: { data: {} }, machine: { ...machine, nics, userData } }));

    const read = await readGuestinfo(esxi.vmx("dev-web"));
    const seen = guestNics(esxi.vm("dev-web"));
    assert.deepEqual(
      seen.map(({ slot }) => slot),
      [0, 4, 1, 2, 3],
    );
    for (const { mac, network } of seen) {
      const address = `10.${network.at(-1)}.0.7/24`;
      const entry: any = Object.values(read.netplan.network.ethernets).find(
        (each: any) => each.match.macaddress === mac,
      );
      assert.deepEqual([entry.addresses, Boolean(entry.routes)], [[address], network === "group 3"]);
      const unit: any = Object.values(read.networkd).find((text: any) => text.includes(`MACAddress=${mac}`));
      assert.deepEqual(unit.match(/^Address=.*/gm), [`Address=${address}`]);
    }
    assert.equal(read.hostname, "web");
    assert.equal(read.userData.write_files.at(-1).content, content);
  });
});
