import { join } from "node:path";
import { stringify } from "yaml";
import { type K0sBinary, scratch } from "../../lab/support";
import { writeFiles } from "../../support/charts";
import { installedProject, operate } from "../installed";
import { type Fleet, NO_SYSTEM_PODS } from "./fleet";

/** Each sends k0s from the laptop, reads every host on a later run, and returns when all nodes are Ready. */
export interface Tool {
  create(): Promise<unknown>;
  unchanged(): Promise<unknown>;
  remove(): Promise<unknown>;
}

export function k0sctlOn({ network, all, controller }: Fleet, k0s: K0sBinary, program: string): Tool {
  const hosts = all.map((server) => ({
    role: server === controller ? "controller" : "worker",
    ssh: { address: server.address, user: "ops", keyPath: join(network.laptop.home, ".ssh", "id_ed25519") },
    k0sBinaryPath: k0s.path,
    installFlags: server === controller ? [NO_SYSTEM_PODS] : [],
  }));
  const config = { spec: { telemetry: { enabled: false } } };
  const spec = { hosts, k0s: { version: k0s.version, config } };
  const cluster = { apiVersion: "k0sctl.k0sproject.io/v1beta1", kind: "Cluster", metadata: { name: "home" }, spec };
  const cwd = writeFiles(scratch("k0sctl"), { "k0sctl.yaml": stringify(cluster) });
  const run = (...args: string[]) => network.laptop.run([program, ...args], { cwd });
  const apply = () => run("apply", "--kubeconfig-out=kubeconfig");
  return { create: apply, unchanged: apply, remove: () => run("reset", "--force") };
}

/** `wait: false` leaves out the check that k0sctl lacks. Each node is waited for all the same. */
export async function keelsonOn({ network, all, controller, workers }: Fleet, k0s: K0sBinary) {
  const project = await installedProject({ on: network.laptop });
  const home = {
    kind: "k0s",
    binary: k0s.path,
    controllers: [controller.name],
    workers: workers.map(({ name }) => name),
    nodes: { [controller.name]: { flags: [NO_SYSTEM_PODS] } },
  };
  const configure = (wait: boolean) =>
    project.configure({
      "keelson:machines": Object.fromEntries(all.map(({ name, ssh }) => [name, { ssh }])),
      "keelson:clusters": { home: { ...home, wait } },
    });
  configure(false);
  return {
    create: () => operate(project, "up"),
    unchanged: () => operate(project, "up", "--refresh", "--expect-no-changes"),
    remove: () => operate(project, "destroy", "--run-program"),
    checkReadiness: (wait: boolean) => (configure(wait), operate(project, "up")),
  };
}
