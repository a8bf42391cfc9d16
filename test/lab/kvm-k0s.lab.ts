// lab: about 500 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { FileServer, guestImage, kubernetes, LabNetwork, LabProject, Server, succeeded } from "./support";
import { serveK0s } from "./support/k0s";
import { holdings, serveImage, stepsOf } from "./support/kvm";
import { recordState } from "./support/released-state";

describe("examples/kvm-k0s.yaml on two libvirt servers", () => {
  let network: LabNetwork, project: LabProject, servers: Server[], initial: unknown, kubeconfig: string;
  const nodes = async () => {
    const command = [join(await kubernetes(), "kubectl"), "--kubeconfig=kubeconfig", "get", "nodes", "--output=json"];
    const { items } = JSON.parse(succeeded(await project.run(command)).stdout);
    const ready = (node: any) => node.status.conditions.find(({ type }: any) => type === "Ready").status;
    return items.map((node: any) => [node.metadata.name, ready(node), node.spec?.unschedulable ?? false]);
  };

  before(async () => {
    network = await LabNetwork.create();
    const files = await FileServer.start(network.gateway);
    servers = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true }),
    ]);
    initial = await Promise.all(servers.map(holdings));
    const [image, release] = [await serveImage(files, await guestImage()), await serveK0s(files)];
    project = await LabProject.create({ on: network.laptop });
    project.example("kvm-k0s.yaml", (config) => {
      config["keelson:access"].sshKeys.push(network.publicKey);
      config["keelson:images"].debian = image;
      // Emulated guests on a busy machine can take several times as long as real ones.
      Object.assign(config["keelson:clusters"].home, release, { readyTimeout: "20m" });
      for (const machine of Object.values<any>(config["keelson:machines"])) machine.bootTimeout = "20m";
    });
  });
  after(() => network.stop());

  it("boots both guests and gives a working kubeconfig in one up", async () => {
    succeeded(await project.up("--skip-preview=false"));
    const { machines, clusters } = await project.outputs();
    project.write("kubeconfig", (kubeconfig = clusters.home.kubeconfig));

    assert.deepEqual(machines.worker, {
      host: "right",
      address: "192.0.2.21",
      addresses: ["192.0.2.21"],
      ssh: "ssh ops@192.0.2.21",
    });
    assert.equal(clusters.home.endpoint, "https://192.0.2.11:6443");
    assert.deepEqual(await nodes(), [["worker", "True", false]]);
    await recordState(project, "kvm-k0s");
  });

  it("changes nothing on a second up, nor on a refresh", async () => {
    assert.deepEqual(stepsOf(succeeded(await project.up("--refresh"))), []);
    assert.equal((await project.outputs()).clusters.home.kubeconfig, kubeconfig);
  });

  it("restarts a member for more memory, after a drain, and replaces nothing", async () => {
    project.edit((config) => (config["keelson:machines"].worker.memory = "3GiB"));
    const preview = succeeded(await project.preview());
    assert.deepEqual(Object.keys(preview.changes), ["update"]);
    assert.match(preview.warnings.join(), /memory needs a restart of the machine, after its cluster has drained it/);

    assert.match(succeeded(await project.up()).output, /drain[^]*stop the VM lab-worker/);
    assert.match(await servers[1]!.virsh("dominfo", "lab-worker"), /running[^]*Max memory: +3145728 KiB/);
    assert.deepEqual(await nodes(), [["worker", "True", false]]);
  });

  it("leaves both servers as they were", async () => {
    succeeded(await project.destroy());
    assert.deepEqual(await Promise.all(servers.map(holdings)), initial);
  });
});
