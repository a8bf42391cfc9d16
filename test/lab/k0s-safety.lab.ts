// lab: about 80 s
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually, k0sStandIn, local, scratch, succeeded } from "./support";
import { K0sLab, refused } from "./support/k0s-lab";

const VERSION = "v1.36.3+k0s.2";
const NODE = "urn:pulumi:lab::keelson::keelson:k0s:K0sCluster$keelson:k0s:Node::home.";
const BY_HAND = `apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
spec:
  api:
    address: 192.0.2.11
  network:
    podCIDR: 10.200.0.0/16
  storage:
    etcd:
      peerAddress: 192.0.2.11
`;

// Always on the stand-in: a real kubelet needs a machine of its own, and these are containers.
describe("k0s on machines that Keelson did not make", function () {
  this.bail(true);
  let lab: K0sLab;
  const readyNodes = async () =>
    Object.entries(await lab.nodes()).flatMap(([name, { ready }]) => (ready ? [name] : []));

  before(async () => {
    const machines = { one: "192.0.2.11", two: "192.0.2.21" };
    lab = await K0sLab.start(await k0sStandIn(VERSION), machines, { controllers: ["one"] });
  });
  afterEach(() => lab.history());
  after(() => lab.stop());

  it("installs nothing from a download with the wrong checksum", async () => {
    lab.files.put(`k0s/${VERSION}/k0s-${VERSION}-amd64`, "something else");
    refused(await lab.project.up(), /download k0s: .*(checksum|digest)/i);
    assert.deepEqual(await lab.leftovers("one"), []);
  });

  it("refuses a cluster that already runs, untouched, and adopts it only with the settings that it has", async () => {
    const one = lab.servers.one!;
    await one.write("/usr/local/bin/k0s", readFileSync(lab.binary.path), "0755");
    await one.write("/etc/k0s/k0s.yaml", BY_HAND);
    await one.run("k0s install controller -c /etc/k0s/k0s.yaml --enable-worker --no-taints; k0s start");
    await eventually("its node", async () => (await one.attempt("k0s kubectl get node one")).code === 0);
    const fingerprint = () =>
      one.run("cat $(find /etc/k0s -type f | sort) /etc/systemd/system/k0s* /var/lib/k0s/pki/ca.crt; pidof k0s");
    const before = await fingerprint();

    lab.project.write("k0s", readFileSync(lab.binary.path));
    lab.project.write("bundle.tar", "images");
    lab.set({ version: undefined, mirror: undefined, binary: "k0s", imageBundle: "bundle.tar" });
    refused(await lab.project.up(), /one has a k0s that was not installed by Keelson, and was left untouched/);
    lab.set({ adopt: true });
    refused(await lab.project.up(), /one: network.podCIDR is 10.200.0.0\/16 and cannot become 10.244.0.0\/16/);
    assert.equal(await fingerprint(), before);

    const authority = await one.run("cat /var/lib/k0s/pki/ca.crt");
    lab.set({ podCidr: "10.200.0.0/16" });
    await lab.upAndConnect();
    assert.deepEqual(await readyNodes(), ["one"]);
    assert.equal(await one.run("cat /var/lib/k0s/pki/ca.crt"), authority);
    assert.equal(await one.run("cat /etc/k0s/k0s.yaml.before-keelson"), BY_HAND.trim());
    assert.equal(await one.run("cat /var/lib/k0s/images/*"), "images");
  });

  it("refuses in preview to rebuild the only controller, or to change the pod range", async () => {
    lab.set({}, { one: { generation: 2 } });
    refused(await lab.project.preview(), /takes away its only controller \(one\)/);
    lab.set({ podCidr: "10.201.0.0/16" }, { one: { generation: 1 } });
    refused(await lab.project.preview(), /network.podCIDR is 10.200.0.0\/16 and cannot become 10.201.0.0\/16/);
    lab.set({ podCidr: "10.200.0.0/16" });
  });

  it("finishes a join during which the engine was killed, and leaves the controller's pods where they are", async () => {
    const two = lab.servers.two!;
    await two.write("/etc/k0s-stand-in.unhealthy", "");
    lab.set({ workers: ["two"], adopt: false });
    const up = lab.project.start("up");
    await up.until("the worker to register", async () => "two" in (await lab.nodes()));
    up.kill();
    await up.done;
    await lab.project.unlock();
    await two.run("rm /etc/k0s-stand-in.unhealthy");

    await lab.up();
    assert.deepEqual(await readyNodes(), ["one", "two"]);
    assert.match(await lab.k0s("one", "token", "list", "--role=worker"), /^No k0s join tokens found/);
    assert.deepEqual(await lab.history(/^(register|reset|stop)/), ["register two", "stop two"]);
  });

  it("resets a replaced node before it joins again, and remembers through a refresh that the join failed", async () => {
    await lab.k0s("one", "kubectl", "drain", "two", "--ignore-daemonsets");
    await lab.servers.two!.write("/etc/k0s-stand-in.unhealthy", "");
    lab.set({ readyTimeout: "2s" });
    refused(await lab.project.up(`--replace=${NODE}two`), /two: wait for node two: gave up after 2 s/);
    assert.deepEqual(await lab.history(/^(reset|found)/), ["reset two"]);
    assert.match(await lab.k0s("one", "token", "list", "--role=worker"), /^No k0s join tokens found/);

    const { changed } = succeeded(await lab.project.preview("--refresh"));
    assert.ok(changed.some(({ urn, op }) => urn === `${NODE}two` && op === "update"));
  });

  it("destroys with a login key that has changed since the last up, and leaves only what it found", async () => {
    const key = `${scratch("key")}/new`;
    await local.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]);
    for (const server of Object.values(lab.servers)) {
      await server.write("/home/ops/.ssh/authorized_keys", readFileSync(`${key}.pub`), "0600");
    }
    lab.set({}, { one: { privateKeyFile: key }, two: { privateKeyFile: key } });
    succeeded(await lab.project.destroy());

    assert.deepEqual(await lab.leftovers("two"), []);
    assert.deepEqual(await lab.leftovers("one"), ["/etc/k0s"]);
    assert.equal(await lab.servers.one!.run("ls /etc/k0s"), "k0s.yaml.before-keelson");
  });
});
