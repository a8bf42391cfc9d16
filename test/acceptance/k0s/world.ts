import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { list } from "tar";
import { parse, stringify } from "yaml";
import { digestOf, k0sBinary, kubernetesProvider } from "../../lab/support";
import { basicImages, imageArchive } from "../../lab/support/container-images";
import { K0sLab, LINK_IPTABLES, realComponents } from "../../lab/support/k0s-lab";
import { CONTAINERD_SETTINGS } from "../../lab/support/pod-cluster";
import { kubernetesNode } from "../../lab/support/tools";

export const CONTROLLERS = { c1: "192.0.2.11", c2: "192.0.2.12", c3: "192.0.2.13" };
export const WORKERS = { w1: "192.0.2.21", w2: "192.0.2.22" };
const BALANCER = "192.0.2.10";

export function setting(name: string) {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}. docs/testing.md says what npm run test:k0s takes.`);
  return value;
}

/** Five servers for a real k0s, a load balancer in front of its controllers, and a repository with real charts. */
export async function startWorld() {
  for (const name of ["K0S_BINARY", "K0S_UPGRADE_BINARY"]) setting(name);
  const [imageBundle, charts] = [setting("K0S_IMAGES"), setting("K0S_CHARTS")];
  const cluster = { controllers: Object.keys(CONTROLLERS), workers: Object.keys(WORKERS), imageBundle };
  const plugins = { kubernetes: await kubernetesProvider() };
  const lab = await K0sLab.start(await k0sBinary(), {}, { controllers: [] }, { plugins });
  await bootServers(lab);
  const balancer = await lab.network.host("balancer", BALANCER);
  await balancer.start([process.execPath, join(__dirname, "balancer.js"), ...Object.values(CONTROLLERS)]).waitFor(/up/);
  const versions = await serveCharts(lab, charts);
  lab.set({ ...cluster, externalAddress: BALANCER, chartMirror: `${lab.files.url}/charts`, readyTimeout: "10m" });
  return { lab, versions };
}

async function bootServers(lab: K0sLab) {
  const extra = process.env.K0S_PROGRAMS;
  const programs = [
    join(await kubernetesNode(), "kubelet"),
    ...(extra ? readdirSync(extra).map((name) => join(extra, name)) : []),
  ];
  const readOnlyBinds = {
    ...(await realComponents()).readOnlyBinds,
    ...Object.fromEntries(programs.map((path) => [path, `/usr/local/sbin/${basename(path)}`])),
  };
  const boot = async ([name, address]: [string, string]) => {
    const server = await lab.boot(name, address, { pods: name in WORKERS, readOnlyBinds, packages: [] });
    if (!(name in WORKERS)) return;
    await server.write("/run/systemd/system/k0sworker.service.d/lab.conf", LINK_IPTABLES);
    await server.write("/etc/k0s/containerd.d/lab.toml", CONTAINERD_SETTINGS);
    await provideLabImages(lab, name);
  };
  await Promise.all(Object.entries({ ...CONTROLLERS, ...WORKERS }).map(boot));
}

/** The lab's own images, beside the bundle. A reset erases them. */
export async function provideLabImages(lab: K0sLab, name: string) {
  await lab.servers[name]!.write("/var/lib/k0s/images/lab.tar", readFileSync(await imageArchive(basicImages)));
}

/** Serves a folder's `.tgz` files as a Helm repository, and gives each chart's version. */
async function serveCharts(lab: K0sLab, folder: string) {
  const entries: Record<string, { name: string; version: string }[]> = {};
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".tgz"))) {
    const path = join(folder, file);
    let text = "";
    const filter = (name: string) => /^[^/]+\/Chart\.yaml$/.test(name);
    await list({ file: path, filter, onReadEntry: (entry) => entry.on("data", (data) => (text += data)) });
    const chart = { ...parse(text), digest: await digestOf(path), urls: [lab.files.link(`charts/${file}`, path)] };
    entries[chart.name] = [chart];
  }
  lab.files.put("charts/index.yaml", stringify({ apiVersion: "v1", entries }));
  return Object.fromEntries(Object.entries(entries).map(([name, [chart]]) => [name, chart!.version]));
}
