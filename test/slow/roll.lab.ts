// lab: about 150 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { ROLL_RECORD } from "../../core/k0s/roll";
import { checkout, LabProject, succeeded } from "../lab/support";
import { type K0sLab, refused } from "../lab/support/k0s-lab";
import { cordonedIn, MIXED_MEMBERS, mixedCluster } from "../lab/support/k0s-mixed";
import type { SimulatedEsxi } from "../support/esxi";

const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

describe("keelson roll, on ESXi clones and machines that already run", function () {
  this.bail(true);
  let lab: K0sLab, esxi: SimulatedEsxi;
  const start = (...args: string[]) => lab.project.spawn([join(checkout, "bin/keelson"), "roll", "--yes", ...args]);
  const roll = (...args: string[]) => start(...args).done;
  const onAll = (command: string) => Promise.all(MIXED_MEMBERS.map((name) => lab.servers[name]!.run(command)));
  /** How often each member has run the command since the last call. */
  const runs = async () => (await onAll("cat /root/runs 2>/dev/null | wc -l; rm -f /root/runs")).map(Number);
  const bootIds = () => onAll("cat /proc/sys/kernel/random/boot_id");
  const setCluster = (fields: object) =>
    lab.project.edit((config) => Object.assign(config["keelson:clusters"].home, fields));

  before(async () => ({ lab, esxi } = await mixedCluster()));
  after(() => esxi.stop().then(() => lab.stop()));

  it("drains, runs the command as it was typed, reboots and uncordons, and leaves a person's cordon", async () => {
    await lab.k0s("a", "kubectl", "cordon", "w2");
    const text = `"$HOME" 'x' $(id) \`id\` %n \\n é; &`;
    const before = await bootIds();
    const command = `cat >>runs <<'END'\n${text}\nEND\necho "I am $(id -un)"; printf 'no end of line' >&2`;
    const { stdout, stderr } = succeeded(await roll("home", "--run", command, "--reboot"));

    assert.deepEqual(await onAll("cat /root/runs"), Array(6).fill(text));
    assert.equal(stdout, MIXED_MEMBERS.map((name) => `${name} | I am root\n${name} | no end of line\n`).join(""));
    assert.match(stderr, /\[4\/6\] w1\n[^]*drain w1\n[^]*reboot w1\n[^]*uncordon w1\n[^]*Rolled 6 members/);
    for (const id of await bootIds()) assert.ok(!before.includes(id));
    assert.equal(
      (await lab.history(/^(drain|stop|uncordon)/)).join(", "),
      "stop a, stop b, stop c, drain w1, stop w1, uncordon w1, drain w2, stop w2, drain w3, stop w3, uncordon w3",
    );
    assert.deepEqual(await cordonedIn(lab), ["w2"]);
    assert.deepEqual(await onAll("ls -d /var/lib/keelson-roll || true"), Array(6).fill(""));
    await lab.k0s("a", "kubectl", "uncordon", "w2");
    await runs();
  });

  it("stops at a failure, holds up's restarts back, and goes on from another deployer", async () => {
    const command = "echo >>runs; if [ -e /root/broken ]; then echo 'E: disk is full' >&2; exit 7; fi";
    await lab.servers.w2!.write("/root/broken", "");
    const failed = await roll("--run", command);
    refused(failed, /run the command on w2: it exited with 7.*\n {2}E: disk is full/);
    assert.match(failed.stderr, /Done: a, b, c, w1\. It stopped at w2, which stays cordoned\./);
    assert.deepEqual(await runs(), [1, 1, 1, 1, 1, 0]);

    await lab.history();
    setCluster({ nodes: { w1: { kubeletArgs: ["--max-pods=50"] } } });
    refused(await lab.project.up(), /a roll stopped with w2 out of service, so no other member is taken down/);
    assert.deepEqual(await lab.history(/^(drain|stop|uncordon)/), []);

    await lab.servers.w2!.run("rm /root/broken");
    const other = await LabProject.create({ on: lab.network.laptop, backend: lab.project.backend, stack: "other" });
    other.copy(lab.project.stackFile, "Pulumi.lab.yaml");
    const { stderr } = succeeded(await other.keelson("roll", "--stack", "lab", "--yes", "--run", command));
    assert.match(stderr, /Already done: a, b, c, w1\./);
    assert.deepEqual(await runs(), [0, 0, 0, 0, 1, 1]);
    assert.deepEqual(await cordonedIn(lab), []);
  });

  it("keeps a second roll and an up waiting, and after a kill follows the command that still runs", async () => {
    const command = "echo >>runs; while [ -e /root/hold ]; do echo held; sleep 1; done";
    await lab.servers.w3!.write("/root/hold", "");
    const first = start("--run", command);
    await first.waitFor(/w3 \| held/);
    await lab.history();
    refused(await roll("--reboot"), /Another roll, or an up, is at work on cluster home/);
    await first.kill();

    const second = start("--run", command);
    await second.waitFor(/a command still runs on w3/);
    const up = lab.project.start("up");
    await up.waitFor(/waiting for keelson roll to end/);
    await lab.servers.w3!.run("rm /root/hold");
    succeeded(await second.done);
    succeeded(await up.update);
    assert.deepEqual(await runs(), [1, 1, 1, 1, 1, 1]);
    const events = ["drain w3", "uncordon w3", "drain w1", "stop w1", "uncordon w1"];
    assert.deepEqual(await lab.history(/^(drain|stop|uncordon)/), events);
  });

  it("takes no member down while another is, and none whose pods a budget holds", async () => {
    setCluster({ readyTimeout: "8s", drainTimeout: "1s" });
    await lab.up();
    await lab.servers.c!.run("systemctl stop k0scontroller");
    refused(await roll("--run", "echo >>runs"), /controller c is not ready, and no second member is taken down/);
    assert.deepEqual(await runs(), [0, 0, 0, 0, 0, 0]);
    await lab.servers.c!.run("systemctl start k0scontroller");

    const budget = { metadata: { name: "all" }, spec: { maxUnavailable: 0 } };
    await lab.kubectl(["create", "--raw", BUDGETS, "-f", "-"], budget);
    refused(await roll("--run", "echo >>runs"), /drain w1: [^]*Done: a, b, c\.\n/);
    assert.deepEqual([await runs(), await cordonedIn(lab)], [[1, 1, 1, 0, 0, 0], []]);
    await lab.kubectl(["delete", "--raw", `${BUDGETS}/all`]);
  });

  it("believes no reboot that keeps the boot id, and can be given up", async () => {
    const stub = '#!/bin/sh\n[ "$1" = reboot ] || exec /usr/bin/systemctl "$@"\n';
    await lab.servers.a!.write("/usr/local/sbin/systemctl", stub, "0755");
    const failed = await roll("--reboot");
    refused(failed, /reboot a: gave up after 8 s .*it has not rebooted, as its boot id is the same/);
    assert.match(failed.stderr, /An unfinished roll had other arguments/);

    refused(await roll("--run", "! grep -q w1 /etc/hostname"), /It stopped at w1, which stays cordoned/);
    succeeded(await roll("--abandon"));
    assert.deepEqual(await cordonedIn(lab), []);
    assert.match(succeeded(await roll("--abandon")).stderr, /has no unfinished roll/);
  });

  it("goes on while one controller of three cannot store its progress, as on a full disk", async () => {
    await lab.servers.b!.run(`ln -s /dev/full ${ROLL_RECORD}.new`);
    await runs();
    succeeded(await roll("--run", "echo >>/root/runs"));
    assert.deepEqual(await runs(), Array(6).fill(1));
    assert.match(succeeded(await roll("--abandon")).stderr, /has no unfinished roll/);
    await lab.servers.b!.run(`rm ${ROLL_RECORD}.new`);
  });

  it("leaves nothing to change, and nothing behind a destroy", async () => {
    assert.deepEqual(succeeded(await lab.project.preview("--refresh")).changes, {});
    succeeded(await lab.project.destroy());
    assert.deepEqual(await lab.leftovers("a"), []);
  });
});
