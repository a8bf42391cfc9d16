// lab: about 280 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { writeFiles } from "../support/charts";
import { chartOf } from "./pods/objects";
import { k0sStandIn, KubeApi, kubernetesProvider, succeeded, type Update } from "./support";
import { K0sLab, refused } from "./support/k0s-lab";

const MACHINES = { boss: "192.0.2.11", w1: "192.0.2.21", w2: "192.0.2.22" };
const NO_IMAGE = "/etc/k0s-stand-in.no-image";
const configMap = (name: string, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const ADD_ONS = {
  charts: { app: { path: "app", namespace: "apps", values: { colour: "red" } } },
  manifests: { extras: { namespace: "apps", objects: [configMap("extra")] } },
};

// The stand-in plays k0s's own pods, and passes all that Helm asks on to a real API server.
describe("a k0s cluster with add-ons", function () {
  this.bail(true);
  let lab: K0sLab, api: KubeApi;
  const keelson = (command: string, ...args: string[]) => lab.project.keelson(command, "--stack=lab", ...args);
  const resources = async () => (await lab.project.exportState()).deployment.resources ?? [];
  const revisions = async () => (await api.get("secrets", "-n", "apps", "-l", "owner=helm")).items.length;
  const breakImage = (app: string) => lab.servers.w1!.write(NO_IMAGE, app);
  const assertNamed = (update: Update, cause: RegExp) => {
    refused(update, /gave up after/);
    assert.match(update.errors.join("\n"), cause);
    assert.match(update.warnings.join("\n"), new RegExp(`Waiting for .*${cause.source}`));
  };
  const startApi = async (address: string) => {
    await api?.stop();
    api = await KubeApi.start({ on: await lab.network.host("api", address), port: 6443, controllers: true });
    await lab.servers.boss!.write("/etc/k0s-stand-in.upstream", api.kubeconfig);
  };

  before(async () => {
    const cluster = { controllers: ["boss"], workers: ["w1", "w2"], ...ADD_ONS };
    const plugins = { kubernetes: await kubernetesProvider() };
    lab = await K0sLab.start(await k0sStandIn("v1.36.3+k0s.2"), MACHINES, cluster, { plugins });
    writeFiles(join(lab.project.dir, "app"), chartOf("app", [configMap("app", { colour: "{{ .Values.colour }}" })]));
    await startApi("192.0.2.30");
  });
  afterEach(() => lab.history());
  after(() => lab.stop());

  it("names the pod of a network plugin that does not start", async () => {
    await breakImage("kube-router");
    lab.set({ readyTimeout: "20s" });
    assertNamed(
      await lab.project.up(),
      /pod kube-system\/kube-router-w1 of DaemonSet kube-router cannot pull its image/,
    );
  });

  it("is not ready without DNS, gives its kubeconfig all the same, and installs nothing", async () => {
    await breakImage("kube-dns");
    assertNamed(
      await lab.project.up(),
      /usable: pod kube-system\/coredns-\S+ of Deployment coredns cannot pull its image/,
    );
    assert.match(succeeded(await keelson("kubeconfig", "home", "--output=-")).stdout, /192\.0\.2\.11:6443/);
    assert.equal(await api.get("namespace", "apps"), undefined);
  });

  it("is not ready while the API server cannot reach a kubelet, unless wait is false", async () => {
    await breakImage("konnectivity-agent");
    lab.set({ readyTimeout: "3s" });
    assertNamed(await lab.project.up(), /usable: pod kube-system\/konnectivity-agent-w1 .* cannot pull its image/);
    lab.set({ wait: false });
    await lab.up();
    assert.equal(await revisions(), 1);

    await lab.servers.w1!.run(["rm", NO_IMAGE]);
    lab.set({ wait: true, readyTimeout: "5m" });
    const { changed } = await lab.up();
    assert.deepEqual(
      changed.map(({ type }) => type),
      ["keelson:k0s:Credentials"],
    );
  });

  it("upgrades no release of a state that lacks the newer inputs, and waits for Jobs from its next change", async () => {
    const state = await lab.project.exportState("--show-secrets");
    for (const { type, inputs = {}, outputs = {} } of state.deployment.resources) {
      const keys = ["waitsForJobs", "settings", "usability", "renewOn", "daemons", "rebuilt"];
      for (const key of [...keys, ...(type.endsWith("Rollout") ? ["today"] : [])]) {
        for (const values of [inputs, outputs]) Reflect.deleteProperty(values, key);
      }
    }
    await lab.project.importState(JSON.parse(JSON.stringify(state).replace(/(waitForJobs\\*":)true/g, "$1false")));
    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
    assert.deepEqual((await lab.up()).changes, {});

    lab.set({
      charts: { app: { ...ADD_ONS.charts.app, values: { colour: "blue" } } },
      nodes: { w2: { kubeletArgs: ["--max-pods=50"] } },
    });
    const { changed } = await lab.up();
    assert.ok(changed.some(({ type }) => type === "keelson:k0s:Credentials"));
    assert.equal((await resources()).find(({ type }: any) => type.endsWith(":Release")).inputs.waitForJobs, true);
    assert.equal(await revisions(), 2);
  });

  it("comes back into a lost state with nothing restarted, and its add-ons can be changed afterwards", async () => {
    const extras = (colour: string) => ({ extras: { namespace: "apps", objects: [configMap("extra", { colour })] } });
    lab.set({ manifests: extras("red") });
    await lab.up();
    const uids = async () => (await api.get("configmaps", "-n", "apps")).items.map(({ metadata }: any) => metadata.uid);
    const before = await uids();
    await lab.project.loseState();
    succeeded(await keelson("recover", "--yes"));
    await lab.up();
    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
    assert.deepEqual([await lab.history(/^(stop|reset|drain|join|found)/), await uids()], [[], before]);

    lab.set({ manifests: extras("green") });
    await lab.up();
    assert.equal((await api.get("configmap", "extra", "-n", "apps")).data.colour, "green");
  });

  it("is repaired by one up with a refresh while its API server is down, though a worker leaves too", async () => {
    await lab.k0s("boss", "stop");
    await api.kubectl(["delete", "configmap", "extra", "-n", "apps"]);
    lab.set({ workers: ["w1"], nodes: {} });
    const { output } = succeeded(await keelson("up", "--yes", "--", "--refresh"));
    assert.match(output, /Repairing cluster home first/);
    assert.ok(await api.get("configmap", "extra", "-n", "apps"));
    assert.equal(await revisions(), 3);
    assert.deepEqual(await lab.leftovers("w2"), []);
    assert.match(succeeded(await keelson("status")).stdout, /1 of 1 +36\d days\n[^]*^home\/app +ready$/m);
  });

  it("goes with down while its API server is down, once the user has agreed, and leaves nothing", async () => {
    await lab.k0s("boss", "stop");
    const before = await resources();
    refused(await keelson("down"), /add-ons of cluster home will be erased with it[^]*add --yes/);
    assert.deepEqual(await resources(), before);

    assert.match(succeeded(await keelson("down", "--yes")).stdout, /Will be erased:\n +k0s's data on \w+ +\d+ KiB/);
    assert.deepEqual(await resources(), []);
    for (const name of ["boss", "w1"]) assert.deepEqual(await lab.leftovers(name), []);
  });

  it("gets a network plugin of the user's first, and is judged after it", async () => {
    await startApi("192.0.2.31");
    await breakImage("kube-dns");
    const plugin = { namespace: "kube-system", networkPlugin: true, objects: [configMap("plugin")] };
    lab.set({ cni: "custom", readyTimeout: "20s", manifests: { ...ADD_ONS.manifests, plugin } });
    assertNamed(await lab.project.up(), /usable: pod kube-system\/coredns-/);
    assert.ok(await api.get("configmap", "plugin", "-n", "kube-system"));
    assert.equal(await api.get("namespace", "apps"), undefined);

    await lab.servers.w1!.run(["rm", NO_IMAGE]);
    await lab.up();
    assert.equal(await revisions(), 1);
  });

  it("goes when it leaves the stack file while its API server is down", async () => {
    await lab.k0s("boss", "stop");
    lab.project.edit((config) => delete config["keelson:clusters"]);
    succeeded(await keelson("up", "--yes"));
    for (const name of ["boss", "w1"]) assert.deepEqual(await lab.leftovers(name), []);
  });
});
