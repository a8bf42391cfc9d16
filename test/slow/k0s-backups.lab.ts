// lab: about 150 s
import assert from "node:assert/strict";
import { eventually, k0sStandIn, succeeded } from "../lab/support";
import { K0sLab, refused } from "../lab/support/k0s-lab";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const FOLDER = "/srv/k0s's backups 100%";

describe("scheduled backups of a k0s cluster", function () {
  this.bail(true);
  let lab: K0sLab;
  const on = (command: string) => lab.servers.a!.run(["sh", "-c", command, "sh", FOLDER]);
  const held = async () => (await on('ls -A "$1"')).split("\n").filter(Boolean);
  const keelson = (...args: string[]) => lab.project.keelson(...args, "--stack=lab");
  const status = async () => JSON.parse((await keelson("status", "--json")).stdout);
  /** Makes each backup older, by its name. */
  const age = (hours: number) =>
    on(`cd "$1"; for file in *.gz; do
      at=$(echo "$file" | sed -E 's/.*\\.(........)T(..)(..)(..)Z.*/\\1 \\2:\\3:\\4Z/')
      mv "$file" "\${file%.*Z.tar.gz}.$(date -u -d "$at - ${hours} hours" +%Y%m%dT%H%M%SZ).tar.gz"; done`);
  async function change(backups: object | undefined, ...flags: string[]) {
    lab.set({ backups });
    await lab.up(...flags);
    assert.deepEqual(succeeded(await lab.project.preview("--refresh")).changes, {});
  }

  before(async () => {
    lab = await K0sLab.start(await k0sStandIn("v1.36.3+k0s.2"), { a: "192.0.2.11" }, { controllers: ["a"] });
    await lab.upAndConnect();
    const kept = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "kept" }, data: { word: "before" } };
    await lab.kubectl(["create", `--raw=${CONFIG_MAPS}`, "--filename=-"], kept);
    await lab.history();
  });
  after(() => lab.stop());

  it("stop an up when their folder's disk is not mounted", async () => {
    await on("echo 'nas:/backups /srv nfs noauto 0 0' >>/etc/fstab");
    lab.set({ backups: { every: "6h", keep: 2, path: FOLDER } });
    refused(await lab.project.up(), /back up cluster home on a: \/srv is in \/etc\/fstab, and is not mounted/);
    const { healthy, clusters } = await status();
    assert.deepEqual([healthy, clusters.home.backupAgeSeconds], [false, null]);
    assert.match(clusters.home.problem, /overdue on a, where .* has none: \/srv is in/);
    await on("sed -i /nas:/d /etc/fstab");
  });

  it("start with the up that asks for them, which restarts nothing", async () => {
    await change({ every: "6h", keep: 2, path: FOLDER });
    assert.equal((await held()).length, 1);
    assert.deepEqual(await lab.history(/^(drain|stop|start) /), []);
    assert.match(succeeded(await keelson("status")).stdout, /NEWEST BACKUP\nhome +\d+ (second|minute)s? ago/);
  });

  it("are put right after a person stops the timer, and keep the given number", async () => {
    for (let round = 0; round < 2; round++) {
      await on("systemctl stop keelson-backup.timer");
      await age(7);
      refused(await keelson("status"), /a backup is overdue on a, where the newest is 7 hours old/);
      await lab.up("--refresh");
      assert.equal((await held()).length, 2);
    }
    assert.ok((await status()).healthy);
  });

  it("go on by themselves after a power cut", async () => {
    await age(7);
    const before = await held();
    await lab.servers.a!.powerOff();
    await lab.servers.a!.powerOn();
    const isNew = (name: string) => name.endsWith(".gz") && !before.includes(name);
    await eventually("the timer's backup", async () => (await held()).some(isNew), 420);
    await eventually("the oldest to go", async () => (await held()).length === 2, 30);
  });

  it("can be listed and copied", async () => {
    const [oldest, newest] = await held();
    const listed = succeeded(await keelson("backup", "--list"))
      .stdout.trim()
      .split("\n");
    assert.deepEqual(
      listed.map((line) => line.split(" ")[0]),
      ["NAME", newest, oldest],
    );
    succeeded(await keelson("backup", "--fetch", oldest!, "--output=copy.tar.gz"));
    const digest = succeeded(await lab.project.run("sha256sum <copy.tar.gz")).stdout.trim();
    assert.equal(digest, await on(`sha256sum <"$1/${oldest}"`));
    refused(await keelson("restore", "typo", "--yes"), /typo is no backup .* keelson backup --list/);
  });

  it("outlast a destroy, and bring the cluster back", async () => {
    const before = await held();
    succeeded(await lab.project.destroy());
    assert.deepEqual(await lab.leftovers("a"), []);
    assert.equal(await on("find /etc -name 'keelson*'; systemctl list-units --all --no-legend 'keelson*'"), "");
    assert.match(
      succeeded(await keelson("restore", "latest", "--yes")).output,
      new RegExp(`Using ${before[1]} from a`),
    );
    await lab.connect();
    assert.equal(JSON.parse(await lab.kubectl(["get", `--raw=${CONFIG_MAPS}/kept`])).data.word, "before");
    assert.equal((await held()).length, 3);
  });

  it("leave their files, and no timer, when the key goes", async () => {
    await change(undefined);
    assert.equal(await on("find /etc -name 'keelson-*'; systemctl list-timers --all --no-legend 'keelson*'"), "");
    assert.equal((await held()).length, 3);
  });
});
