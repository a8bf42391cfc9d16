import { digestOfFile } from "../../../provider/images/pin";
import { LocalShell } from "../../../provider/ssh/local-shell";
import { ConnectionError, type RunOptions } from "../../../provider/ssh/shell";
import { Driven, type Program } from "../../support/driven";
import type { Server } from "./server";
import type { Fault } from "./sweep";
import { disturbVirsh } from "./virsh-faults";

/** The KVM resources, driven as if the deployer were the user `ops` on the server itself, with no SSH. */
export class DrivenKvm extends Driven {
  /** Every command line that was sent. */
  readonly commands: string[] = [];
  /** Run the commands as root instead. */
  asRoot = false;

  constructor(
    private readonly server: Server,
    private readonly uri = "qemu:///system",
    name?: string,
  ) {
    super("kvm", name);
  }

  /** Runs an operation with a fault at virsh's `at`-th run, counted from 1, and gives the number of runs. */
  disturbed(at: number, kind: Fault, operation: () => Promise<unknown>) {
    return disturbVirsh([this.server], this, { at, kind }, operation);
  }

  protected config() {
    return { name: "rack", uri: this.uri };
  }

  protected shells(_pool: unknown, signal: AbortSignal) {
    const shell = new LocalShell("rack", signal);
    const run = shell.run.bind(shell);
    const asOps = this.asRoot
      ? []
      : ["setpriv", "--reuid=ops", "--regid=ops", "--init-groups", "env", "HOME=/home/ops"];
    shell.run = async (argv: readonly string[], options?: RunOptions) => {
      const lost = new ConnectionError("unreachable", "the connection was lost");
      if (this.killed) throw lost;
      this.commands.push(argv.join(" "));
      const result = await run(this.server.wrap([...asOps, ...argv]), options);
      this.killed ||= result.stderr.includes("DROPPED-kill");
      if (result.stderr.includes("DROPPED")) throw lost;
      return result;
    };
    return { get: () => shell };
  }
}

export interface KvmProgram {
  readonly deploymentId?: string;
  readonly path?: string;
  /** More inputs for the machine `web`, or `false` for none. */
  readonly machine?: object | false;
  /** Inputs for the isolated network `back`, which the machine then has too. */
  readonly network?: object;
  /** Inputs for the data disk `data`. */
  readonly disk?: object;
  /** What the machine's first NIC is plugged into. Default: the bridge br0. */
  readonly nic?: object;
}

/** A pool, a base image and a machine that is not waited for. */
export async function kvmProgram(file: string, options: KvmProgram = {}): Promise<Program> {
  const { deploymentId = "0123456789ab", path, machine = {}, network, disk, nic } = options;
  const common = { deploymentId, host: "rack" };
  const image = { source: { kind: "file", file }, digest: await digestOfFile(file) };
  const onPool = (of: any) => ({ pool: { folder: of("pool").folder, claim: of("pool").claim } });
  const placed = (of: any) => ({ ...common, ...onPool(of), placement: { folder: of("pool").folder, emulate: true } });
  const name = (machine as any).name ?? "web";
  const domain = (of: any) => ({
    ...placed(of),
    name,
    user: "ops",
    sshKeys: [],
    deployKey: { publicKey: "ssh-ed25519 AAAA", privateKey: "key" },
    image: { origin: file, path: of("image").path },
    generation: 1,
    firmware: "bios",
    arch: "amd64",
    cpus: 1,
    memoryMiB: 64,
    diskMiB: 1024,
    autostart: true,
    power: "on",
    wait: false,
    bootTimeoutSeconds: 1,
    nics: [
      { network: "lan", dhcp: false, attachment: { kind: "bridge", bridge: "br0" }, ...nic },
      ...(network
        ? [{ network: "back", dhcp: false, attachment: { kind: "network", network: of("back").networkName } }]
        : []),
    ],
    dataDisks: disk
      ? [{ name: "data", path: of("data").path, device: of("data").device, sizeMiB: of("data").sizeMiB }]
      : [],
    stageRestarts: false,
    protect: false,
    ...machine,
  });
  return {
    pool: ["Pool", () => ({ ...common, path })],
    image: ["BaseImage", (of) => ({ ...common, ...onPool(of), folder: of("pool").folder, name: "blank", image })],
    ...(network && {
      back: ["VirtualNetwork", (of) => ({ deploymentId, ...onPool(of), name: "back", mode: "isolated", ...network })],
    }),
    ...(disk && {
      data: ["DataDisk", (of) => ({ ...placed(of), machine: name, name: "data", sizeMiB: 64, retain: false, ...disk })],
    }),
    ...(machine && { web: ["Domain", domain] }),
  };
}
