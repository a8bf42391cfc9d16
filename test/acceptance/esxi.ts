// Runs against the real host that KEELSON_ESXI_HOST names, and only through `npm run test:esxi`. See docs/testing.md.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { parseSshDestination } from "../../core/connection";
import { script } from "../../core/quoting";
import { parseSizeMiB } from "../../core/sizes";
import { poll } from "../../provider/concurrency";
import { autostartOrder } from "../../provider/esxi/autostart";
import { vim } from "../../provider/esxi/commands";
import { mountedVolumes, volumesOfHostd } from "../../provider/esxi/datastores";
import { lookUp } from "../../provider/esxi/inventory";
import { locked } from "../../provider/esxi/lock";
import { parseGuestAddresses } from "../../provider/esxi/vim-output";
import { digestOfFile } from "../../provider/images/pin";
import { DrivenStack } from "../support/esxi/driven";
import { deployKey, program, type Shape } from "../support/esxi/programs";

const optional = (name: string) => process.env[`KEELSON_ESXI_${name}`] || undefined;
const needed = (name: string) => optional(name) ?? assert.fail(`Set KEELSON_ESXI_${name}: see docs/testing.md.`);

const INVENTORY = `set -e
vim-cmd vmsvc/getallvms
vim-cmd hostsvc/autostartmanager/get_autostartseq
esxcli network vswitch standard list | grep Name:
ls -a "/vmfs/volumes/$1/"`;

