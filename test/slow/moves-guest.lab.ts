// lab: about 900 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { FileServer, guestImage, kubernetes, LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { K0S_JOURNAL, serveK0s } from "../lab/support/k0s";
import { holdings, stepsOf } from "../lab/support/kvm";

const IDENTITY = `sha256sum ~/known /srv/data/known; findmnt -no TARGET /srv/data; hostname
sudo cat /etc/machine-id /etc/ssh/ssh_host_*.pub /var/lib/cloud/data/instance-id
ip -brief link | awk '/^enx/ { print $1, $3 }'; ip -4 -brief address | awk '/^enx/ { print $1, $3 }'`;

describe("two k0s workers on real guests that move between libvirt servers", () => {
  let network: LabNetwork;
  before(async () => void (network = await LabNetwork.create()));
  after(() => network.stop());

  it("are drained in turn, boot with the bytes of their disks, and are Ready again", async () => {
    const files = await FileServer.start(network.gateway);
    const [left, right, control] = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true }),
      Server.start(network, { name: "control", address: "192.0.2.11" }),
    ]);
    const project = await LabProject.create({ on: network.laptop });
    const worker = {
      host: "left",
      cpus: 1,
      memory: "1GiB",
      disk: "4GiB",
      bootTimeout: "20m",
      networks: [{ name: "lan", address: "192.0.2.21/24" }],
      dataDisks: { data: { size: "128MiB", mount: "/srv/data", retain: false } },
    };
    const second = { ...worker, networks: [{ name: "lan", address: "192.0.2.22/24" }], dataDisks: {} };
    const members = { controllers: ["control"], workers: ["worker", "second"], controllersRunWorkloads: true };
    project.configure({
      "keelson:access": { user: "ops", sshKeys: [network.publicKey] },
      "keelson:hosts": { left: { kind: "kvm", uri: left.uri }, right: { kind: "kvm", uri: right.uri } },
      "keelson:images": { debian: { file: await guestImage() } },
      "keelson:networks": { lan: { mode: "existing", bridge: "br0", gateway: "192.0.2.1", dns: ["192.0.2.1"] } },
      "keelson:machines": { control: { ssh: control.ssh }, worker, second },
      "keelson:clusters": {
        home: { kind: "k0s", version: "v1.36.3+k0s.2", ...members, ...(await serveK0s(files)), readyTimeout: "20m" },
      },
    });
    succeeded(await project.up());
    const inGuest = (command: string) =>
      network.laptop.run(["ssh", "-oStrictHostKeyChecking=accept-new", "ops@192.0.2.21", `set -e; ${command}`]);
    await inGuest("head -c 4M /dev/urandom >~/known; head -c 4M /dev/urandom | sudo tee /srv/data/known >/dev/null");
    project.write("kubeconfig", (await project.outputs()).clusters.home.kubeconfig);
    const node = async () => {
      const kubectl = [join(await kubernetes(), "kubectl"), "--kubeconfig=kubeconfig"];
      const { stdout } = succeeded(await project.run([...kubectl, "get", "node", "worker", "--output=json"]));
      const { metadata, spec, status } = JSON.parse(stdout);
      return [metadata.uid, status.conditions.find(({ type }: any) => type === "Ready").status, !!spec?.unschedulable];
    };
    const [identity, [uid]] = [await inGuest(IDENTITY), await node()];

    const editBoth = (change: object) =>
      project.edit((config) =>
        members.workers.forEach((name) => Object.assign(config["keelson:machines"][name], change)),
      );
    editBoth({ host: "right", movedFrom: "left" });
    const { output } = succeeded(await project.up("--skip-preview=false"));
    assert.equal(await inGuest(IDENTITY), identity);
    assert.deepEqual(await node(), [uid, "True", false]);
    assert.deepEqual((await right.virsh("list", "--name")).trim().split("\n").sort(), ["lab-second", "lab-worker"]);
    const turns = control.written(K0S_JOURNAL).match(/\b(drain|uncordon) \w+/g);
    assert.deepEqual(turns, ["drain worker", "uncordon worker", "drain second", "uncordon second"]);
    const { domains, files: kept } = await holdings(left);
    assert.deepEqual([domains, kept.filter((file) => /-(worker|second)\./.test(file))], [[], []]);
    assert.match(output, /it moves from left to right: .* after its cluster has drained it/);
    assert.match(output, /drain worker[^]*copy the root disk of worker/);

    assert.deepEqual(stepsOf(succeeded(await project.preview())), []);
    editBoth({ movedFrom: undefined });
    assert.deepEqual(stepsOf(succeeded(await project.preview())), []);
  });
});
