// lab: about 60 s
import assert from "node:assert/strict";
import { join } from "node:path";
import type { SimulatedEsxi } from "../support/esxi";
import { k0sStandIn, succeeded } from "./support";
import { esxiWithContainers } from "./support/esxi-containers";
import { K0sLab } from "./support/k0s-lab";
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

  it("leaves the host and the other machine as they were", async () => {
    succeeded(await lab.project.destroy());
    assert.deepEqual(esxi.snapshot(), empty);
    assert.deepEqual(await lab.leftovers("three"), []);
  });
});
