import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { utils } from "ssh2";
import { layout } from "../../../provider/images/build-scripts";
import { SimulatedEsxi } from "../../support/esxi";
import { stop } from "../../support/esxi/power";
import { nicsOf, settings, type Vm } from "../../support/esxi/state";
import { extentOf } from "../../support/esxi/vmkfstools";
import { debian } from "./installers";
import type { LabNetwork } from "./network";
import type { Running } from "./process";
import { scratch } from "./scratch";

/** QEMU has no channel to VMware's host, so the guest reads its guestinfo from files. It never writes any. */
const RPCTOOL = `#!/bin/sh
case $1 in info-set*) exit 0 ;; esac
cat "/usr/local/lib/\${1#info-get }" 2>/dev/null || { printf 'No value found' >&2; exit 1; }
`;

/** QEMU's WWNs have 64 bits, and ESXi's 128, so the name comes from the serial number. */
const WWN_RULE = `KERNEL=="sd*[a-z]", ENV{ID_SCSI_SERIAL}=="?*", SYMLINK+="disk/by-id/wwn-0x$env{ID_SCSI_SERIAL}"\n`;

/**
 * A simulated ESXi host whose one VM, made from a built image, really runs. QEMU gives it the VMX's flat disks on
 * PVSCSI, its MAC on the LAN and VMware's name in the firmware, so cloud-init uses its VMware datasource.
 */
export async function esxiWithQemu(network: LabNetwork, address: string) {
  await debian(["busybox", "qemu-system-x86", "e2fsprogs"]);
  const [esxi, host] = [new SimulatedEsxi(), await network.host("esx", address, { bridge: "br0" })];
  await host.ip("tuntap add tap0 mode tap", "link set tap0 master br0 up");
  await host.listen(esxi.server(address), 22);
  const key = utils.generateKeyPairSync("ecdsa", { bits: 256 });
  esxi.sshd.authorizedKeys.push(key.public);

  const folder = scratch("esxi-qemu");
  const [monitor, consoleLog] = [join(folder, "monitor"), join(folder, "console.log")];
  const flatOf = (disk: string) => esxi.host.jail.path(extentOf(esxi.host, disk));
  let qemu: Running | undefined;

  function addStandIns(vm: Vm) {
    const guestinfo = Object.entries(settings(vm.loaded)).filter(([name]) => name.startsWith("guestinfo."));
    const files = [
      ["/usr/local/bin/vmware-rpctool", RPCTOOL],
      ["/etc/udev/rules.d/61-wwn.rules", WWN_RULE],
      ...guestinfo.map(([name, value]) => [`/usr/local/lib/${name}`, value]),
    ];
    const commands = files.map(([path, text], index) => {
      writeFileSync(join(folder, String(index)), text!, { mode: path!.includes("/bin/") ? 0o755 : 0o644 });
      return `write ${index} ${path}\n`;
    });
    const root = `${flatOf(esxi.host.disksOf(vm)[0]!)}?offset=${layout.root * 2 ** 20}`;
    execFileSync("/usr/sbin/debugfs", ["-w", "-f", "-", root], {
      cwd: folder,
      input: commands.join(""),
      stdio: "pipe",
    });
  }

  esxi.host.on("started", (vm: Vm) => {
    if (vm.starts === 1) addStandIns(vm);
    const disks = esxi.host.disksOf(vm).flatMap((disk, index) => {
      const wwn = /^ddb.uuid = "(.*)"/m.exec(esxi.host.read(disk))![1]!.replace(/[ -]/g, "").toLowerCase();
      const device = `scsi-hd,drive=d${index},scsi-id=${index},bootindex=${index},serial=${wwn},device_id=d${index}`;
      return ["-drive", `if=none,id=d${index},format=raw,cache=unsafe,file=${flatOf(disk)}`, "-device", device];
    });
    const command = [
      ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg", "-m", settings(vm.loaded).memsize!],
      ["-smbios", "type=1,product=VMware Virtual Platform", "-device", "virtio-rng", "-device", "VGA"],
      ["-device", "pvscsi", ...disks],
      ["-nic", `tap,ifname=tap0,script=no,downscript=no,model=e1000,mac=${nicsOf(vm)[0]!.mac}`],
      ["-serial", `file:${consoleLog}`, "-monitor", `unix:${monitor},server,nowait`],
    ];
    qemu = host.start(command.flat());
    void qemu.done.then(({ code, output }) => {
      if (code > 0) console.error(output);
      if (vm.power === "Powered on") stop(esxi.host, vm);
    });
  });
  esxi.host.on("stopped", () => void qemu?.kill());
  // The VM is off when its guest has switched it off.
  esxi.host.quirks.ignoresShutdown = true;
  esxi.override = ([, command]) => {
    if (command === "vmsvc/power.shutdown" && !qemu?.ended) connect(monitor).resume().write("system_powerdown\n");
    return undefined;
  };
  return { esxi, privateKey: key.private };
}
