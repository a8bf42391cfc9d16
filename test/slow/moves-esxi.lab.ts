// lab: about 120 s
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { blankImage, stepsOf, theOneError } from "../lab/support/kvm";
import { SimulatedEsxi } from "../support/esxi";

describe("a machine that moves from the ESXi simulator to libvirt, through the real engine", () => {
  let network: LabNetwork, rack: Server, esxi: SimulatedEsxi, project: LabProject, mac: string;
  const edit = (fields: object) =>
    project.edit((config) => Object.assign(Object.values<object>(config["keelson:machines"])[0]!, fields));
  const moved = { host: "rack", movedFrom: "esx", image: "blank" };
  const assertNoChange = async () => assert.deepEqual(stepsOf(succeeded(await project.preview())), []);

  before(async () => {
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    esxi = new SimulatedEsxi();
    esxi.addVm("base", { diskBytes: 16 * 2 ** 20 });
    await (await network.host("esx", "192.0.2.5")).listen(esxi.server("192.0.2.5"), 22, "0.0.0.0");
    project = await LabProject.create({ on: network.laptop });
    const login = { hostKey: esxi.sshd.hostKey.public, password: { secret: "esx" } };
    const size = { cpus: 1, memory: "64MiB", disk: "32MiB", dataDisks: { data: { size: "16MiB", retain: false } } };
    project.configure({
      "keelson:hosts": {
        esx: { kind: "esxi", address: "192.0.2.5", datastore: "datastore1", ...login },
        rack: { kind: "kvm", uri: rack.uri },
      },
      "keelson:images": { base: { vm: "base" }, blank: { file: await blankImage() } },
      "keelson:networks": { lan: { mode: "existing", portGroup: "VM Network", bridge: "br0" } },
      "keelson:machines": { web: { host: "esx", image: "base", wait: false, ...size } },
    });
    await project.setSecret("esx", esxi.sshd.password);
    succeeded(await project.up());
    mac = esxi.vmx("lab-web")["ethernet0.address"]!;
    for (const disk of esxi.host.disksOf(esxi.vm("lab-web"))) {
      writeFileSync(esxi.host.jail.path(disk.replace(".vmdk", "-flat.vmdk")), Buffer.alloc(65536, 7), { flag: "r+" });
    }
  });
  after(() => network.stop().then(() => esxi.stop()));

  it("leaves the source unable to start when the copy fails, and keeps its password secret", async () => {
    const failing = '#!/bin/sh\ncase "$*" in *vol-upload*data-*) exit 1 ;; esac\nexec /usr/bin/virsh "$@"\n';
    await rack.write("/usr/local/bin/virsh", failing);
    await rack.run("chmod +x /usr/local/bin/virsh");
    edit(moved);
    assert.match(theOneError(await project.up()), /copy the data disk data of web/);
    await rack.run("rm /usr/local/bin/virsh");
    const vm = esxi.vm("lab-web");
    assert.throws(() => esxi.byHand("vim-cmd", "vmsvc/power.on", vm.id));
    assert.equal(vm.power, "Powered off");
    assert.ok(!JSON.stringify(await project.exportState()).includes(esxi.sshd.password));
  });

  it("backs out with host and movedFrom swapped, and says so", async () => {
    edit({ host: "esx", image: "base", movedFrom: undefined });
    assert.match(theOneError(await project.preview()), /To back out of an unfinished move, set movedFrom: rack/);
    edit({ movedFrom: "rack" });
    succeeded(await project.up());
    assert.equal(esxi.vm("lab-web").power, "Powered on");
    assert.doesNotMatch(await rack.run("ls /var/lib/libvirt/images/keelson || true"), /-web\./);
  });

  it("moves with its MAC and the bytes of both disks, even under a new name, and then previews no change", async () => {
    edit(moved);
    project.edit(
      (config) => (config["keelson:machines"] = { site: { ...config["keelson:machines"].web, renamedFrom: "web" } }),
    );
    const update = succeeded(await project.up("--skip-preview=false"));
    assert.match(update.output, /it moves from esx to rack: \d+ MiB to copy/);
    assert.match(await rack.virsh("domiflist", "lab-web"), new RegExp(mac));
    const disks = (await rack.virsh("domblklist", "lab-web")).match(/\/\S+\.qcow2/g)!;
    assert.equal(disks.length, 2);
    for (const path of disks) assert.equal(await rack.run(["qemu-io", "-rU", "-c", "read -q -P 7 0 64k", path]), "");
    assert.deepEqual([esxi.host.vms.length, Object.keys(esxi.files()).filter((path) => path.includes("web"))], [1, []]);
    await assertNoChange();
    edit({ movedFrom: undefined });
    await assertNoChange();
  });
});
