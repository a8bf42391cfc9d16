// lab: about 55 s
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, debian, guestImage, imageCache, local, scratch } from "./support";

describe("a built image", () => {
  let image: string;
  before(async () => void ([image] = await Promise.all([guestImage(), debian(["qemu-system-x86", "ovmf"])])));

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

  // The test of `npm start` boots it with BIOS, to the end.
  it("boots with UEFI and Secure Boot", async () => {
    const cwd = scratch();
    // With these keys enrolled, the firmware starts only what Microsoft's chain has signed.
    copyFileSync("/usr/share/OVMF/OVMF_VARS_4M.ms.fd", join(cwd, "vars"));
    await local.run(["qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", image, "root"], { cwd });
    await local.run("touch meta-data user-data; mformat -C -i seed -f 1440 -v CIDATA ::; mcopy -i seed *-data ::", {
      cwd,
    });
    const guest = local.start(
      `exec qemu-system-x86_64 -machine q35,smm=on -m 512 -display none -vga none -nic none -serial stdio \\
        -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.ms.fd \\
        -drive if=pflash,format=raw,file=vars -drive if=virtio,file=root -drive if=virtio,format=raw,file=seed`,
      { cwd },
    );
    await guest.waitFor(/Cloud-init .* running/, 600);
    assert.match((await guest.kill()).output, /BdsDxe: starting.*GRUB.*Cloud-init/s);
  });
});
