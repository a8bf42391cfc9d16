// lab: about 150 s
import assert from "node:assert/strict";
import { join } from "node:path";
import type { SimulatedEsxi } from "../support/esxi";
import { k0sStandIn, serveK0s, succeeded } from "./support";
import { esxiWithContainers } from "./support/esxi-containers";
import { K0sLab, refused } from "./support/k0s-lab";
import { recordState } from "./support/released-state";

// The example's KVM machines move to ESXi. It loses its add-ons and data disks, which these stand-ins cannot take.
describe("examples/k0s-ha.yaml on ESXi clones and a machine that already runs", function () {
  this.bail(true);
  let lab: K0sLab, esxi: SimulatedEsxi, empty: unknown;
  const edit = (change: (machines: any) => void) => lab.project.edit((config) => change(config["keelson:machines"]));
  const steps = (name: string) => lab.servers[name]!.run("cat /home/ops/steps");
  const assertWhole = async () => {
    assert.deepEqual(await lab.etcdMembers("three"), ["one", "three", "two"]);
    const nodes = Object.entries(await lab.nodes()).filter(([, { ready, spec }]) => ready && !spec.unschedulable);
    assert.deepEqual(Object.keys(Object.fromEntries(nodes)), ["worker-1", "worker-2"]);
  };

  before(async () => {
    const plugins = { command: join(__dirname, "command") };
    const binary = await k0sStandIn("v1.36.3+k0s.2");
    lab = await K0sLab.start(binary, { three: "192.0.2.13" }, { controllers: [] }, { plugins });
    const host = await esxiWithContainers(lab, "192.0.2.5");
    (esxi = host.esxi).addVm("debian12-base");
    empty = esxi.snapshot();
    const { mirror } = lab.project.config["keelson:clusters"].home;
    lab.project.example("k0s-ha.yaml", (config) => {
      const { one, worker } = config["keelson:machines"];
      const run = [{ name: "note", command: "test ! -e /etc/k0s && echo before k0s >>steps" }];
      Object.assign(one, { host: "esx", image: "base" });
      Object.assign(worker, { host: "esx", image: "base", count: 2, dataDisks: undefined, run });
      config["keelson:hosts"] = { esx: { ...config["keelson:hosts"].esx, ...host.login } };
      Object.assign(config["keelson:clusters"].home, { mirror, addons: undefined });
    });
  });
  after(() => esxi.stop().then(() => lab.stop()));

  it("comes up in one run, with run steps before each join, behind its virtual address", async () => {
    const { home } = await lab.upAndConnect();
    assert.equal(home.endpoint, "https://192.0.2.10:6443");
    await assertWhole();
    assert.equal(await steps("worker-1"), "before k0s");
    assert.deepEqual(await lab.history(/^(found|join)/), ["found one", "join two", "join three"]);
    await recordState(lab.project, "k0s-ha");
  });

  it("restarts members for more CPUs one at a time, workers after a drain", async () => {
    edit(({ two, worker }) => ([two.cpus, worker.cpus] = [3, 6]));
    await lab.up();

    const cpus = ["two", "worker-1", "worker-2"].map((name) => esxi.vmx(`lab-${name}`).numvcpus);
    assert.deepEqual(cpus, ["3", "6", "6"]);
    const turn = (name: string) => ["drain", "stop", "uncordon"].map((event) => `${event} ${name}`);
    assert.deepEqual(await lab.history(/^(drain|stop|uncordon)/), [
      "stop two",
      ...turn("worker-1"),
      ...turn("worker-2"),
    ]);
    await assertWhole();
  });

  it("rebuilds the first controller and a worker, which join the cluster that is there", async () => {
    edit(({ one, worker }) => {
      one.generation = 2;
      Object.assign(worker, { count: undefined, instances: { "worker-1": { generation: 2 }, "worker-2": {} } });
    });
    await lab.up();

    assert.deepEqual(await lab.history(/^(found|join|leave)/), ["leave one", "join one"]);
    assert.equal(await steps("worker-1"), "before k0s");
    await assertWhole();
  });

  it("comes back into a lost state with nothing restarted or run again, and says how to let a new key in", async () => {
    const vrrp = () => lab.servers.one!.run("grep -o 'authPass: .*' /etc/k0s/k0s.yaml | cut -d' ' -f2");
    const starts = () => esxi.host.vms.map((vm) => vm.starts);
    const before = [starts(), await vrrp()];
    await lab.history();
    await lab.project.loseState();
    for (const name of ["one", "worker-1", "worker-2"]) {
      await lab.servers[name]!.run([
        "sh",
        "-c",
        'printf "\\n%s\\n" "$0" >>/home/ops/.ssh/authorized_keys',
        lab.network.publicKey,
      ]);
    }
    const { output } = await lab.project.keelson("recover", "--yes");
    const command = /new one onto two:[^]*?run this there as ops: (echo .*authorized_keys)/.exec(output)?.[1];
    assert.ok(command, output);
    await lab.servers.two!.run(["su", "ops", "-c", `echo >>~/.ssh/authorized_keys; ${command}`]);
    succeeded(await lab.project.keelson("recover", "--yes"));
    await lab.up();

    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
    assert.deepEqual([starts(), await vrrp(), await lab.history(/^(stop|reset|drain|join|found)/)], [...before, []]);
    assert.ok(JSON.stringify(await lab.project.exportState("--show-secrets")).includes(await vrrp()));
    assert.equal(await lab.servers.one!.run("grep -c keelson-deploy /home/ops/.ssh/authorized_keys"), "1");
    assert.equal(await steps("worker-1"), "before k0s");
  });

  it("drains and rebuilds several members in turn, each back before the next, though k0s is upgraded too", async () => {
    await lab.history();
    edit(({ two, worker }) => {
      two.generation = 2;
      worker.instances = { "worker-1": { generation: 3 }, "worker-2": { generation: 2 } };
    });
    const next = await serveK0s(lab.files, await k0sStandIn("v1.37.0+k0s.0"));
    lab.project.edit((config) => Object.assign(config["keelson:clusters"].home, next));
    await lab.up("--skip-preview=false");

    const turns = [
      "leave two",
      "join two",
      "drain worker-1",
      "register worker-1",
      "drain worker-2",
      "register worker-2",
    ];
    const upgrade = ["drain worker-1"];
    assert.deepEqual(await lab.history(/^(leave|join|drain|register)/), [...turns, ...upgrade]);
    for (const name of ["two", "worker-1", "worker-2"]) assert.equal((await lab.status(name)).Version, next.version);
    assert.equal(await steps("worker-2"), "before k0s");
    await assertWhole();
    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
  });

  it("erases no member that cannot be drained, and lets its generation be put back", async () => {
    const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    await lab.kubectl(["create", "--raw", budgets, "-f", "-"], {
      metadata: { name: "all" },
      spec: { maxUnavailable: 0 },
    });
    await lab.servers["worker-2"]!.write("/root/witness", "kept");
    lab.project.edit((config) => (config["keelson:clusters"].home.drainTimeout = "1s"));
    edit(({ worker }) => (worker.instances["worker-2"].generation = 3));
    refused(await lab.project.up(), /drain worker-2: /);

    edit(({ worker }) => (worker.instances["worker-2"].generation = 2));
    await lab.up();
    assert.equal(await lab.servers["worker-2"]!.run("cat /root/witness"), "kept");
    await assertWhole();
  });

  it("erases no controller whose rebuild was refused, when a second one is raised to mend it", async () => {
    await lab.k0s("two", "stop");
    await lab.servers.two!.run("mv /usr/local/bin/k0s /usr/local/bin/broken; echo >/usr/local/bin/k0s");
    await lab.servers.one!.write("/root/witness", "kept");
    lab.project.edit((config) => (config["keelson:clusters"].home.readyTimeout = "5s"));
    edit(({ one }) => (one.generation = 3));
    refused(await lab.project.up(), /two not ready, so a restart would cost etcd its quorum/);
    edit(({ two }) => (two.generation = 3));
    refused(await lab.project.up(), /one was not rebuilt: .* Put its generation back to 2/);

    lab.project.edit((config) => (config["keelson:clusters"].home.readyTimeout = "5m"));
    edit(({ one }) => (one.generation = 2));
    await lab.up();
    assert.equal(await lab.servers.one!.run("cat /root/witness"), "kept");
    await assertWhole();
  });

  it("leaves the host and the other machine as they were", async () => {
    succeeded(await lab.project.destroy());
    assert.deepEqual(esxi.snapshot(), empty);
    assert.deepEqual(await lab.leftovers("three"), []);
  });
});
