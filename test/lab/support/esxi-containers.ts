import { execFileSync } from "node:child_process";
import { utils } from "ssh2";
import { SimulatedEsxi } from "../../support/esxi";
import { guestNics } from "../../support/esxi/guestinfo";
import type { Installation } from "../../support/esxi/guests";
import type { Vm } from "../../support/esxi/state";
import { debian } from "./installers";
import type { K0sLab } from "./k0s-lab";

const CLOUD_INIT_DONE = "mkdir -p /run/cloud-init; cd /run/cloud-init; echo {} | tee status.json >result.json";

/**
 * A simulated ESXi host whose guests are the lab's containers, so that they run commands. A container starts and stops
 * with its VM, has the name, address and keys in the VM's guestinfo, and is blank for each new cloud-init instance.
 */
export async function esxiWithContainers(lab: K0sLab, address: string) {
  await debian(["busybox"]);
  const esxi = new SimulatedEsxi();
  await (await lab.network.host("esx", address)).listen(esxi.server(address), 22);
  const key = utils.generateKeyPairSync("ecdsa", { bits: 256 });
  esxi.sshd.authorizedKeys.push(key.public);

  const installed = new Map<string, Installation>();
  async function boot(guest: Installation, guestAddress: string) {
    const { hostname, userData } = guest;
    if (installed.get(hostname) === guest) {
      await lab.servers[hostname]!.powerOff();
      await lab.servers[hostname]!.powerOn();
    } else {
      const server = await lab.boot(hostname, guestAddress);
      await server.write("/etc/ssh/ssh_host_ed25519_key", userData.ssh_keys.ed25519_private, "0600");
      await server.run("rm /etc/ssh/ssh_host_ed25519_key.pub");
      await server.write("/home/ops/.ssh/authorized_keys", userData.users[0].ssh_authorized_keys.join("\n"));
      installed.set(hostname, guest);
    }
    await lab.servers[hostname]!.run(CLOUD_INIT_DONE);
  }

  esxi.host.on("started", (vm: Vm) => void boot(esxi.guests.of(vm)!, guestNics(vm)[0]!.addresses[0]!));
  // At once, so that no login reaches a guest whose VM is off.
  esxi.host.on("stopped", (vm: Vm) => {
    const { namespace } = lab.servers[esxi.guests.of(vm)!.hostname]!.host;
    execFileSync("sh", ["-c", 'kill -KILL $(ip netns pids "$0") 2>/dev/null || true', namespace]);
  });
  await lab.project.setSecret("esxKey", key.private);
  return { esxi, login: { hostKey: esxi.sshd.hostKey.public, privateKey: { secret: "esxKey" } } };
}
