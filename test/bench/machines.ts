import { LabNetwork, Server } from "../lab/support";
import { installedProject, operate } from "./installed";
import { megabytesIn, watchProcesses } from "./memory";

const COUNT = 100;

/** One container answers at all the addresses. Each machine has its own provider and connection all the same. */
export async function machines() {
  const network = await LabNetwork.create();
  try {
    const server = await Server.start(network, { name: "many", address: "192.0.2.2" });
    const addresses = Array.from({ length: COUNT }, (_, index) => `192.0.2.${100 + index}`);
    await server.host.ip(...addresses.map((address) => `address add ${address}/32 dev eth0`));
    await server.write("/etc/ssh/sshd_config.d/many.conf", `MaxStartups ${COUNT}\n`);
    await server.run("systemctl restart ssh");
    const project = await installedProject({ on: network.laptop });
    const entry = (host: string, index: number) => [`m${index}`, { ssh: `ops@${host}`, hostKey: server.hostKey }];
    project.configure({ "keelson:machines": Object.fromEntries(addresses.map(entry)) });

    let peak = 0;
    const work = operate(project, "up").then(() => operate(project, "up", "--refresh", "--expect-no-changes"));
    await watchProcesses(network.laptop, work, (pids) => {
      // Pss counts a page that processes share once in all.
      const total = pids.reduce((sum, pid) => sum + megabytesIn(pid, "smaps_rollup", "Pss"), 0);
      peak = Math.max(peak, Math.round(total));
    });
    return [{ work: `all of the deployer's memory, ${COUNT} ssh machines`, value: peak, unit: " MB", limit: 600 }];
  } finally {
    await network.stop();
  }
}
