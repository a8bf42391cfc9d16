// lab: about 20 s
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { checkout, eventually, FileServer, KubeApi, LabNetwork, local, Server } from "./support";

describe("the lab", () => {
  let network: LabNetwork;
  before(async () => void (network = await LabNetwork.create()));
  after(() => network.stop());

  it("serves files and names to the laptop, which has no way out", async () => {
    const files = await FileServer.start(network.gateway, 80);
    files.put("a/b.txt", "hello");
    await network.addName("files.example", network.gateway.address);
    const fetch = "fetch('http://files.example/a/b.txt').then((r) => r.text()).then(console.log)";
    assert.equal(await network.laptop.run([process.execPath, "-e", fetch]), "hello");
    assert.doesNotMatch(await network.gateway.run("ip route"), /default/);
    await files.stop();
  });

  it("starts a server where ops may sudo, and that keeps its files over a power cut", async () => {
    const server = await Server.start(network, { name: "plain", address: "192.0.2.13" });
    await network.laptop.run(["ssh", "-oBatchMode=yes", server.ssh, "hostname | sudo tee /etc/mark"]);
    await server.powerOff();
    await server.powerOn();
    assert.equal(await server.run("cat /etc/mark"), "plain");
    await server.stop();
  });

  it("starts a hypervisor where ops has libvirt, and no sudo", async () => {
    const server = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    const asOps = (command: string) => network.laptop.attempt(["ssh", "-oBatchMode=yes", server.ssh, command]);
    const started = await asOps("virsh -c qemu:///system net-start default");
    assert.equal(started.code, 0, started.output);
    assert.match(await server.run("iptables -t nat -S"), /MASQUERADE/);
    assert.match(await server.run("ip -brief address show br0"), /192\.0\.2\.2/);
    assert.notEqual((await asOps("sudo -n true")).code, 0);

    await server.mountTmpfs("/srv/small", "1M");
    assert.match((await server.attempt("head -c 2M /dev/zero >/srv/small/file")).output, /No space left/);
    await server.stop();
  });

  it("starts a Kubernetes API server that can delete a namespace", async () => {
    const api = await KubeApi.start({ controllers: true });
    await api.kubectl(["create", "namespace", "brief"]);
    await api.kubectl(["delete", "namespace", "brief"]);
    assert.equal(await api.get("namespace", "brief"), undefined);
    await api.stop();
  });

  it("cleans up after a test that is killed, and only after that one", async () => {
    const script = `const { LabNetwork, Server } = require("./test/lab/support");
      LabNetwork.create()
        .then((network) => Server.start(network, { name: "doomed", address: "192.0.2.13" }))
        .then((server) => console.log(server.host.namespace, "is up"))`;
    const test = local.start([process.execPath, "--require", "./bin/typescript.js", "-e", script], { cwd: checkout });
    await test.waitFor(/is up/);
    const run = /keelson-\w{6}/.exec(test.output)![0];
    await test.kill();
    await eventually("the run's folder to go", () => !existsSync(`/var/tmp/${run}`));
    assert.deepEqual(
      readdirSync("/run/netns").filter((name) => name.startsWith(run)),
      [],
    );
    assert.equal(await local.run(["find", "/sys/fs/cgroup", "-maxdepth", "2", "-name", `${run}-*`]), "");
    assert.equal(await network.laptop.run("echo alive"), "alive");
  });
});
