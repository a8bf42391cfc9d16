import assert from "node:assert/strict";
import { join } from "node:path";
import { CONTAINERD_SETTINGS } from "../../lab/support/pod-cluster";
import { LINK_IPTABLES, realComponents } from "../../lab/support/k0s-lab";
import { LabNetwork, Server } from "../../lab/support";
import { kubernetesNode } from "../../lab/support/tools";

/** The lab has no registry, so the controller is told to start no pods. */
export const NO_SYSTEM_PODS =
  "--disable-components=network-provider,kube-proxy,coredns,konnectivity-server,metrics-server";

/** A kubelet reports Ready once its runtime has found a network's settings. */
const NETWORK = { cniVersion: "1.0.0", name: "lab", plugins: [{ type: "loopback" }] };

/** Fresh containers for one controller and some workers. */
export class Fleet {
  private constructor(
    readonly network: LabNetwork,
    readonly controller: Server,
    readonly workers: Server[],
  ) {}

  static async with<Result>(workers: number, work: (fleet: Fleet) => Promise<Result>) {
    const network = await LabNetwork.create();
    try {
      const names = ["boss", ...Array.from({ length: workers }, (_, index) => `w${index}`)];
      const [controller, ...others] = await Promise.all(names.map((name, index) => boot(network, name, index)));
      return await work(new Fleet(network, controller!, others));
    } finally {
      await network.stop();
    }
  }

  get all() {
    return [this.controller, ...this.workers];
  }

  async assertReady() {
    const nodes = await this.controller.run("k0s kubectl get nodes --no-headers");
    assert.equal(nodes.match(/ Ready /g)?.length, this.workers.length, nodes);
  }

  /** A worker goes on starting for some seconds after its node is Ready. */
  async settle() {
    for (const server of this.all) await server.run("timeout 60 sh -c 'until k0s status; do sleep 1; done'");
  }

  async assertRemoved() {
    for (const server of this.all) assert.equal((await server.attempt("pgrep -l 'k0s|kube|etcd'")).stdout, "");
  }
}

async function boot(network: LabNetwork, name: string, index: number) {
  const node = await kubernetesNode();
  const readOnlyBinds = {
    ...(await realComponents()).readOnlyBinds,
    [join(node, "kubelet")]: "/usr/local/sbin/kubelet",
    [join(node, "../lib/cni")]: "/opt/cni/bin",
  };
  const server = await Server.start(network, {
    name,
    address: `192.0.2.${20 + index}`,
    pods: index > 0,
    readOnlyBinds,
  });
  await server.write(`/run/systemd/system/k0s${index > 0 ? "worker" : "controller"}.service.d/lab.conf`, LINK_IPTABLES);
  if (index === 0) return server;
  await server.write("/etc/k0s/containerd.d/lab.toml", CONTAINERD_SETTINGS);
  await server.write("/etc/cni/net.d/10-lab.conflist", JSON.stringify(NETWORK));
  return server;
}
