// lab: about 120 s
import { kvmSnapshotCases } from "../lab/snapshots/kvm-cases";
import { LabNetwork, plainRoot, scratch, Server } from "../lab/support";
import { blankImage } from "../lab/support/kvm";

const HYPERVISOR = ["libvirt-daemon-system", "libvirt-clients", "qemu-system-x86", "qemu-utils", "ovmf"];
const EXTRAS = ["swtpm", "swtpm-tools", "virtiofsd", "dnsmasq-base", "nftables", "netcat-openbsd"];
const PREPARE = `printf '%s\\n' 'security_driver = "none"' 'namespaces = []' 'cgroup_controllers = []' >>/etc/libvirt/qemu.conf
systemctl restart libvirtd`;

for (const version of [9, 11]) {
  describe(`snapshots against libvirt ${version}`, () => {
    let network: LabNetwork, rack: Server, image: string;
    before(async () => {
      process.env.KEELSON_CACHE_DIR = scratch("cache");
      network = await LabNetwork.create();
      const root = version === 11 ? await plainRoot("trixie", [...HYPERVISOR, ...EXTRAS]) : undefined;
      rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true, root });
      if (root) await rack.run(["sh", "-ec", PREPARE]);
      image = await blankImage();
    });
    after(() => network.stop());

    kvmSnapshotCases(() => ({ rack, image }), version === 9);
  });
}
