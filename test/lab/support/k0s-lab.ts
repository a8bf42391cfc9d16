import assert from "node:assert/strict";
import { join } from "node:path";
import { FileServer } from "./file-server";
import { K0S_FILES, K0S_JOURNAL, type K0sBinary, serveK0s } from "./k0s";
import { LabNetwork } from "./network";
import { LabProject, type ProjectOptions, succeeded, type Update } from "./project";
import { Server, type ServerOptions } from "./server";
import { etcd, kubernetes } from "./tools";

/** A k0s that embeds no programs still expects these two in its own folder. */
export const LINK_IPTABLES = `[Service]
ExecStartPre=mkdir -p /var/lib/k0s/bin
ExecStartPre=ln -sf /usr/sbin/xtables-nft-multi /usr/sbin/xtables-legacy-multi /var/lib/k0s/bin/
`;

/** Containers as `ssh:` machines, and a project with the k0s cluster `home` on some of them. */
export class K0sLab {
  readonly servers: Record<string, Server> = {};
  network!: LabNetwork;
  files!: FileServer;
  project!: LabProject;
  private journalRead: Record<string, number> = {};
  private events: { time: number; text: string }[] = [];

  private constructor(readonly binary: K0sBinary) {}

  /** `machines` maps each name to its address. */
  static async start(binary: K0sBinary, machines: Record<string, string>, cluster: object, options?: ProjectOptions) {
    const lab = new K0sLab(binary);
    lab.network = await LabNetwork.create();
    lab.files = await FileServer.start(lab.network.gateway);
    await Promise.all(Object.entries(machines).map(([name, address]) => lab.boot(name, address)));
    lab.project = await LabProject.create({ ...options, on: lab.network.laptop });
    lab.project.configure({
      "keelson:clusters": { home: { kind: "k0s", ...(await serveK0s(lab.files, binary)), readyTimeout: "5m" } },
    });
    lab.set(cluster);
    return lab;
  }

  async stop() {
    await this.files.stop();
    await this.network.stop();
  }

  /** Starts a blank server, in place of any of that name. */
  async boot(name: string, address = this.servers[name]!.address, options: Partial<ServerOptions> = {}) {
    if (this.servers[name]) {
      this.readJournals();
      await this.servers[name].stop();
      this.journalRead[name] = 0;
    }
    const extras = this.binary.real ? await realComponents() : {};
    const server = await Server.start(this.network, { name, address, ...extras, ...options });
    if (this.binary.real) await server.write("/run/systemd/system/k0scontroller.service.d/lab.conf", LINK_IPTABLES);
    return (this.servers[name] = server);
  }

  /** Changes the cluster's settings. The stack's machines become its members, with the fields in `machines`. */
  set(settings: object, machines: Record<string, object> = {}) {
    this.project.edit((config) => {
      const home = Object.assign(config["keelson:clusters"].home, settings);
      const members = [...home.controllers, ...(home.workers ?? [])];
      const before = config["keelson:machines"] ?? {};
      const entry = (name: string) => [name, { ssh: this.servers[name]?.ssh, ...before[name], ...machines[name] }];
      config["keelson:machines"] = Object.fromEntries(members.map(entry));
    });
  }

  /** Runs `up`, which must succeed. */
  async up(...flags: string[]) {
    return succeeded(await this.project.up(...flags));
  }

  /** Runs `up`, which must succeed, and takes the kubeconfig that it exports. */
  async upAndConnect(...flags: string[]) {
    const update = await this.up(...flags);
    return { ...update, home: await this.connect() };
  }

  async connect() {
    const { home } = (await this.project.outputs()).clusters;
    this.project.write("kubeconfig", home.kubeconfig);
    return home;
  }

  /** Runs the real kubectl on the laptop, with the kubeconfig last taken from the stack. */
  async kubectl(args: string[], input?: object) {
    const command = [join(await kubernetes(), "kubectl"), "--kubeconfig=kubeconfig", "--request-timeout=30s", ...args];
    return succeeded(await this.project.run(command, { input: input && JSON.stringify(input) })).stdout;
  }

  /** The cluster's nodes by name. */
  async nodes(): Promise<Record<string, any>> {
    const { items } = JSON.parse(await this.kubectl(["get", "nodes", "--output=json"]));
    const isReady = (node: any) => node.status.conditions.some((c: any) => c.type === "Ready" && c.status === "True");
    return Object.fromEntries(items.map((node: any) => [node.metadata.name, { ...node, ready: isReady(node) }]));
  }

  k0s(name: string, ...args: string[]) {
    return this.servers[name]!.run(["k0s", ...args]);
  }

  /** The names of etcd's members, as one controller has them. */
  async etcdMembers(name: string) {
    return Object.keys(JSON.parse(await this.k0s(name, "etcd", "member-list")).members).sort();
  }

  async status(name: string) {
    return JSON.parse(await this.k0s(name, "status", "-o", "json"));
  }

  /** What a server has of k0s and of Keelson. */
  async leftovers(name: string) {
    return (await this.servers[name]!.attempt(`ls -d ${K0S_FILES}`)).stdout.split("\n").filter(Boolean);
  }

  /** The stand-ins' events since the last call, in order, such as `drain w1`. Fails on a broken ordering rule. */
  async history(pattern = /./) {
    this.readJournals();
    const events = this.events.splice(0).sort((a, b) => a.time - b.time);
    const texts = events.map(({ text }) => text);
    assert.deepEqual(
      texts.filter((text) => text.startsWith("violation")),
      [],
    );
    return texts.filter((text) => pattern.test(text));
  }

  private readJournals() {
    for (const [name, server] of Object.entries(this.servers)) {
      const lines = server.written(K0S_JOURNAL).split("\n").filter(Boolean);
      for (const line of lines.slice(this.journalRead[name] ?? 0)) {
        this.events.push({ time: parseInt(line), text: line.replace(/^\d+ /, "") });
      }
      this.journalRead[name] = Math.max(lines.length, this.journalRead[name] ?? 0);
    }
  }
}

/** A k0s that embeds no programs looks for them on PATH. */
export async function realComponents() {
  const [kube, store] = await Promise.all([kubernetes(), etcd()]);
  const programs = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"].map((name) => [kube, name] as const);
  const binds = [...programs, [store, "etcd"] as const].map(([from, name]) => [
    join(from, name),
    `/usr/local/sbin/${name}`,
  ]);
  return { readOnlyBinds: Object.fromEntries(binds), packages: ["keepalived"] };
}

/** Asserts that an operation failed with a message that matches, and with no stack trace. */
export function refused(update: Pick<Update, "code" | "output">, message: RegExp) {
  assert.notEqual(update.code, 0, update.output);
  assert.match(update.output, message);
  assert.doesNotMatch(update.output, /^\s+at .*:\d+:\d+\)?$/m);
}
