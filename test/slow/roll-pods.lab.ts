// lab: about 150 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { deployment, service, serving } from "../lab/pods/objects";
import { checkout, eventually, k0sStandIn, kubernetes, PodCluster, Server, succeeded } from "../lab/support";
import { K0sLab, refused } from "../lab/support/k0s-lab";
import { kubernetesNode } from "../lab/support/tools";

const KUBE_PROXY = `/opt/node/bin/kube-proxy --kubeconfig=/etc/kubeconfig --proxy-mode=nftables \\
  --cluster-cidr=10.244.0.0/16 --conntrack-max-per-core=0`;
/** As k0s does, this runs containerd, kube-proxy and the kubelet. After a boot it waits for the lab's own mounts. */
const REAL_WORKER = `#!/bin/sh -e
until findmnt /proc/sys/kernel/panic_on_oops >/dev/null; do sleep 0.2; done
systemctl is-active --quiet lab-containerd ||
  systemd-run --quiet --unit=lab-containerd --property=Type=notify --property=Delegate=yes containerd
systemctl is-active --quiet kube-proxy || systemd-run --quiet --unit=kube-proxy ${KUBE_PROXY}
exec /opt/node/bin/kubelet --config=/etc/kubelet.json --kubeconfig=/etc/kubeconfig --node-ip="$1"
`;
const REAL_KUBECTL = `#!/bin/sh
[ "$1" = kubectl ] || exec /usr/local/bin/k0s.stand-in "$@"
shift; exec /opt/kubernetes/kubectl --kubeconfig=/etc/kubeconfig "$@"
`;

// The stand-in joins the members. Then a real kubelet takes its place on each worker, and real kubectl on the controller.
describe("keelson roll, with real pods", function () {
  this.bail(true);
  let lab: K0sLab, cluster: PodCluster, client: Server, url: string;
  const kubectl = (args: string[], input?: object) => cluster.api.kubectl(args, input && JSON.stringify(input));
  const roll = (...args: string[]) => lab.project.keelson("roll", "home", "--yes", ...args);
  const webPods = async () => JSON.parse(await kubectl(["get", "pods", "--selector=app=web", "-o", "json"])).items;
  const budget = (minAvailable: number) =>
    kubectl(["apply", "-f", "-"], {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "web" },
      spec: { minAvailable, selector: { matchLabels: { app: "web" } } },
    });

  before(async () => {
    lab = await K0sLab.start(await k0sStandIn("v1.34.3+k0s.0"), {}, { controllers: [] });
    cluster = await PodCluster.start(lab.network);
    const head = await lab.boot("head", "192.0.2.11", { readOnlyBinds: { [await kubernetes()]: "/opt/kubernetes" } });
    for (const node of cluster.nodes) await (lab.servers[node.name] = node).run("systemctl stop kubelet");
    const flags = ["--disable-components=network-provider,kube-proxy,coredns"];
    lab.set({ controllers: ["head"], workers: ["one", "two"], nodes: { head: { flags } }, drainTimeout: "2m" });
    await lab.up();

    await head.write("/etc/kubeconfig", cluster.api.kubeconfig);
    await head.run("mv /usr/local/bin/k0s /usr/local/bin/k0s.stand-in");
    await head.write("/usr/local/bin/k0s", REAL_KUBECTL, "0755");
    for (const node of cluster.nodes) {
      await node.write("/usr/local/bin/real-worker", REAL_WORKER, "0755");
      const unit = `[Service]\nExecStart=\nExecStart=/usr/local/bin/real-worker ${node.address}\n`;
      await node.write("/etc/systemd/system/k0sworker.service.d/real.conf", unit);
      await node.run("systemctl daemon-reload; systemctl restart k0sworker");
    }

    // A client on a node would be rebooted with it. This one finds the Service through a kube-proxy of its own.
    const readOnlyBinds = { [join(await kubernetesNode(), "..")]: "/opt/node" };
    client = await Server.start(lab.network, { name: "client", address: "192.0.2.30", readOnlyBinds });
    await client.host.ip(...[1, 2].map((number) => `route add 10.244.${number}.0/24 via 192.0.2.2${number}`));
    await client.write("/etc/kubeconfig", cluster.api.kubeconfig);
    await client.run(`systemd-run --quiet --unit=kube-proxy ${KUBE_PROXY} --hostname-override=one`);

    // It takes a while to start, and goes on answering until the Service has let go of it.
    const container = {
      lifecycle: { preStop: { sleep: { seconds: 8 } } },
      readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 },
    };
    const web = deployment("web", `sleep 5; ${serving("web")}`, container, { terminationGracePeriodSeconds: 9 });
    const items = [{ ...web, spec: { ...web.spec, replicas: 2 } }, service("web", {})];
    await kubectl(["apply", "-f", "-"], { apiVersion: "v1", kind: "List", items });
    await budget(1);
    await kubectl(["rollout", "status", "deployment/web", "--timeout=180s"]);
    url = `http://${(await cluster.api.get("service", "web")).spec.clusterIP}/`;
    const ask = `require("http").get(process.argv[1], { signal: AbortSignal.timeout(2000) }, () => process.exit(0))`;
    await eventually(
      "the Service",
      async () => (await client.host.attempt([process.execPath, "-e", ask, url])).code === 0,
    );
  });
  after(() => lab.stop());

  it("loses no request while it patches and reboots every node", async () => {
    const bootIds = async () => (await kubectl(["get", "nodes", "-o", "jsonpath={..nodeInfo.bootID}"])).split(" ");
    const [boots, pods] = [await bootIds(), await webPods()];
    const requests = client.host.start([process.execPath, join(checkout, "test/acceptance/k0s/requests.js"), url]);
    succeeded(await roll("--run", "touch /root/patched", "--reboot"));
    const { sent, lost } = JSON.parse((await requests.kill("SIGTERM")).stdout);

    console.log(`      ${sent} requests, ${lost.length} lost`);
    assert.deepEqual(lost, []);
    assert.ok(sent > 100, `only ${sent} requests`);
    for (const id of await bootIds()) assert.ok(!boots.includes(id));
    const names = pods.map(({ metadata }: any) => metadata.name);
    for (const { metadata } of await webPods()) assert.ok(!names.includes(metadata.name));
    for (const node of cluster.nodes) await node.run("test -e /root/patched");
    assert.equal(await kubectl(["get", "nodes", "-o", "jsonpath={..unschedulable}"]), "");
  });

  it("stops at a real disruption budget, names it, and leaves the node in service", async () => {
    await budget(2);
    lab.set({ drainTimeout: "3s" });
    // The timeout is only stored, so this contacts no member.
    await lab.up();
    refused(await roll("--run", "true"), /drain one: .*the disruption budget web allows no disruption/);
    assert.equal(await kubectl(["get", "nodes", "-o", "jsonpath={..unschedulable}"]), "");
  });
});
