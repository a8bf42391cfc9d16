// lab: about 60 s
import assert from "node:assert/strict";
import { LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { holdings, stepsOf } from "../lab/support/kvm";

const disk = (file: string, format: string, target: string) =>
  `<disk type="file"><driver type="${format}"/><source file="${file}"/><target dev="${target}" bus="sata"/></disk>`;

const BY_HAND = `<domain type="qemu"><name>nas</name><memory unit="MiB">64</memory><vcpu>1</vcpu>
<os><type arch="x86_64" machine="pc">hvm</type></os>
<devices>${disk("/srv/vms/nas.img", "raw", "sda")}${disk("/srv/vms/files.qcow2", "qcow2", "sdb")}
<interface type="bridge"><mac address="52:54:00:12:34:56"/><source bridge="br0"/><model type="e1000"/></interface>
<watchdog model="i6300esb"/></devices></domain>`;

describe("an adopted VM that moves between libvirt servers", () => {
  let network: LabNetwork;
  before(async () => void (network = await LabNetwork.create()));
  after(() => network.stop());

  it("keeps its own hardware and the bytes of both disks, and its protected originals stay", async () => {
    const [left, right] = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true }),
    ]);
    await left.run(`mkdir /srv/vms; cd /srv/vms; qemu-img create nas.img 16M; qemu-img create -f qcow2 files.qcow2 16M
      qemu-io -f raw -c 'write -P 7 1M 64k' nas.img; qemu-io -c 'write -P 8 1M 64k' files.qcow2`);
    await left.run("cat | virsh define /dev/stdin", { input: BY_HAND });
    const project = await LabProject.create({ on: network.laptop });
    const asItIs = { cpus: 1, memory: "64MiB", disk: "16MiB", power: "off", autostart: false, wait: false };
    const dataDisks = { files: { size: "16MiB", adopt: "/srv/vms/files.qcow2" } };
    project.configure({
      "keelson:hosts": { left: { kind: "kvm", uri: left.uri }, right: { kind: "kvm", uri: right.uri } },
      "keelson:networks": { lan: { mode: "existing", bridge: "br0" } },
      "keelson:machines": { nas: { host: "left", adopt: "nas", protect: true, ...asItIs, dataDisks } },
    });
    succeeded(await project.up());

    project.edit((config) => Object.assign(config["keelson:machines"].nas, { host: "right", movedFrom: "left" }));
    const { output } = succeeded(await project.up("--skip-preview=false"));
    assert.match(output, /kept \/srv\/vms\/nas.img .*left behind by a move/);
    const xml = await right.virsh("dumpxml", "nas");
    assert.match(xml, /pc-i440fx[^]*'sda' bus='sata'[^]*'sdb' bus='sata'[^]*52:54:00:12:34:56[^]*e1000[^]*i6300esb/);
    const paths = (await right.virsh("domblklist", "nas")).match(/\/\S+/g)!;
    assert.equal(paths.length, 2);
    for (const [index, path] of paths.entries()) {
      assert.equal(await right.run(["qemu-io", "-f", "qcow2", "-c", `read -q -P ${7 + index} 1M 64k`, path]), "");
    }
    assert.deepEqual([(await holdings(left)).domains, await left.run("ls /srv/vms")], [[], "files.qcow2\nnas.img"]);
    assert.deepEqual(stepsOf(succeeded(await project.up("--refresh"))), []);
    await right.virsh("start", "nas");
  });
});
