// lab: about 110 s
import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, debian, guestImage, imageCache, LabNetwork, local, scratch } from "./support";

describe("a built image", () => {
  let network: LabNetwork;
  let image: string;
  before(async () => {
    [network, image] = await Promise.all([LabNetwork.create(), guestImage()]);
    await debian(["qemu-system-x86", "ovmf"]);
  });
  after(() => network.stop());

  it("comes from the cache the second time", async () => {
    const env = { KEELSON_CACHE_DIR: imageCache };
    assert.equal(await local.run([join(checkout, "bin", "keelson"), "image", "build"], { env }), image);
  });

  it("holds nothing of the machine that built it, and no identity", async () => {
    const cwd = scratch();
    await local.run(["qemu-img", "convert", "-O", "raw", image, "disk"], { cwd });
    const read = (request: string) => local.run(["debugfs", "-R", request, `disk?offset=${34 * 2 ** 20}`], { cwd });
    assert.equal(await read("cat /etc/hostname"), "debian");
    assert.match(await read("stat /etc/machine-id"), /Size: 0\n/);
    assert.match(await read("stat /etc/resolv.conf"), /stub-resolv/);
    assert.match(await read("ls /etc/ssh"), /^(?!.*ssh_host).*sshd_config/s);
    assert.match(await read("ls /etc/apt/apt.conf.d"), /^(?!.*(builder|mmdebstrap)).*autoremove/s);
  });

  // The tests of KVM machines boot it with BIOS.
  it("boots with UEFI and Secure Boot, grows its disk, and has what a Kubernetes node needs", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "meta-data"), "instance-id: one\nlocal-hostname: one\n");
    writeFileSync(join(cwd, "user-data"), `#cloud-config\nssh_authorized_keys: ["${network.publicKey}"]\n`);
    copyFileSync("/usr/share/OVMF/OVMF_VARS_4M.ms.fd", join(cwd, "vars"));
    await local.run("mformat -C -i seed -f 1440 -v CIDATA ::; mcopy -i seed meta-data user-data ::", { cwd });
    await local.run(["qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", image, "root", "8G"], { cwd });
    const guest = network.laptop.start(
      `exec qemu-system-x86_64 -machine q35,smm=on -cpu max -m 512 -display none -vga none -serial stdio \\
        -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.ms.fd \\
        -drive if=pflash,format=raw,file=vars -drive if=virtio,file=root -drive if=virtio,format=raw,file=seed \\
        -nic user,model=virtio,hostfwd=tcp:127.0.0.1:2222-:22 -device virtio-rng`,
      { cwd },
    );
    await guest.waitFor(/Cloud-init .* finished .* DataSourceNoCloud/, 900);

    const checks = `set -e; mokutil --sb-state; hostname; df --output=size -BG /; systemctl --failed
      sudo modprobe -a overlay br_netfilter nf_conntrack ip_vs ip_set ipip vxlan dummy; sudo iptables -S`;
    const ssh = ["ssh", "-p", "2222", "-oStrictHostKeyChecking=accept-new", "debian@127.0.0.1"];
    assert.match(
      await network.laptop.run([...ssh, checks]),
      /SecureBoot enabled\none\n.*\n +8G\n.*0 loaded units.*-P INPUT ACCEPT/s,
    );
  });
});
