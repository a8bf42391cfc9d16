// lab: about 200 s
import assert from "node:assert/strict";
import { LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { addLvmPool } from "../lab/support/block-pools";
import { blankImage, blankStack, holdings, POOL } from "../lab/support/kvm";

describe("named pools, through the real engine", () => {
  let network: LabNetwork, rack: Server, project: LabProject, empty: unknown, mine: string;
  const size = "64MiB";
  const edit = (change: (web: any, pools: any, config: any) => unknown) =>
    project.edit((config) => change(config["keelson:machines"].web, config["keelson:hosts"].rack?.pools, config));
  const io = (path: string, command: string) =>
    rack.run(["qemu-io", "-f", path.startsWith("/dev/") ? "raw" : "qcow2", "-c", command, path]);

  /** Each of the VM's disks, by the middle of its name. */
  async function disks() {
    const rows = (await rack.virsh("domblklist", "lab-web")).matchAll(/\/\S+-web\.([\w-]+)\.\w+$/gm);
    return Object.fromEntries([...rows].map(([path, name]) => [name!, path]));
  }
  const folders = async () =>
    Object.fromEntries(Object.entries(await disks()).map(([name, path]) => [name, path.replace(/\/[^/]+$/, "")]));
  const dataDisks = async () => Object.values(await disks()).filter((path) => path.includes(".data-"));

  async function assertDataKept() {
    for (const path of await dataDisks()) assert.equal(await io(path, "read -q -P 7 1M 64k"), "", path);
  }

  async function settle() {
    succeeded(await project.up("--skip-preview=false"));
    assert.deepEqual(succeeded(await project.preview()).changes, {});
  }

  before(async () => {
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    await addLvmPool(rack);
    await rack.run("virsh pool-define-as mine dir --target /srv/mine && virsh pool-start mine --build");
    [empty, mine] = [await holdings(rack), await rack.virsh("pool-uuid", "mine")];
    project = await LabProject.create({ on: network.laptop });
    const web = { power: "off", dataDisks: { old: { size, retain: false } } };
    project.configure(blankStack(rack, await blankImage(), { web }));
    succeeded(await project.up());
  });
  after(() => network.stop());

  it("adds pools, and disks in them, to a machine that is there", async () => {
    edit((web, _, config) => {
      config["keelson:hosts"].rack.pools = {
        fast: { path: "/srv/fast" },
        slow: { path: "/srv/it's slow" },
        theirs: { name: "mine" },
        bulk: { name: "vg0" },
      };
      for (const pool of ["fast", "theirs", "bulk"]) web.dataDisks[pool] = { size, pool, retain: false };
    });
    await settle();
    assert.deepEqual(await folders(), {
      "root-1": POOL,
      seed: POOL,
      "data-old": POOL,
      "data-fast": "/srv/fast",
      "data-theirs": "/srv/mine",
      "data-bulk": "/dev/vg0",
    });
    for (const path of await dataDisks()) await io(path, "write -q -P 7 1M 64k");
  });

  it("moves data disks between a folder and LVM, and with a pool that is pointed elsewhere", async () => {
    edit((web, pools) => {
      [web.dataDisks.theirs.pool, web.dataDisks.bulk.pool] = ["bulk", "theirs"];
      pools.fast.path = "/srv/other";
    });
    await settle();
    const now = await folders();
    assert.deepEqual([now["data-theirs"], now["data-bulk"], now["data-fast"]], ["/dev/vg0", "/srv/mine", "/srv/other"]);
    await assertDataKept();
  });

  it("moves them back, and leaves nothing in the pool that it has left", async () => {
    edit((web, pools) => {
      [web.dataDisks.theirs.pool, web.dataDisks.bulk.pool] = ["theirs", "bulk"];
      pools.fast.path = "/srv/fast";
    });
    await settle();
    await assertDataKept();
    assert.notEqual((await rack.attempt("test -e /srv/other")).code, 0);
  });

  it("rebuilds the root disk in another pool, and says that it erases the old one", async () => {
    edit((web) => {
      Object.assign(web, { pool: "slow", generation: 2 });
      web.dataDisks.old.pool = "default";
    });
    assert.match(succeeded(await project.keelson("preview")).stdout, /^Will be erased:\n.*root disk of web.*root-1/);
    await settle();
    assert.match(await rack.run(`find /srv ${POOL} -name '*.root-*'`), /^\/srv\/it's slow\/\S+root-2.qcow2$/);
    await assertDataKept();
  });

  it("renames a pool and the host, and touches no disk", async () => {
    const before = await rack.virsh("domblklist", "lab-web");
    edit((web, pools, config) => {
      [pools.quick, pools.lazy, web.dataDisks.fast.pool, web.pool] = [pools.fast, pools.slow, "quick", "lazy"];
      for (const name of ["fast", "slow"]) delete pools[name];
      config["keelson:hosts"] = { tower: { ...config["keelson:hosts"].rack, renamedFrom: "rack" } };
    });
    await settle();
    assert.equal(await rack.virsh("domblklist", "lab-web"), before);
    await assertDataKept();
  });

  it("recovers a lost state", async () => {
    await project.loseState();
    succeeded(await project.keelson("recover", "--yes"));
    await settle();
    await assertDataKept();
  });

  it("has doctor look at each pool", async () => {
    const before = structuredClone(project.config);
    edit((web, _, config) => {
      config["keelson:hosts"].tower.pools.typo = { name: "vg1" };
      web.pool = "bulk";
    });
    await rack.virsh("pool-destroy", "mine");
    const { output } = await project.keelson("doctor");
    await rack.virsh("pool-start", "mine");
    project.configure(before);
    assert.match(output, /pool quick .*free in \/srv\/fast/);
    assert.match(output, /pool theirs .*mine is not running[^]*virsh pool-start mine/);
    assert.match(output, /pool bulk .*vg0, the pool of web, is LVM or ZFS/);
    assert.match(output, /pool typo .*no pool named vg1/);
  });

  it("takes the pools out again, and leaves those that it did not make", async () => {
    edit((web, _, config) => {
      delete web.pool;
      delete config["keelson:hosts"].tower.pools;
      Object.assign(web, { generation: 3, dataDisks: { old: { size, retain: false } } });
    });
    await settle();
    assert.deepEqual(await folders(), { "root-3": POOL, seed: POOL, "data-old": POOL });
    assert.equal(await rack.run("find /srv /dev/vg0 -mindepth 1"), "/srv/mine");
    await assertDataKept();
    succeeded(await project.destroy());
    assert.deepEqual(await holdings(rack), empty);
    assert.deepEqual((await rack.virsh("pool-list", "--name")).trim().split(/\s+/), ["mine", "vg0"]);
    assert.equal(await rack.virsh("pool-uuid", "mine"), mine);
  });
});
