import { type Command, InvalidArgumentError } from "commander";
import { messageOf } from "../../core/errors";
import { machineVolumes } from "../../core/libvirt/volumes";
import { script } from "../../core/quoting";
import type { KvmPlacement } from "../../core/resources/kvm";
import { Virsh } from "../../provider/libvirt/virsh";
import { asRoot, lastLines } from "../../provider/ssh/shell";
import { printable } from "../../provider/printable";
import type { DeployedMachine } from "../deployed/machines";
import { DeployedStack } from "../deployed/stack";
import { STACK_OPTION } from "../engine/stack-location";
import type { Hosts } from "../hosts";

const CLOUD_INIT = `command -v cloud-init >/dev/null || { echo "cloud-init is not installed."; exit; }
tail -n "$1" /var/log/cloud-init-output.log; cloud-init status --long; true`;
const NO_RECORD = "Keelson did not make this machine, and has no record of its console.";

export function register(program: Command): void {
  program
    .command("logs")
    .description("show a machine's console and what cloud-init did")
    .argument("<machine>", "its name in the stack")
    .option(...STACK_OPTION)
    .option("-n, --lines <count>", "the last lines of each log", parseCount, 100)
    .action((name: string, { stack, lines }: { stack?: string; lines: number }) =>
      DeployedStack.use(stack, (deployed) => show(deployed, deployed.machine(name), lines)),
    );
}

/** The console comes from the host, so it is shown even when the guest cannot be reached. */
async function show(stack: DeployedStack, machine: DeployedMachine, lines: number): Promise<void> {
  const logs: Record<string, () => Promise<string>> = {
    console: async () =>
      lastLines((await CONSOLE_OF[machine.kind](machine, stack.hosts)).trimEnd(), lines) || "It is silent.",
    "cloud-init": () => stack.shell(machine).output(asRoot(script(CLOUD_INIT, String(lines)))),
  };
  for (const [title, read] of Object.entries(logs)) {
    console.log(`==> ${machine.name}: ${title} <==`);
    try {
      console.log(`${printable(await read()).trimEnd()}\n`);
    } catch (error) {
      console.error(`It cannot be read: ${printable(messageOf(error))}\n`);
      process.exitCode = 1;
    }
  }
}

const CONSOLE_OF: Record<DeployedMachine["kind"], (machine: DeployedMachine, hosts: Hosts) => Promise<string>> = {
  async kvm({ vm, connection }, hosts) {
    if (!vm || vm.adopted) return NO_RECORD;
    const path = `${(vm.placement as KvmPlacement).folder}/${machineVolumes(vm.deploymentId, vm.hostname).console}`;
    return new Virsh(hosts.context(connection)).download([["vol-download", "--vol", path, "--file", "/dev/stdout"]]);
  },
  esxi: async () => "ESXi keeps no text of a console. Open it in the host client.",
  ssh: async () => NO_RECORD,
};

function parseCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}
