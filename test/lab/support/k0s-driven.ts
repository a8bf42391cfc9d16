import type { SshTarget } from "../../../core/connection";
import { sharedSpec } from "../../../core/k0s/spec";
import type { K0sNodeSettings } from "../../../core/resources/k0s-nodes";
import type { Context } from "../../../provider/plugin/context";
import { LocalShell } from "../../../provider/ssh/local-shell";
import { ConnectionError, type RunOptions } from "../../../provider/ssh/shell";
import { Driven, type Program } from "../../support/driven";
import { digestOf } from "./file-server";
import type { K0sBinary } from "./k0s";
import { scratch } from "./scratch";
import type { Server } from "./server";
import type { Fault } from "./sweep";

/** The k0s resources, driven with a root shell on each server in place of SSH. */
export class DrivenK0s extends Driven {
  /** Every command line that was sent. */
  readonly commands: string[] = [];
  private fault: { at: number; kind: Fault; on?: string; counted: number } | undefined;

  constructor(private readonly servers: Record<string, Server>) {
    super("k0s");
  }

  /**
   * Runs an operation with a fault at its `at`-th command, counted from 1, and gives the number of commands. With `on`,
   * only that server's count.
   */
  async disturbed(at: number, kind: Fault, operation: () => Promise<unknown>, on?: string) {
    const fault = (this.fault = { at, kind, on, counted: 0 });
    const error = await operation().then(() => undefined, String);
    [this.fault, this.killed] = [undefined, false];
    return { error, commands: fault.counted };
  }

  protected config() {
    return {};
  }

  /** A machine that already runs is its own provider's host. */
  protected override contextFor({ login, machine }: any, shared: Context) {
    return login ? { ...shared, host: shared.connect(login, machine) } : shared;
  }

  protected shells(_pool: unknown, signal: AbortSignal) {
    return { get: (_target: SshTarget | undefined, label: string) => this.shellOn(label, signal) };
  }

  private shellOn(name: string, signal: AbortSignal) {
    const shell = new LocalShell(name, signal);
    const run = shell.run.bind(shell);
    shell.run = async (argv: readonly string[], options?: RunOptions) => {
      signal.throwIfAborted();
      this.commands.push(argv.join(" "));
      const { fault } = this;
      const kind = fault && (fault.on ?? name) === name && ++fault.counted === fault.at ? fault.kind : undefined;
      if (kind === "fail") return { code: 1, stdout: "", stderr: "a fault of the test's making" };
      const result = await run(this.servers[name]!.wrap(argv), options);
      if (!kind) return result;
      this.killed = kind === "kill";
      if (this.killed) this.cancel();
      throw new ConnectionError("unreachable", "the connection was lost");
    };
    return shell;
  }
}

export interface K0sProgram {
  readonly binary: K0sBinary;
  readonly controllers: readonly Server[];
  readonly workers?: readonly Server[];
  /** Fields of k0s.yaml. */
  readonly config?: Record<string, unknown>;
  /** What every member gets. Each of its `needs` has a resource on each worker. */
  readonly settings?: K0sNodeSettings;
  /** The first controller sends k0s to the others, as in a program. Commands then come in no fixed order. */
  readonly sendsAhead?: boolean;
  /** The members count as VMs of this hypervisor. */
  readonly host?: string;
}

/** A cluster's resources in their order, but for the kubeconfig, which changes nothing on a machine. */
export async function k0sProgram({
  binary,
  controllers,
  workers = [],
  config,
  settings,
  sendsAhead,
  host,
}: K0sProgram): Promise<Program> {
  const [digest, backupFolder] = [`sha256:${await digestOf(binary.path)}`, scratch("backups")];
  const factsOf = (role: string, { name, address }: Server) => ({
    machine: name,
    role,
    host,
    address,
    incarnation: name,
    running: true,
    login: { host: address, user: "root" },
  });
  const leaders = controllers.map((server) => factsOf("controller", server));
  const followers = workers.map((server) => factsOf("worker", server));
  const cluster = (of: any) => ({
    cluster: "home",
    clusterId: of("identity").clusterId,
    spec: sharedSpec({ config }, controllers.length),
    version: binary.version,
    binary: { any: digest },
    bundle: {},
    sources: { [digest]: binary.path },
    controllers: leaders,
    readyTimeoutSeconds: 60,
    drainTimeoutSeconds: 60,
  });
  const steps = (members: typeof leaders) =>
    ["Node", "Rollout"].flatMap((type) =>
      members.map((facts) => {
        const own = { ...facts, workloads: facts.role === "worker", labels: { set: "yes" }, taints: [] };
        const inputs = (of: any) => ({
          ...cluster(of),
          ...own,
          ...settings,
          followers:
            sendsAhead && type === "Node" && facts === leaders[0] ? [...leaders.slice(1), ...followers] : undefined,
          flags: [],
          kubeletArgs: [],
          vrrpPassword: of("identity").vrrpPassword,
        });
        return [`${type} ${facts.machine}`, [type, inputs]];
      }),
    );
  const needs = followers.flatMap((facts) =>
    (settings?.needs ?? []).map((need) => {
      const inputs = { ...facts, need, workload: "storage", workloads: true, cluster: "home" };
      return [
        `${need} ${facts.machine}`,
        ["NodeNeed", (of: any) => ({ ...inputs, clusterId: of("identity").clusterId })],
      ];
    }),
  );
  const membership = { workers: followers, workloadsOnControllers: false, adopt: false, backupFolder };
  return {
    identity: ["Identity", () => ({ cluster: "home", hasWorkers: true })],
    membership: ["Membership", (of) => ({ ...cluster(of), ...membership, lost: { hosts: [], machines: [] } })],
    ...Object.fromEntries([...steps(leaders), ...steps(followers), ...needs]),
  };
}
