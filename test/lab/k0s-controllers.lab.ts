// lab: about 120 s
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { eventually, k0sBinary, k0sUpgrade, serveK0s, succeeded } from "./support";
import { K0sLab, refused } from "./support/k0s-lab";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const MACHINES = { a: "192.0.2.11", b: "192.0.2.12", c: "192.0.2.13" };
// A k0s built with no embedded programs has no konnectivity server.
const flags = ["--disable-components=konnectivity-server"];
const nodesOf = (...names: string[]) => Object.fromEntries(names.map((name) => [name, { flags }]));

describe("a k0s control plane through its life", function () {
  this.bail(true);
  let lab: K0sLab;
  let upgraded: string;
  const controllers = (...names: string[]) => lab.set({ controllers: names, nodes: nodesOf(...names) });
  const pids = (...names: string[]) => Promise.all(names.map(async (name) => (await lab.status(name)).Pid));
  const backups = () => {
    const folder = join(lab.project.dir, ".keelson/backups/lab");
    return readdirSync(folder).map((name) => join(folder, name));
  };
  const assertDataKept = async () => {
    const read = () => lab.kubectl(["get", "--raw", `${CONFIG_MAPS}/witness`]);
    assert.deepEqual(JSON.parse(await eventually("the ConfigMap", read, 90)).data, { written: "at the start" });
  };
  /** The real k0s keeps no journal. */
  const assertHistory = async (pattern: RegExp, expected: string[]) => {
    const history = await lab.history(pattern);
    if (!lab.binary.real) assert.deepEqual(history, expected);
  };

  before(async () => {
    const cluster = { controllers: ["a"], nodes: nodesOf("a"), controllersRunWorkloads: false };
    lab = await K0sLab.start(await k0sBinary(), MACHINES, cluster);
  });
  afterEach(() => lab.history());
  after(() => lab.stop());

  it("starts on one controller, with a kubeconfig that works from the deployer", async () => {
    const { home } = await lab.upAndConnect("--skip-preview=false");
    assert.equal(home.endpoint, "https://192.0.2.11:6443");
    const witness = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "witness" },
      data: { written: "at the start" },
    };
    await lab.kubectl(["create", "--raw", CONFIG_MAPS, "-f", "-"], witness);
    await assertDataKept();
  });

  it("grows to three, one at a time, and moves the kubeconfig to the virtual address", async () => {
    controllers("a", "b", "c");
    lab.set({ virtualAddress: "192.0.2.10/24" });
    const { home, changes } = await lab.upAndConnect();

    assert.equal(changes.replace, undefined);
    assert.equal(home.endpoint, "https://192.0.2.10:6443");
    assert.deepEqual(await lab.etcdMembers("c"), ["a", "b", "c"]);
    assert.match(await lab.k0s("b", "token", "list", "--role=controller"), /^No k0s join tokens found/);
    assert.equal(lab.files.requests.filter((request) => request.endsWith("-amd64")).length, 1);
    await assertHistory(/^(join|found|stop)/, ["join b", "join c", "stop a"]);
    await assertDataKept();
  });

  it("evicts a rebuilt first controller and has it join the survivors, at its old address", async () => {
    const before = await pids("b", "c");
    await lab.boot("a");
    await lab.up("--refresh");

    assert.deepEqual(await lab.etcdMembers("a"), ["a", "b", "c"]);
    assert.deepEqual(await pids("b", "c"), before);
    await assertHistory(/^(join|found|leave)/, ["leave a", "join a"]);
    await assertDataKept();
  });

  it("backs up, and then upgrades the controllers singly", async () => {
    const next = await serveK0s(lab.files, await k0sUpgrade());
    upgraded = next.version;
    lab.set(next);
    await lab.up();

    for (const name of ["a", "b", "c"]) assert.equal((await lab.status(name)).Version, upgraded);
    assert.deepEqual(
      backups().map((file) => statSync(file).mode & 0o777),
      [0o600],
    );
    await assertHistory(/^(stop|start)/, ["stop a", "start a", "stop b", "start b", "stop c", "start c"]);
    await assertDataKept();
  });

  it("refuses a downgrade in preview", async () => {
    lab.set({ version: lab.binary.version });
    refused(await lab.project.preview(), /controller a: k0s cannot be downgraded/);
    lab.set({ version: upgraded });
  });

  it("removes the first controller from etcd, and leaves nothing on its machine", async () => {
    const before = await pids("b", "c");
    controllers("b", "c");
    const { warnings } = await lab.up();

    assert.match(warnings.join(), /2 controllers survive no more failures than 1/);
    assert.deepEqual(await lab.etcdMembers("b"), ["b", "c"]);
    assert.deepEqual(await lab.leftovers("a"), []);
    assert.deepEqual(await pids("b", "c"), before);
    await assertHistory(/^(leave|stop|reset)/, ["leave a", "stop a", "reset a"]);
    await assertDataKept();
  });

  it("comes back from a backup after a destroy, on a controller that the backup has never seen", async () => {
    succeeded(await lab.project.keelson("backup", "--stack=lab", "--output=saved.tar.gz"));
    refused(
      await lab.project.keelson("restore", "saved.tar.gz", "--stack=lab", "--yes"),
      /still has the cluster's data/,
    );
    succeeded(await lab.project.destroy());
    for (const name of ["b", "c"]) assert.deepEqual(await lab.leftovers(name), []);

    controllers("a");
    succeeded(await lab.project.keelson("restore", "saved.tar.gz", "--stack=lab", "--yes"));
    await lab.connect();
    assert.deepEqual(JSON.parse(await lab.k0s("a", "etcd", "member-list")).members, { a: "https://192.0.2.11:2380" });
    await assertDataKept();
    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
  });

  it("starts no empty cluster in place of one that has lost its only controller", async () => {
    await lab.boot("a");
    refused(await lab.project.up("--refresh"), /No controller of cluster home has its data any more/);
    succeeded(await lab.project.keelson("restore", "saved.tar.gz", "--stack=lab", "--yes"));
    await assertDataKept();
  });
});
