import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { chartRegistry, chartRepository, writeFiles } from "../../support/charts";
import { testCertificate } from "../../support/web";
import { helm, Host, KubeApi, kubernetesProvider, LabProject, type ProjectOptions, scratch } from "../support";
import { app, operator, plain } from "./charts";

/** Answers every A question with 127.0.0.1, and leaves every other one unanswered. */
const RESOLVER = `const socket = require("dgram").createSocket("udp4");
socket.on("message", (query, from) => {
  const end = query.indexOf(0, 12) + 5;
  if (query.readUInt16BE(end - 4) !== 1) return;
  const header = Buffer.from([query[0], query[1], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0]);
  const answer = Buffer.from([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1]);
  socket.send(Buffer.concat([header, query.subarray(12, end), answer]), from.port, from.address);
});
socket.bind(53, "127.0.0.1", () => console.log("ready"));`;

/** A namespace with loopback alone that holds a cluster, chart servers and a resolver that stalls on AAAA. */
export class AddonWorld {
  static readonly repository = "http://charts.test:8080";
  static readonly registry = "oci://charts.test:8443/charts";
  static readonly stalled = "http://charts.test:8081";
  static readonly webhook = "https://127.0.0.1:8444";

  /** Requests to the repository and the registry. */
  downloads = 0;
  /** Connections to the cluster of the ambient KUBECONFIG. */
  ambientConnections = 0;
  /** How many more calls the webhook fails. */
  webhookFailures = 0;
  /** For each deletion that the webhook was asked about, whether the operator's release was still there. */
  readonly operatorAtDeletion: boolean[] = [];
  private readonly servers: Server[] = [];

  private constructor(
    readonly host: Host,
    public api: KubeApi,
  ) {}

  static async start() {
    const host = await Host.create("addons");
    await host.start([process.execPath, "-e", RESOLVER]).waitFor(/ready/);
    writeFiles(host.etc, { "resolv.conf": "nameserver 127.0.0.1\noptions timeout:30 attempts:2\n" });
    const world = new AddonWorld(
      host,
      await KubeApi.start({
        on: host,
        port: 6443,
        controllers: true,
        names: ["localhost"],
        tokens: { rotated: "second" },
      }),
    );
    await world.serve();
    return world;
  }

  /** A project whose `kubeconfig` file leads to the cluster, while KUBECONFIG leads elsewhere. */
  async project(options: ProjectOptions = {}) {
    const ambient = writeFiles(scratch("ambient"), { config: this.api.kubeconfig.replace(":6443", ":8082") });
    const project = await LabProject.create({
      on: this.host,
      plugins: { kubernetes: await kubernetesProvider() },
      path: [await helm()],
      env: { KUBECONFIG: join(ambient, "config"), KEELSON_CACHE_DIR: scratch("cache") },
      ...options,
    });
    project.write("kubeconfig", this.api.kubeconfig);
    project.write("ca.pem", testCertificate().cert);
    writeFiles(join(project.dir, "plain"), plain.files);
    return project;
  }

  async helm(...args: string[]) {
    return this.host.run([join(await helm(), "helm"), `--kubeconfig=${this.api.kubeconfigFile}`, ...args]);
  }

  /** Each release's status, by name. */
  async releases() {
    const list = JSON.parse(await this.helm("list", "--all", "--all-namespaces", "--output=json"));
    return Object.fromEntries(list.map((release: any) => [release.name, release.status]));
  }

  /** The values that a release of the test charts was rendered with. */
  async values(release: string, namespace: string) {
    return JSON.parse((await this.api.get("configmap", release, "-n", namespace)).data.values);
  }

  /** Ends the engine and Kubernetes provider that were started in this namespace, as a power cut would. */
  async cutPower() {
    for (const pid of (await this.host.run(["ip", "netns", "pids", this.host.namespace])).trim().split("\n")) {
      try {
        if (readFileSync(`/proc/${pid}/comm`, "utf8").startsWith("pulumi")) process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has ended by itself.
      }
    }
  }

  async stop() {
    for (const server of this.servers) server.close();
    await this.host.stop();
  }

  private async serve() {
    const tls = testCertificate();
    const repository = http.createServer(
      chartRepository([operator("1.0.0", ["size"]), operator("2.0.0", ["size", "colour"])]),
    );
    const registry = https.createServer(tls, chartRegistry([app], { login: "robot:registry-password" }));
    for (const server of [repository, registry]) server.on("request", () => this.downloads++);
    const ports = {
      8080: repository,
      8081: createServer((socket) => socket.on("error", () => {})),
      8082: createServer((socket) => (this.ambientConnections++, socket.destroy())),
      8443: registry,
      8444: https.createServer(tls, (request, response) => this.review(request, response)),
    };
    for (const [port, server] of Object.entries(ports)) this.servers.push(await this.host.listen(server, Number(port)));
  }

  private async review(message: http.IncomingMessage, response: http.ServerResponse) {
    const { request, ...review }: any = await json(message);
    if (this.webhookFailures > 0) return void (this.webhookFailures--, response.writeHead(500).end());
    if (request.operation === "DELETE")
      this.operatorAtDeletion.push(Boolean(await this.api.get("configmap", "operator", "-n", "shared")));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: true } }));
  }
}
