import { join } from "node:path";
import { basicImages, imageArchive, PAUSE_IMAGE } from "./container-images";
import { KubeApi } from "./kube-api";
import type { LabNetwork } from "./network";
import { eventually } from "./process";
import { Server } from "./server";
import { kubernetesNode } from "./tools";

/** What containerd needs inside a container. */
export const CONTAINERD_SETTINGS = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
enable_unprivileged_ports = true
sandbox_image = "${PAUSE_IMAGE}"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
`;

const NODES = { one: 1, two: 2 };
const addressOf = (number: number) => `192.0.2.${20 + number}`;
const rangeOf = (number: number) => `10.244.${number}.0/24`;
const routes = (except?: number) =>
  Object.values(NODES).flatMap((number) =>
    number === except ? [] : `route add ${rangeOf(number)} via ${addressOf(number)}`,
  );

const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  failSwapOn: false,
  evictionHard: { "memory.available": "1Mi" },
  imageGCHighThresholdPercent: 100,
};

/** A real control plane at 192.0.2.10, and the nodes `one` and `two` with kubelet, containerd, kube-proxy and a bridge. */
export class PodCluster {
  private constructor(
    readonly api: KubeApi,
    readonly nodes: Server[],
  ) {}

  static async start(network: LabNetwork) {
    const on = await network.host("api", "192.0.2.10");
    await on.ip(...routes());
    const flags = ["--kubelet-preferred-address-types=InternalIP", "--enable-aggregator-routing"];
    const [api, images] = await Promise.all([
      KubeApi.start({ on, port: 6443, controllers: true, scheduler: true, flags }),
      imageArchive(basicImages),
    ]);
    const nodes = await Promise.all(
      Object.entries(NODES).map(([name, number]) => startNode(network, api, images, name, number)),
    );
    await eventually("both nodes", () => api.kubectl(["wait", "--for=condition=Ready", "node/one", "node/two"]), 300);
    return new PodCluster(api, nodes);
  }
}

async function startNode(network: LabNetwork, api: KubeApi, images: string, name: string, number: number) {
  const bin = await kubernetesNode();
  const address = addressOf(number);
  const readOnlyBinds = {
    [join(bin, "..")]: "/opt/node",
    [join(bin, "../lib/cni")]: "/opt/cni/bin",
    [images]: "/opt/images.tar",
  };
  const server = await Server.start(network, { name, address, pods: true, readOnlyBinds });
  const ipam = { type: "host-local", subnet: rangeOf(number) };
  const bridge = { type: "bridge", bridge: "cni0", isDefaultGateway: true, hairpinMode: true, ipam };
  await server.host.ip(...routes(number));
  await server.write(
    "/etc/cni/net.d/10-lab.conflist",
    JSON.stringify({ cniVersion: "1.0.0", name: "lab", plugins: [bridge] }),
  );
  await server.write("/etc/containerd/config.toml", CONTAINERD_SETTINGS);
  await server.write("/etc/kubeconfig", api.kubeconfig);
  await server.write("/etc/kubelet.json", JSON.stringify(KUBELET));
  await server.run(`sysctl -q net.ipv4.ip_forward=1
    systemd-run --quiet --unit=lab-containerd --property=Type=notify --property=Delegate=yes containerd
    ctr --namespace k8s.io images import --snapshotter native /opt/images.tar
    systemd-run --quiet --unit=kubelet /opt/node/bin/kubelet --config=/etc/kubelet.json --kubeconfig=/etc/kubeconfig \\
      --node-ip=${address}
    systemd-run --quiet --unit=kube-proxy /opt/node/bin/kube-proxy --kubeconfig=/etc/kubeconfig --proxy-mode=nftables \\
      --cluster-cidr=10.244.0.0/16 --conntrack-max-per-core=0`);
  return server;
}
