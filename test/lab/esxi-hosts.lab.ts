// lab: about 25 s
import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { setTimeout } from "node:timers/promises";
import { guestinfo } from "../../core/esxi/guestinfo";
import { locked } from "../../provider/esxi/lock";
import type { SimulatedEsxi } from "../support/esxi";
import { bootWithGuestinfo } from "../support/esxi/cloud-init";
import { hasFloppy, usbDevicesOf } from "../support/esxi/devices";
import type { DrivenStack } from "../support/esxi/driven";
import { tinyImage } from "../support/esxi/images";
import { bench, program } from "../support/esxi/programs";
import { describeDisk } from "../support/esxi/vmkfstools";
import { EsxiWorld } from "./owner/esxi";
import { checkout, debian, eventually, scratch } from "./support";

describe("ESXi hosts and bases as people have them, against the simulator", () => {
  let esxi: SimulatedEsxi, stack: DrivenStack, another: (name?: string) => DrivenStack;
  const web = () => esxi.vm("dev-web");
  const unwaited = { wait: false };
  const impatient = { bootTimeoutSeconds: 5 };

  before(() => debian(["busybox", "qemu-utils"]));
  beforeEach(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    ({ esxi, stack, another } = await bench());
    esxi.addVm("base");
  });
  afterEach(() => esxi.stop());

  describe("a clone", () => {
    it("has a serial port for a guest that needs one, and starts again with no question", async () => {
      const before = esxi.snapshot();
      esxi.host.quirks.guestsNeedSerialPort = true;
      await stack.up(program({ machine: impatient }));
      // Its owner connects the port, to read the console.
      web().loaded = web().loaded.replace('serial0.startConnected = "FALSE"', 'serial0.startConnected = "TRUE"');
      writeFileSync(esxi.host.jail.path(web().path), web().loaded);
      for (const cpus of [3, 4]) await stack.up(program({ machine: { ...impatient, cpus } }));
      assert.equal(esxi.host.read(web().path.replace(".vmx", "-console.log")), "console\n");
      await stack.destroy();
      assert.deepEqual(esxi.snapshot(), before);
    });

    it("has no floppy drive, and neither the USB devices nor the SAS address of its base", async () => {
      const vmx = {
        "usb.autoConnect.device0": "path:0/1/2 autoclean:1",
        "usb_xhci.autoconnect.device0": "vid:0x1a86 pid:0x7523",
        "scsi0.sasWWID": "50 05 05 6a aa aa aa a0",
      };
      esxi.addVm("home", { vmx });
      await stack.up(program({ base: "home", machine: unwaited }));
      const sharesAddress = esxi.vmx("dev-web")["scsi0.saswwid"] === vmx["scsi0.sasWWID"];
      assert.deepEqual([hasFloppy(web()), usbDevicesOf(web()), sharesAddress], [false, [], false]);
    });

    it("boots from its disk, though its base was set to boot an installer", async () => {
      esxi.addVm("pxe", { vmx: { "bios.bootOrder": "ethernet0,cdrom", "bios.forceSetupOnce": "TRUE" } });
      await stack.up(program({ base: "pxe", machine: impatient }));
      assert.equal(esxi.guests.of(web())!.boots, 1);
    });

    for (const format of ["qcow2", "vmdk"] as const) {
      it(`of a ${format} image starts on a host that wants no IDE disk on SCSI`, async () => {
        esxi.host.quirks.refusesIdeDisksOnScsi = true;
        await stack.up(program({ image: tinyImage(format), machine: unwaited }));
        assert.deepEqual([web().power, hasFloppy(web())], ["Powered on", false]);
      });
    }

    it("reports no DNS server as the address of a NIC that has none", async () => {
      esxi.host.quirks.deadPortGroup = "Management Network";
      const nics = [
        { network: "lan", address: "10.0.0.1/8", attachment: { portGroup: "VM Network" } },
        { network: "dead", attachment: { portGroup: "Management Network" } },
      ];
      await stack.up(program({ machine: { nics } }));
      assert.deepEqual(stack.of("web").addresses, ["10.0.0.1"]);
    });

    it("keeps the address that it was given later when udev adds its NIC again", async () => {
      await stack.up(program());
      await stack.up(program({ nic: { address: "10.0.0.9/8" } }));
      esxi.guests.addNicsAgain(web());
      assert.deepEqual(Object.values<any>(web().netplan.ethernets)[0].addresses, ["10.0.0.9/8"]);
    });

    it("is changed and rebuilt on a host that saves the blanked user data in the VMX", async () => {
      esxi.host.quirks.savesGuestinfo = true;
      await stack.up(program());
      await stack.up(program({ machine: { cpus: 4 } }));
      assert.deepEqual([esxi.vmx("dev-web")["guestinfo.userdata"], esxi.guests.of(web())!.boots], ["---", 2]);
      await stack.up(program({ machine: { generation: 2 } }));
      assert.equal(esxi.guests.of(web())!.boots, 1);
    });
  });

  describe("disks whose names end in .VMDK", () => {
    it("are cloned, and counted", async () => {
      esxi.addVm("upper", { extension: "VMDK", snapshot: true });
      await stack.up(program({ base: "upper", machine: unwaited }));
      assert.equal(esxi.disk(esxi.host.disksOf(web())[0]!).text, "disk of upper");
      esxi.addVm("two", { vmx: { "scsi0:1.present": "TRUE", "scsi0:1.fileName": "two_1.VMDK" } });
      await assert.rejects(another("prod").up(program({ base: "two" })), /"two" has 2 disks/);
    });

    it("keep the disk that they are a linked clone of from being erased", async () => {
      await stack.up(program({ machine: { power: "off" } }));
      const [root] = esxi.host.disksOf(web());
      const delta = "/vmfs/volumes/datastore1/base/LINKED";
      writeFileSync(esxi.host.jail.path(`${delta}-sesparse.vmdk`), Buffer.alloc(512));
      describeDisk(esxi.host, `${delta}.VMDK`, root);
      await stack.destroy().catch((error) => stack.log.push(error.message));
      assert.match(stack.log.join("\n"), /LINKED\.VMDK/);
      assert.ok(esxi.host.exists(root!));
    });

    it("stay whole, with a warning, when their adopted VM is removed", async () => {
      const [disk] = esxi.host.disksOf(esxi.addVm("old", { extension: "VMDK" }));
      const machine = { adopt: "old", cpus: 4, memoryMiB: 1024, diskMiB: 8192, autostart: false, power: "off" };
      await stack.up(program({ machine: { ...unwaited, ...machine } }));
      await stack.destroy();
      assert.match(stack.log.join("\n"), /warning: .*old\.VMDK/);
      assert.deepEqual([esxi.host.exists(disk!), esxi.host.exists(disk!.replace(".VMDK", "-flat.vmdk"))], [true, true]);
    });
  });

  describe("the start order", () => {
    for (const closesStartOrderGaps of [false, true]) {
      it(`takes a VM after another has left it, on a host that ${closesStartOrderGaps ? "closes" : "keeps"} gaps`, async () => {
        esxi.host.quirks.closesStartOrderGaps = closesStartOrderGaps;
        const [first, second, anyTime] = ["first", "second", "any time"].map((name) => esxi.addVm(name));
        first!.autostart = { action: "powerOn", order: 1 };
        second!.autostart = { action: "powerOn", order: 2 };
        anyTime!.autostart = { action: "powerOn", order: -1 };
        esxi.byHand("vim-cmd", "vmsvc/unregister", first!.id);
        await stack.up(program({ machine: unwaited }));
        assert.deepEqual(web().autostart, { action: "powerOn", order: 2 });
      });
    }
  });

  describe("a datastore that cannot be read", () => {
    beforeEach(() => esxi.host.addDatastore("second"));

    for (const unreadableVolumes of [undefined, "listed", "fatal"] as const) {
      it(`stops no stack that lies elsewhere, where -i leaves it ${unreadableVolumes ?? "out"}`, async () => {
        esxi.addVm("theirs", { datastore: "second" });
        esxi.host.breakDatastore("second");
        esxi.host.quirks.unreadableVolumes = unreadableVolumes;
        const wanted = program({ disks: { data: { retain: false } }, machine: unwaited });
        await stack.up(wanted);
        await stack.refresh();
        assert.deepEqual(await stack.up(wanted), []);
        const [root] = esxi.host.disksOf(web());
        await stack.destroy();
        assert.equal(esxi.host.exists(root!), false);
        await assert.rejects(stack.up(program({ datastore: "second" })), /no datastore named "second".*"datastore1"$/);
      });
    }

    it("is never taken for proof that a VM which was moved there is gone", async () => {
      const wanted = program({ machine: { power: "off" } });
      await stack.up(wanted);
      const { id, path } = web();
      const moved = path.replace(esxi.host.datastores[2]!.uuid, esxi.host.datastores[3]!.uuid);
      esxi.byHand("vim-cmd", "vmsvc/unregister", id);
      renameSync(esxi.host.jail.path(posix.dirname(path)), esxi.host.jail.path(posix.dirname(moved)));
      esxi.byHand("vim-cmd", "solo/registervm", moved);
      esxi.host.breakDatastore("second");
      const state = structuredClone(stack.state);
      const message = /dev-web is registered as \[second\] .*cannot be read/;
      await assert.rejects(stack.refresh(), message);
      assert.deepEqual(stack.state, state);
      await assert.rejects(stack.destroy(), message);
    });
  });

  describe("the lock", () => {
    it("needs no login of its own", async () => {
      await stack.up(program({ network: {}, disks: { data: { retain: false } } }));
      assert.equal(esxi.sshd.logins, 1);
    });

    it("is taken while another command has the only session", async () => {
      esxi.sshd.maxSessions = 1;
      let endCopy!: (value?: unknown) => void;
      esxi.sshd.delay = (command) => (command === "echo copy" ? new Promise((end) => (endCopy = end)) : undefined);
      await stack.run(async ({ host }) => {
        const copy = host.output(["echo", "copy"]);
        await eventually("the copy", () => Boolean(endCopy));
        assert.equal(await host.output(["echo", "held"], { staysOpen: true }), "held\n");
        endCopy();
        assert.deepEqual([await copy, esxi.sshd.logins], ["copy\n", 2]);
      });
    });

    it("leaves room for changes on a host that allows one session on a connection", async () => {
      const before = esxi.snapshot();
      esxi.sshd.maxSessions = 1;
      await stack.up(program({ network: {}, disks: { data: { retain: false } } }));
      assert.deepEqual([web().power, esxi.sshd.logins], ["Powered on", 2]);
      await stack.destroy();
      assert.deepEqual(esxi.snapshot(), before);
    });

    it("lets a command there wait for as long as a copy takes", async () => {
      esxi.sshd.maxSessions = 1;
      let endCopy!: (value?: unknown) => void;
      const copied = new Promise((resolve) => (endCopy = resolve));
      esxi.sshd.delay = (command) => (command === "echo copy" ? copied : undefined);
      const { now } = Date;
      await stack.run(async ({ host }) => {
        const outputs = Promise.all([host.output(["echo", "copy"]), host.output(["echo", "next"])]);
        await eventually("a refusal", () => esxi.sshd.refusedSessions > 0);
        Date.now = () => now() + 3_600_000;
        await Promise.race([outputs, setTimeout(300)]).finally(() => (Date.now = now));
        endCopy();
        assert.deepEqual(await outputs, ["copy\n", "next\n"]);
      });
    });

    it("does not try a wrong password a second time on its own connection", async () => {
      stack.ssh = { ...stack.ssh, password: "wrong" };
      await stack.run((context) =>
        Promise.all(
          [locked(context, async () => {}), context.host.run(["echo"])].map((each) => assert.rejects(each, /refused/)),
        ),
      );
      assert.equal(esxi.sshd.failedLogins, 1);
    });

    it("is held by a shell that has no read -t", async () => {
      esxi.host.jail.removeReadTimeout();
      const isHeld = () => esxi.host.exists("/tmp/keelson.lock");
      const held = await stack.run((context) => locked(context, () => setTimeout(500).then(isHeld)));
      assert.deepEqual([held, isHeld()], [true, false]);
    });
  });
});

