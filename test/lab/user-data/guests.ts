import { readFileSync } from "node:fs";
import { eventually, LabNetwork, LabProject, Server, succeeded } from "../support";

const QUICK_REBOOTS = readFileSync(require.resolve("../support/quick-reboots.sh"), "utf8");

/** A hypervisor on which each test boots machines of its own, and logs in with OpenSSH. */
export function guestLab() {
  const lab = { network: undefined as unknown as LabNetwork, rack: undefined as unknown as Server, boot };
  const projects: LabProject[] = [];
  before(async () => {
    lab.network = await LabNetwork.create();
    lab.rack = await Server.start(lab.network, { name: "rack", address: "192.0.2.2", kvm: true });
    await lab.rack.write("/usr/local/bin/quick-reboots", QUICK_REBOOTS, "0755");
    await lab.rack.run(["systemd-run", "/usr/local/bin/quick-reboots"]);
  });
  afterEach(async () => {
    for (const name of (await lab.rack.virsh("list", "--name")).split("\n").filter(Boolean)) {
      await lab.rack.virsh("destroy", name);
    }
  });
  after(() => lab.network.stop());

  async function boot(file: string, machines: Record<string, object>, user = "ops", networks?: object) {
    const { network, rack } = lab;
    const project = await LabProject.create({ on: network.laptop, stack: `lab${projects.length}` });
    projects.push(project);
    const base = { cpus: 1, memory: "512MiB", disk: "4GiB", bootTimeout: "20m", networks: ["lan"] };
    project.configure({
      "keelson:access": { user, sshKeys: [network.publicKey] },
      "keelson:hosts": { rack: { kind: "kvm", uri: rack.uri } },
      "keelson:images": { guest: { file } },
      "keelson:networks": networks ?? {
        lan: { mode: "existing", bridge: "br0", gateway: "192.0.2.1" },
        inside: { mode: "nat", subnet: `198.51.${100 + projects.length}.0/24` },
      },
      "keelson:machines": Object.fromEntries(
        Object.entries(machines).map(([name, own]) => [name, { ...base, ...own }]),
      ),
    });
    const update = await project.up();

    /** Trusts only the host key that the state holds. */
    async function attempt(machine: string, command: string) {
      const { resources } = (await project.exportState()).deployment;
      const { hostKey, address } = resources.find(
        ({ type, outputs }: any) => type === "keelson:kvm:Domain" && outputs.name === machine,
      ).outputs;
      const known = project.write(`known_hosts_${machine}`, `guest ${hostKey}\n`);
      const options = ["HostKeyAlias=guest", `UserKnownHostsFile=${known}`, "BatchMode=yes", "ConnectTimeout=60"];
      // A login that a reboot cuts off would otherwise wait for ever.
      options.push("ServerAliveInterval=40");
      return network.laptop.attempt(["ssh", ...options.map((option) => `-o${option}`), `${user}@${address}`, command]);
    }
    const run = async (machine: string, command: string) => succeeded(await attempt(machine, command)).stdout;

    /** Restarts a guest from inside, and waits until it answers at the same address. */
    async function reboot(machine: string) {
      const ask = "cat /proc/sys/kernel/random/boot_id";
      const before = await run(machine, ask);
      await attempt(machine, "sudo systemctl reboot");
      const isBack = async () => ![before, ""].includes((await attempt(machine, ask)).stdout);
      await eventually(`${machine} to answer after a reboot`, isBack, 900);
    }
    return { project, update, run, reboot };
  }
  return lab;
}

/** Prints how many boots the guest's journal has seen. */
export const COUNT_BOOTS = "sudo journalctl --list-boots --quiet | grep -c '^ *-*[0-9]'";
