// lab: about 150 s
import assert from "node:assert/strict";
import { LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { refused } from "../lab/support/k0s-lab";
import { blankImage, holdings, stepsOf } from "../lab/support/kvm";

const disk = (file: string, format: string, target: string) =>
  `<disk type="file"><driver type="${format}"/><source file="${file}"/><target dev="${target}" bus="sata"/></disk>`;

const BY_HAND = `<domain type="qemu"><name>nas</name><memory unit="MiB">64</memory><vcpu>1</vcpu>
<os><type arch="x86_64" machine="pc">hvm</type></os>
<devices>${disk("/srv/vms/nas.img", "raw", "sda")}${disk("/srv/vms/files.qcow2", "qcow2", "sdb")}
<interface type="bridge"><mac address="52:54:00:12:34:56"/><source bridge="br0"/><model type="e1000"/></interface>
<watchdog model="i6300esb"/></devices></domain>`;

describe("an adopted VM that moves between libvirt servers", () => {
  let network: LabNetwork, left: Server, right: Server;
  const asItIs = { cpus: 1, memory: "64MiB", disk: "16MiB", power: "off", autostart: false, wait: false };
  const place = () => ({
    "keelson:hosts": { left: { kind: "kvm", uri: left.uri }, right: { kind: "kvm", uri: right.uri } },
    "keelson:networks": { lan: { mode: "existing", bridge: "br0" } },
  });
  const moveAll = (project: LabProject) =>
    project.edit((config) => {
      for (const machine of Object.values<object>(config["keelson:machines"]))
        Object.assign(machine, { host: "right", movedFrom: "left" });
    });
  const holds = (server: Server, path: string, byte: number) =>
    server.run(["qemu-io", "-f", "qcow2", "-c", `read -q -P ${byte} 1M 64k`, path]);
  /** Each has a files.qcow2 in a folder of its own, which holds its number. */
  const TWINS = { one: 1, two: 2 };
  async function twins(entry: (name: string) => object) {
    const machines = Object.entries(TWINS).map(async ([name, byte]) => {
      await left.run(`mkdir /srv/${name}; cd /srv/${name}; qemu-img create nas.img 16M
        qemu-img create -f qcow2 files.qcow2 16M; qemu-io -c 'write -P ${byte} 1M 64k' files.qcow2`);
      const dataDisks = { files: { size: "16MiB", adopt: `/srv/${name}/files.qcow2`, retain: false } };
      return [name, { host: "left", ...asItIs, dataDisks, ...entry(name) }];
    });
    return Object.fromEntries(await Promise.all(machines));
  }

  beforeEach(async () => {
    network = await LabNetwork.create();
    [left, right] = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true }),
    ]);
  });
  afterEach(() => network.stop());

  it("keeps its own hardware and the bytes of both disks, and its protected originals stay", async () => {
    await left.run(`mkdir /srv/vms; cd /srv/vms; qemu-img create nas.img 16M; qemu-img create -f qcow2 files.qcow2 16M
      qemu-io -f raw -c 'write -P 7 1M 64k' nas.img; qemu-io -c 'write -P 8 1M 64k' files.qcow2`);
    await left.run("cat | virsh define /dev/stdin", { input: BY_HAND });
    const project = await LabProject.create({ on: network.laptop });
    const dataDisks = { files: { size: "16MiB", adopt: "/srv/vms/files.qcow2" } };
    project.configure({
      ...place(),
      "keelson:machines": { nas: { host: "left", adopt: "nas", protect: true, ...asItIs, dataDisks } },
    });
    succeeded(await project.up());

    moveAll(project);
    const { output } = succeeded(await project.up("--skip-preview=false"));
    assert.match(output, /kept \/srv\/vms\/nas.img .*left behind by a move/);
    const xml = await right.virsh("dumpxml", "nas");
    assert.match(xml, /pc-i440fx[^]*'sda' bus='sata'[^]*'sdb' bus='sata'[^]*52:54:00:12:34:56[^]*e1000[^]*i6300esb/);
    const paths = (await right.virsh("domblklist", "nas")).match(/\/\S+/g)!;
    assert.equal(paths.length, 2);
    for (const [index, path] of paths.entries()) {
      assert.equal(await holds(right, path, 7 + index), "");
    }
    assert.deepEqual([(await holdings(left)).domains, await left.run("ls /srv/vms")], [[], "files.qcow2\nnas.img"]);
    assert.deepEqual(stepsOf(succeeded(await project.up("--refresh"))), []);
    await right.virsh("start", "nas");
  });

  it("gives the disks of two such VMs places of their own, though their files have one name", async () => {
    const machines = await twins((name) => ({ adopt: name }));
    for (const [name, byte] of Object.entries(TWINS)) {
      const xml = BY_HAND.replace(">nas<", `>${name}<`).replaceAll("/vms/", `/${name}/`).replace(":56", `:0${byte}`);
      await left.run("cat | virsh define /dev/stdin", { input: xml });
    }
    const project = await LabProject.create({ on: network.laptop });
    project.configure({ ...place(), "keelson:machines": machines });
    succeeded(await project.up());
    moveAll(project);
    succeeded(await project.up());
    for (const [name, byte] of Object.entries(TWINS)) {
      const [, data] = (await right.virsh("domblklist", name)).match(/\/\S+/g)!;
      assert.equal(await holds(right, data!, byte), "");
    }
  });

  it("refuses to bring two adopted data disks of one name to one pool, and loses neither", async () => {
    const project = await LabProject.create({ on: network.laptop });
    project.configure({
      ...place(),
      "keelson:access": { user: "ops", sshKeys: [network.publicKey] },
      "keelson:images": { blank: { file: await blankImage() } },
      "keelson:machines": await twins(() => ({ disk: "1GiB" })),
    });
    const setPools = (poolOf: (name: string) => string | undefined) =>
      project.edit((config) => {
        config["keelson:hosts"].left.pools = { one: { path: "/srv/one" }, two: { path: "/srv/two" } };
        for (const name of Object.keys(TWINS)) config["keelson:machines"][name].dataDisks.files.pool = poolOf(name);
      });
    setPools((name) => name);
    succeeded(await project.up());
    setPools(() => undefined);
    moveAll(project);
    for (const run of [project.preview, project.up, project.up])
      refused(await run(), /two disks would move to|files.qcow2 exists already/);
    for (const [name, byte] of Object.entries(TWINS)) {
      const server = (await holdings(left)).domains.includes(`lab-${name}`) ? left : right;
      const [data] = (await server.virsh("domblklist", `lab-${name}`)).match(/\/\S+files.qcow2/)!;
      assert.equal(await holds(server, data, byte), "");
    }
  });
});