describe("a real ESXi host", () => {
  const deploymentId = randomBytes(6).toString("hex");
  const name = `keelson-${deploymentId.slice(0, 6)}`;
  let stack: DrivenStack, shape: Shape, found: string, diskMiB: number;
  let running: Promise<unknown> = Promise.resolve();
  const interrupted = new AbortController();

  const up = (machine: object = {}) =>
    (running = stack.up(
      program({ ...shape, machine: { cpus: 1, memoryMiB: 1024, diskMiB, bootTimeoutSeconds: 600, ...machine } }),
    ));
  const inventory = () => stack.run(({ host }) => host.output(script(INVENTORY, shape.datastore!)));
  const inGuest = (...argv: string[]) => {
    const { address: host, hostKey } = stack.of("web");
    return stack.run((context) =>
      context.connect({ host, hostKey, user: "ops", privateKey: deployKey.privateKey }, "web").output(argv),
    );
  };
  const registered = async () => (await stack.run((context) => lookUp(context, { name: `${name}-web` })))[0]!;
  const askAboutVm = async (command: string) => {
    const { id } = await registered();
    return stack.run((context) => vim(context, `vmsvc/${command}`, id));
  };
  /** Waits until a probe is true, or until a Ctrl-C. */
  const until = (what: string, probe: () => Promise<boolean>) =>
    poll({ what, timeoutSeconds: 600, signal: interrupted.signal }, probe);

  async function assertUserDataIsKeptAndHidden() {
    const config = await inGuest("sudo", "cat", "/var/lib/cloud/instance/cloud-config.txt");
    // No message may show either text, as each holds the guest's private host key.
    assert.ok(/^manage_etc_hosts:/m.test(config), "cloud-init has lost the user data's settings");
    const value = await inGuest("sudo", "vmware-rpctool", "info-get guestinfo.userdata");
    assert.ok(value.trim() === "---", "the guest can still read its user data");
  }

  before(async () => {
    const { user = "root", ...target } = parseSshDestination(needed("HOST"));
    const file = optional("IMAGE");
    diskMiB = parseSizeMiB(optional("DISK") ?? "20GiB");
    shape = {
      deploymentId,
      datastore: needed("DATASTORE"),
      ...(file
        ? { image: { source: { kind: "file", file }, digest: await digestOfFile(file) } }
        : { base: needed("BASE") }),
      lan: optional("PORT_GROUP"),
      nic: { address: optional("ADDRESS"), gateway: optional("GATEWAY") },
      network: { vswitch: { name }, portGroup: { name, vlan: 7, security: { forgedTransmits: true } } },
      disks: { data: { retain: false } },
    };
    stack = new DrivenStack(
      { ...target, user, password: optional("PASSWORD"), privateKeyFile: optional("KEY_FILE") },
      name,
    );
    found = await inventory();
    // The test that is cancelled fails, and the clean-up follows.
    process.once("SIGINT", () => (interrupted.abort(), stack.cancel()));
  });

  after(async () => {
    await running.catch(() => {});
    if (stack?.state.size) await stack.destroy();
  });

  it("lists the datastore alike through esxcli -i and through hostd", async () => {
    const lists = await stack.run((context) => Promise.all([mountedVolumes(context), volumesOfHostd(context)]));
    const [first, second] = lists.map((volumes) => volumes.find((each) => each.name === shape.datastore));
    assert.ok(first && second && second.freeBytes > 0);
    assert.equal(first.mountPoint, second.mountPoint);
  });

  it("keeps its lock while commands run, and then lets go", async () => {
    const isLocked = script('[ -e /tmp/keelson.lock/pid ] && kill -0 "$(cat /tmp/keelson.lock/pid)"');
    await stack.run(async (context) => {
      await locked(context, () => setTimeout(2000).then(() => context.host.output(isLocked)));
      assert.equal((await context.host.run(isLocked)).code, 1);
    });
  });

  it("clones a machine whose NICs and data disk are where the guest expects them", async () => {
    await up();
    assert.match(
      await inGuest("ip", "-oneline", "address"),
      new RegExp(`enx${stack.of("web").macs.back.replaceAll(":", "")} +inet 192.168.0.1/`),
    );
    assert.ok((await inGuest("ls", "/dev/disk/by-id")).includes(stack.of("data").device.split("/").at(-1)));
    await inGuest("mountpoint", "/srv/data");
    await inGuest("sudo", "touch", "/srv/data/kept");
  });

  it("gives it a serial port, and no floppy drive", async () => {
    const devices = await askAboutVm("device.getdevices");
    assert.match(devices, /\(vim\.vm\.device\.VirtualSerialPort\)/);
    assert.doesNotMatch(devices, /\(vim\.vm\.device\.VirtualFloppy\)/);
    assert.notEqual(await inGuest("sudo", "cat", "/sys/class/tty/ttyS0/type"), "0\n");
  });

  it("reports the last NIC's own address", async () => {
    const reported = async () =>
      parseGuestAddresses(await askAboutVm("get.guest")).get(stack.of("web").macs.back) ?? [];
    await until("VMware Tools to report the NIC", async () => (await reported()).includes("192.168.0.1"));
    assert.deepEqual(
      (await reported()).filter((address) => !address.includes(":")),
      ["192.168.0.1"],
    );
  });

  it("takes the machine out of the start order, and puts it back", async () => {
    const { id } = await registered();
    for (const autostart of [false, true]) {
      await up({ autostart });
      assert.equal((await stack.run(autostartOrder)).has(id), autostart);
    }
  });

  it("hides the user data from the guest's users, and keeps its settings through a reboot", async () => {
    await assertUserDataIsKeptAndHidden();
    const bootId = () => inGuest("cat", "/proc/sys/kernel/random/boot_id");
    const first = await bootId();
    await askAboutVm("power.reboot");
    await until("the guest to reboot", async () => (await bootId()) !== first);
    await until("cloud-init", () => inGuest("test", "-e", "/run/cloud-init/result.json").then(() => true));
    await assertUserDataIsKeptAndHidden();
  });

  it("keeps a changed address when udev adds the NICs again", async () => {
    shape = { ...shape, network: { ...shape.network, address: "192.168.0.2/24" } };
    await up();
    const hasNewAddress = async () => (await inGuest("ip", "-oneline", "address")).includes("inet 192.168.0.2/");
    await until("the new address", hasNewAddress);
    await inGuest("sudo", "udevadm", "trigger", "--settle", "--action=add", "--subsystem-match=net");
    // cloud-init's hook hands the event to a service, which is still at work when udev has settled.
    await inGuest("sleep", "20");
    assert.ok(await hasNewAddress());
  });

  it("finds no drift", async () => {
    await (running = stack.refresh());
    assert.deepEqual(await up(), []);
  });

  it("changes CPUs and grows the disk in place", async () => {
    diskMiB += 1024;
    await up({ cpus: 2 });
    assert.equal(await inGuest("nproc"), "2\n");
    await assertUserDataIsKeptAndHidden();
  });

  it("rebuilds the machine and keeps its data", async () => {
    const { hostKey } = stack.of("web");
    await up({ generation: 2 });
    assert.notEqual(stack.of("web").hostKey, hostKey);
    await inGuest("test", "-e", "/srv/data/kept");
  });

  it("leaves the host as it found it", async () => {
    await (running = stack.destroy());
    assert.equal(await inventory(), found);
  });
});
