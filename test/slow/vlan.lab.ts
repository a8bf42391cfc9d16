// lab: about 900 s
import assert from "node:assert/strict";
import { debian, guestImage, LabProject, succeeded } from "../lab/support";
import { blankImage, blankStack, stepsOf, theOneError } from "../lab/support/kvm";
import { guestLab } from "../lab/user-data/guests";

const HYPERVISOR = ["libvirt-daemon-system", "libvirt-clients", "qemu-system-x86", "qemu-utils", "ipxe-qemu"];
const VIRSH = "virsh -q -c qemu:///system";
const MAC = "52:54:00:00:00:30";

/** The inner guest never idles, and would leave no time for a login. */
const MAKE_BRIDGE = `sudo sh -ec 'usermod --append --groups libvirt ops
  printf "%s\\n" "security_driver = \\"none\\"" "namespaces = []" >>/etc/libvirt/qemu.conf
  systemctl restart libvirtd; systemctl set-property --runtime machine.slice CPUWeight=5
  ip link add br0 type bridge; ip link set trunk master br0 up; ip link set br0 up'`;

// Not every kernel's bridges filter VLANs, so the hypervisor is a guest, with Debian 13's own kernel.
describe("a tagged VLAN, on Debian 13 with libvirt 11", () => {
  const lab = guestLab();

  it("is refused until the bridge filters, and then tags a guest's frames as the file says", async () => {
    await debian(["tcpdump"]);
    const networks = [
      { name: "lan", address: "192.0.2.20/24" },
      { name: "wire", interface: "trunk" },
    ];
    const outer = await lab.boot(
      await guestImage({ release: "trixie", packages: HYPERVISOR }),
      { tower: { memory: "2GiB", disk: "6GiB", bootTimeout: "40m", networks } },
      "ops",
      { lan: { mode: "existing", bridge: "br0" }, wire: { mode: "isolated" } },
    );
    assert.doesNotMatch(succeeded(outer.update).warnings.join(), /rename/);
    const onTower = (command: string) => outer.run("tower", command);
    assert.match(await onTower("ls /sys/class/net"), /^enx\w{12}\nlo\ntrunk\n$/);
    await onTower(MAKE_BRIDGE);

    const project = await LabProject.create({ on: lab.network.laptop, stack: "home" });
    const machine = { memory: "128MiB", power: "off", networks: [{ name: "lan", mac: MAC }] };
    const config = blankStack(lab.rack, await blankImage(), { thing: machine });
    const hostKey = (await onTower("cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub")).trim();
    config["keelson:hosts"].rack = { kind: "kvm", uri: "qemu+ssh://ops@192.0.2.20/system", hostKey, emulate: true };
    config["keelson:networks"].lan.vlan = 30;
    project.configure(config);
    await onTower(`${VIRSH} capabilities`);
    assert.match(theOneError(await project.up()), /br0 does not filter VLANs[^]*vlan_filtering 1/);

    await onTower("sudo ip link set br0 type bridge vlan_filtering 1");
    assert.match(succeeded(await project.up()).warnings.join(), /no port of br0 carries VLAN 30/);
    await onTower("sudo bridge vlan add dev trunk vid 30-31");
    // The NIC's boot ROM then asks for a lease at each start, before the disk boots.
    await onTower(
      `${VIRSH} dumpxml home-thing | sed "s|<boot dev='hd'/>|<boot dev='network'/>&|" | ${VIRSH} define /dev/stdin`,
    );

    const wire = /Bridge: +(\S+)/.exec(await lab.rack.virsh("net-info", "lab0-wire"))![1]!;
    for (const vlan of [30, 31, undefined]) {
      const capture = lab.rack.host.start(["tcpdump", "-Z", "root", "-len", "-i", wire, "ether", "src", MAC]);
      await capture.waitFor(/listening on/);
      project.edit((config) => {
        config["keelson:networks"].lan.vlan = vlan;
        config["keelson:machines"].thing.power = "on";
      });
      assert.doesNotMatch(succeeded(await project.up()).warnings.join(), /no port/);
      const frame = vlan ? `802\\.1Q \\(0x8100\\), length \\d+: vlan ${vlan}, .*` : "ff:ff, ethertype IPv4 .*";
      await capture.waitFor(new RegExp(`${frame}BOOTP/DHCP, Request`), 600);
      capture.kill();
      assert.deepEqual(stepsOf(succeeded(await project.preview("--refresh"))), []);
    }
  });
});