describe("what 0.1.0 left on an ESXi host", () => {
  const world = new EsxiWorld();
  before(() => debian(["busybox"]));
  after(() => world.esxi.stop());

  it("shows no change, and keeps its VMX, for all that new VMs have other keys", async () => {
    const { file, state, host } = JSON.parse(
      readFileSync(join(checkout, "test/fixtures/hosts/esxi.0.1.0.json"), "utf8"),
    );
    const stack = await world.begin();
    await world.restore(host);
    for (const [name, { type, values }] of Object.entries<any>(state)) {
      stack.state.set(name, { type, properties: { values, secret: new Set(), unknown: new Set() } });
    }
    const before = world.esxi.snapshot();
    assert.ok(hasFloppy(world.esxi.vm("dev-web")));
    await stack.refresh();
    assert.deepEqual(await stack.up(world.program(file)), []);
    assert.deepEqual(world.esxi.snapshot(), before);
  });
});

describe("real cloud-init, on guestinfo that it has blanked", () => {
  const config = "#cloud-config\nbootcmd: [date]\nmanage_etc_hosts: localhost\npreserve_hostname: true\n";
  const part = (type: string, body: string) => `--edge\nContent-Type: text/${type}\n\n${body}\n`;
  const hook = part("cloud-boothook", "#!/bin/sh\necho ran >>/run/hooks");
  const multipart = `Content-Type: multipart/mixed; boundary="edge"\nMIME-Version: 1.0\n\n${hook}${part("cloud-config", config)}--edge--\n`;

  for (const [name, userData, hooks] of [
    ["a cloud-config", config, []],
    ["MIME parts with a boothook", multipart, ["ran"]],
  ] as const) {
    it(`has the settings of ${name} at every boot, and leaves no user data to read`, async () => {
      const vmx = guestinfo({ metaData: { "instance-id": "web-1" }, networkConfig: {}, userData });
      const boots = await bootWithGuestinfo(vmx, ["power on", "reboot", "reboot", "power on"]);
      for (const { config: seen, userdata } of boots) {
        assert.deepEqual(
          [seen.bootcmd, seen.manage_etc_hosts, seen.preserve_hostname, seen.hooks, userdata],
          [["date"], "localhost", true, hooks, "---"],
        );
      }
    });
  }
});
