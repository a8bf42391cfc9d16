import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LabNetwork, Server } from "../lab/support";

/** A hypervisor and a laptop, for as long as `work` takes. */
export async function withRack<Result>(work: (rack: Rack) => Promise<Result>) {
  const network = await LabNetwork.create();
  try {
    const options = { name: "rack", address: "192.0.2.2", kvm: true, packages: ["genisoimage"] };
    return await work(new Rack(network, await Server.start(network, options)));
  } finally {
    await network.stop();
  }
}

export class Rack {
  constructor(
    readonly network: LabNetwork,
    readonly server: Server,
  ) {}

  /** Puts by-hand.sh on the server, with a pool and a base image for it. */
  async prepareByHand(image: string) {
    await this.server.write("/usr/local/bin/by-hand", readFileSync(join(__dirname, "by-hand.sh")), "0755");
    await this.server.write("/srv/hand/base.qcow2", readFileSync(image));
    await this.server.run("chown ops /srv/hand; virsh pool-create-as hand dir --target /srv/hand");
  }

  /** Makes and starts machines with by-hand.sh, through one SSH login. */
  byHand(count: number, memoryMiB: number, diskGiB: number) {
    return this.network.laptop.run(["ssh", this.server.ssh, "by-hand", `${count} ${memoryMiB} ${diskGiB}`]);
  }

  async removeByHand() {
    await this.server.run(`for vm in $(virsh -q list --all --name); do
        case $vm in hand-*) virsh "destroy $vm; undefine $vm" ;; esac
      done; rm -rf /srv/hand/hand-*`);
  }
}
