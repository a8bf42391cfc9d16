// lab: about 110 s
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { k0sStandIn, local, serveK0s, succeeded } from "./support";
import { K0sLab, refused } from "./support/k0s-lab";

const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
const UNHEALTHY = "/etc/k0s-stand-in.unhealthy";
const MACHINES = { boss: "192.0.2.11", w1: "192.0.2.21", w2: "192.0.2.22", w3: "192.0.2.23" };
const [OLD, NEW] = ["v1.35.1+k0s.0", "v1.36.3+k0s.2"];

// Always on the stand-in: a real kubelet needs a machine of its own, and these are containers.
describe("k0s workers", function () {
  this.bail(true);
  let lab: K0sLab;
  const versions = () => Promise.all(Object.keys(MACHINES).map(async (name) => (await lab.status(name)).Version));
  const assertInService = async (...names: string[]) => {
    const nodes = Object.entries(await lab.nodes());
    const seen = nodes.map(([name, { ready, spec }]) => ({ name, ready, cordoned: Boolean(spec.unschedulable) }));
    assert.deepEqual(
      seen,
      names.map((name) => ({ name, ready: true, cordoned: false })),
    );
  };

  before(async () => {
    const nodes = { w1: { labels: { disk: "ssd", old: "yes" }, taints: ["gpu=yes:NoSchedule"] } };
    lab = await K0sLab.start(await k0sStandIn(OLD), MACHINES, {
      controllers: ["boss"],
      workers: ["w1", "w2", "w3"],
      nodes,
      config: { api: { extraArgs: { "oidc-client-id": { secret: "oidc" } } } },
    });
    await lab.project.setSecret("oidc", "MARKER-oidc");
    await lab.project.setSecret("key", readFileSync(`${lab.network.laptop.home}/.ssh/id_ed25519`, "utf8"));
    lab.set({}, { boss: { privateKey: { secret: "key" } } });
  });
  afterEach(() => lab.history());
  after(() => lab.stop());

  it("join with tokens that are revoked, show and store no secret, and a second run changes nothing", async () => {
    const first = await lab.upAndConnect();
    await assertInService("w1", "w2", "w3");
    assert.match(await lab.k0s("boss", "token", "list", "--role=worker"), /^No k0s join tokens found/);
    assert.equal(lab.files.requests.filter((request) => request.endsWith("-amd64")).length, 1);
    assert.doesNotMatch(first.output + JSON.stringify(await lab.project.exportState()), /H4sI|client-key-data/);
    const stored = await local.run([
      "find",
      new URL(lab.project.backend).pathname,
      "-type",
      "f",
      "-exec",
      "cat",
      "{}",
      "+",
    ]);
    assert.match(stored, /keelson:k0s:Node/);
    assert.doesNotMatch(first.output + stored, /H4sIAAAA|client-key-data|MARKER|PRIVATE KEY/);
    assert.match(await lab.servers.boss!.run("cat /etc/k0s/k0s.yaml"), /MARKER-oidc/);

    const second = await lab.upAndConnect();
    assert.deepEqual(second.changes, {});
    assert.equal(second.home.kubeconfig, first.home.kubeconfig);
  });

  it("take new labels and taints with no restart, and keep those that others set", async () => {
    await lab.k0s("boss", "kubectl", "label", "node", "w1", "theirs=kept");
    lab.set({ nodes: { w1: { labels: { disk: "nvme" }, taints: ["slow:PreferNoSchedule"] } } });
    const { changed } = await lab.up();

    assert.deepEqual(
      changed.map(({ name }) => name),
      ["home.w1"],
    );
    const { metadata, spec } = (await lab.nodes()).w1;
    assert.deepEqual(metadata.labels, { "kubernetes.io/hostname": "w1", disk: "nvme", theirs: "kept" });
    assert.deepEqual(spec.taints, [{ key: "slow", effect: "PreferNoSchedule" }]);
    assert.deepEqual(await lab.history(/^stop/), []);
  });

  it("wait for a disruption budget, and stay in service when it holds", async () => {
    const budget = {
      metadata: { name: "strict" },
      spec: { maxUnavailable: 0, selector: { matchLabels: { app: "db" } } },
    };
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    const pod = { metadata: { name: "db-0", labels: { app: "db" } }, spec: { nodeName: "w1" }, status };
    await lab.kubectl(["create", "--raw", "/api/v1/namespaces/default/pods", "-f", "-"], pod);
    await lab.kubectl(["create", "--raw", BUDGETS, "-f", "-"], budget);
    lab.set({ ...(await serveK0s(lab.files, await k0sStandIn(NEW))), drainTimeout: "1s" });
    const update = await lab.project.up();
    refused(
      update,
      /drain w1: gave up after 1 s: pod default\/db-0 cannot be evicted, as the disruption budget strict allows no/,
    );
    assert.equal(update.errors.filter((text) => /budget/.test(text)).length, 1, update.output);
    assert.doesNotMatch(update.output, /error when evicting/);

    assert.deepEqual(await versions(), [NEW, OLD, OLD, OLD]);
    await assertInService("w1", "w2", "w3");
    await lab.kubectl(["delete", "--raw", `${BUDGETS}/strict`]);
  });

  it("upgrade in batches, stop at the first that is unhealthy, and resume", async () => {
    await lab.servers.w2!.run(`mkdir -p /etc/systemd/system/k0sworker.service.d
      printf '[Service]\\nExecStartPre=/usr/bin/touch ${UNHEALTHY}\\n' >/etc/systemd/system/k0sworker.service.d/fault.conf`);
    lab.set({ batchSize: 2, readyTimeout: "8s", drainTimeout: "1m" });
    refused(await lab.project.up(), /w2: wait for node w2: gave up after 8 s waiting for node w2 to be Ready/);
    assert.deepEqual(await versions(), [NEW, NEW, NEW, OLD]);
    assert.deepEqual(await lab.history(/ w1$/), ["cordon w1", "drain w1", "stop w1", "start w1", "uncordon w1"]);

    await lab.servers.w2!.run(`rm -r ${UNHEALTHY} /etc/systemd/system/k0sworker.service.d; systemctl daemon-reload`);
    lab.set({ readyTimeout: "5m" });
    await lab.up();
    assert.deepEqual(await versions(), [NEW, NEW, NEW, NEW]);
    assert.deepEqual(await lab.history(/^(stop|uncordon)/), ["stop w2", "uncordon w2", "stop w3", "uncordon w3"]);
    await assertInService("w1", "w2", "w3");
  });

  it("show a stopped service, a wrong version and a missing node to refresh, and up repairs them", async () => {
    await lab.k0s("w1", "stop");
    await lab.k0s("w2", "stop");
    const { path } = await k0sStandIn(OLD);
    await lab.servers.w2!.write("/usr/local/bin/k0s", readFileSync(path), "0755");
    await lab.k0s("w2", "start");
    await lab.k0s("boss", "kubectl", "drain", "w3", "--ignore-daemonsets");
    await lab.k0s("boss", "kubectl", "delete", "node", "w3");

    succeeded(await lab.project.refresh());
    const { resources } = (await lab.project.exportState()).deployment;
    const drifted = resources.filter(({ outputs }: any) => outputs?.ready === false);
    const found = drifted.map(
      ({ outputs }: any) =>
        `${outputs.machine ?? outputs.cluster}: ${outputs.condition ?? outputs.installedVersion ?? "not usable"}`,
    );
    assert.deepEqual(found.sort(), ["home: not usable", "w1: stopped", `w2: ${OLD}`, "w3: node missing"]);

    await lab.up();
    assert.deepEqual(await versions(), [NEW, NEW, NEW, NEW]);
    await assertInService("w1", "w2", "w3");
  });

  it("are drained and deleted before they are reset; a lost one is forgotten, and a renamed one left alone", async () => {
    await lab.history();
    await lab.servers.w2!.powerOff();
    const renamed = { ssh: lab.servers.w1!.ssh, renamedFrom: "w1" };
    lab.set({ workers: ["first", "w2"], nodes: {} }, { first: renamed, w2: { lost: true } });
    await lab.up();

    await assertInService("w1");
    assert.deepEqual(await lab.history(/^(drain|delete-node|stop|reset)/), [
      "drain w3",
      "delete-node w2",
      "delete-node w3",
      "stop w3",
      "reset w3",
    ]);
    assert.deepEqual(await lab.leftovers("w3"), []);
  });

  it("go on working when the controller that they joined through is replaced", async () => {
    lab.set({ controllers: ["boss", "w3"], workers: ["first"] });
    await lab.up();
    lab.set({ controllers: ["w3"] });
    await lab.upAndConnect();

    assert.deepEqual(await lab.etcdMembers("w3"), ["w3"]);
    assert.deepEqual(await lab.leftovers("boss"), []);
    await assertInService("w1");
  });
});
