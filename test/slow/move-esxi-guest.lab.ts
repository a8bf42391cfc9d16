// lab: about 400 s
import assert from "node:assert/strict";
import { extentOf } from "../support/esxi/vmkfstools";
import { guestImage, LabNetwork, LabProject, local, Server, succeeded } from "../lab/support";
import { esxiWithQemu } from "../lab/support/esxi-qemu";
import { blankImage } from "../lab/support/kvm";

/** What must be the same on both hosts. cloud-init would add a line to /var/first-boots in a second first boot. */
const IDENTITY = `sha256sum ~/known /srv/data/known; findmnt -no TARGET /srv/data; hostname
sudo cat /etc/machine-id /etc/ssh/ssh_host_*.pub /var/first-boots /var/lib/cloud/data/instance-id
ip -brief link | awk '{ print $1, $3 }'; ip -4 -brief address | awk '{ print $1, $3 }'; ip route show default
ls /dev/disk/by-id/wwn-0x6000c29* | grep -v 6000c29a1122`;

describe("a real guest that moves from ESXi to KVM", () => {
  let network: LabNetwork, esx: Awaited<ReturnType<typeof esxiWithQemu>>;
  before(async () => {
    network = await LabNetwork.create();
    esx = await esxiWithQemu(network, "192.0.2.5");
  });
  after(() => network.stop().then(() => esx.esxi.stop()));

  it("boots there with the bytes of both its disks, its network and its host key", async () => {
    const { esxi, privateKey } = esx;
    const [rack, image] = await Promise.all([
      Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true }),
      guestImage({ for: "esxi" }),
    ]);
    const base = esxi.addVm("base", { diskBytes: 2 * 2 ** 30 });
    const flat = esxi.host.jail.path(extentOf(esxi.host, esxi.host.disksOf(base)[0]!));
    await local.run(["qemu-img", "convert", "-n", "--target-is-zero", "-O", "raw", image, flat]);

    const project = await LabProject.create({ on: network.laptop });
    const login = { hostKey: esxi.sshd.hostKey.public, privateKey: { secret: "esxKey" } };
    project.configure({
      "keelson:access": { user: "ops", sshKeys: [network.publicKey] },
      "keelson:hosts": {
        esx: { kind: "esxi", address: "192.0.2.5", user: "root", datastore: "datastore1", ...login },
        rack: { kind: "kvm", uri: rack.uri },
      },
      "keelson:images": { base: { vm: "base" }, blank: { file: await blankImage() } },
      "keelson:networks": { lan: { mode: "existing", portGroup: "VM Network", bridge: "br0" } },
      "keelson:machines": {
        web: {
          host: "esx",
          image: "base",
          cpus: 1,
          memory: "512MiB",
          disk: "2GiB",
          bootTimeout: "20m",
          userData: "#cloud-config\nruncmd: [date >>/var/first-boots]\n",
          networks: [{ name: "lan", address: "192.0.2.11/24" }],
          dataDisks: { data: { size: "128MiB", mount: "/srv/data", retain: false } },
        },
      },
    });
    await project.setSecret("esxKey", privateKey);
    succeeded(await project.up());
    const inGuest = (command: string) =>
      network.laptop.run(["ssh", "-oStrictHostKeyChecking=accept-new", "ops@192.0.2.11", `set -e; ${command}`]);
    await inGuest("head -c 4M /dev/urandom >~/known; head -c 4M /dev/urandom | sudo tee /srv/data/known >/dev/null");
    const before = await inGuest(IDENTITY);
    const platform = "findmnt -no SOURCE /; cat /run/cloud-init/result.json";
    assert.match(await inGuest(platform), /^\/dev\/sd.1\n[^]*DataSourceVMware/);

    project.edit((config) =>
      Object.assign(config["keelson:machines"].web, { host: "rack", movedFrom: "esx", image: "blank" }),
    );
    succeeded(await project.up("--skip-preview=false"));
    assert.equal(await inGuest(IDENTITY), before);
    assert.match(await inGuest(platform), /^\/dev\/vda1\n[^]*DataSourceNoCloud[^]*"errors": \[\]/);
    await inGuest("ping -c 1 192.0.2.1");
    assert.deepEqual(esxi.host.vms, [base]);
    assert.deepEqual(succeeded(await project.preview()).changes, {});
  });
});
