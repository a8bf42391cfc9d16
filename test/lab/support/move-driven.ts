import { basename } from "node:path";
import { declarationOf, mergeDeclarations } from "../../../core/erasing";
import { digestOfFile } from "../../../provider/images/pin";
import type { Context } from "../../../provider/plugin/context";
import { LocalShell } from "../../../provider/ssh/local-shell";
import { ConnectionError, type RunOptions } from "../../../provider/ssh/shell";
import { Driven, type Program } from "../../support/driven";
import type { Server } from "./server";

export interface Wish {
  readonly host: string;
  readonly movedFrom?: string;
  /** The pools of the root disk and the data disk. Each host has `fast`, in /srv/fast. */
  readonly pool?: "fast";
  readonly diskPool?: "fast";
  readonly retain?: boolean;
  /** More inputs for the machine. */
  readonly machine?: Record<string, unknown>;
}

/** The machine `web`, with the data disk `data`, on any of several KVM hosts. Driven as the user `ops`, with no SSH. */
export class DrivenMoves extends Driven {
  /** Sees each command before it is sent. It may throw, or set `killed`. */
  intercept = (_host: string, _command: string): void => {};
  /** Run the commands as root instead. */
  asRoot = false;

  constructor(
    readonly servers: Record<string, Server>,
    private readonly image: string,
  ) {
    super("kvm");
  }

  /** Runs `up` as a program would, which also tells the gate what it keeps. */
  async deploy(wish: Wish) {
    const dataDisks = { data: { retain: wish.retain ?? false } };
    this.declaration = mergeDeclarations([declarationOf("web", { protect: !!wish.machine?.protect, dataDisks })]);
    this.killed = false;
    return this.up(await this.program(wish));
  }

  async program({ host, movedFrom, pool, diskPool, retain = false, machine }: Wish): Promise<Program> {
    const deploymentId = "0123456789ab";
    const image = { source: { kind: "file", file: this.image }, digest: await digestOfFile(this.image) };
    const held = (of: any, name: string) => ({ folder: of(name).folder, claim: of(name).claim });
    const on = (of: any, name: string) => ({ deploymentId, host: name, pool: held(of, `${name} pool`) });
    const source = { path: "/srv/fast" };
    const placed = (of: any, own?: string, other?: string) => ({
      ...on(of, host),
      movedFrom,
      storage: own && { name: own, source },
      placement: {
        folder: of(`${host} pool`).folder,
        emulate: true,
        pool: own && held(of, `${host} fast`),
        dataPools: other && [held(of, `${host} fast`)],
      },
    });
    const hosts = Object.keys(this.servers).flatMap((name): [string, Program[string]][] => [
      [`${name} pool`, ["Pool", () => ({ deploymentId, host: name })]],
      [`${name} fast`, ["NamedPool", (of) => ({ ...on(of, name), name: "fast", source })]],
    ]);
    const web = (of: any) => ({
      ...placed(of, pool, diskPool),
      formerHost: movedFrom && {
        kind: "kvm",
        connection: this.configOf(movedFrom),
        placement: { folder: of(`${movedFrom} pool`).folder },
      },
      name: "web",
      user: "ops",
      sshKeys: [],
      deployKey: { publicKey: "ssh-ed25519 AAAA", privateKey: "key" },
      image: { origin: basename(this.image), path: of(`${host} image`).path },
      generation: 1,
      firmware: "bios",
      arch: "amd64",
      cpus: 1,
      memoryMiB: 64,
      diskMiB: 64,
      autostart: true,
      power: "on",
      wait: false,
      bootTimeoutSeconds: 1,
      nics: [{ network: "lan", dhcp: false, attachment: { kind: "bridge", bridge: "br0" } }],
      dataDisks: [{ name: "data", path: of("data").path, device: of("data").device, sizeMiB: 16 }],
      stageRestarts: false,
      protect: false,
      ...machine,
    });
    return {
      ...Object.fromEntries(hosts),
      [`${host} image`]: [
        "BaseImage",
        (of) => ({ ...on(of, host), folder: of(`${host} pool`).folder, name: "blank", image }),
      ],
      data: ["DataDisk", (of) => ({ ...placed(of, diskPool), machine: "web", name: "data", sizeMiB: 16, retain })],
      web: ["Domain", web],
    };
  }

  configOf(name: string) {
    return { name, uri: "qemu:///system" };
  }

  protected config() {
    return this.configOf(Object.keys(this.servers)[0]!);
  }

  protected override contextFor({ host }: any, shared: Context) {
    return shared.on(this.configOf(host));
  }

  protected shells(_pool: unknown, signal: AbortSignal) {
    const asOps = ["setpriv", "--reuid=ops", "--regid=ops", "--init-groups", "env", "HOME=/home/ops"];
    const shells = Object.entries(this.servers).map(([name, server]) => {
      const shell = new LocalShell(name, signal);
      const run = shell.run.bind(shell);
      shell.run = async (argv: readonly string[], options?: RunOptions) => {
        if (!this.killed) this.intercept(name, argv.join(" "));
        if (this.killed) throw new ConnectionError("unreachable", "the connection was lost");
        return run(server.wrap([...(this.asRoot ? [] : asOps), ...argv]), options);
      };
      return [name, shell] as const;
    });
    return { get: (_target: unknown, label: string) => new Map(shells).get(label)! };
  }
}
