import assert from "node:assert/strict";
import { planText } from "../../../cli/roll/text";
import { newestRecord, planRoll, type RollProgress } from "../../../core/k0s/roll";
import { readyPodsOfEvicted, shortfallCause } from "../../../core/kubernetes/evicted";

const member = (machine: string, more = {}): any => ({
  machine,
  role: machine.startsWith("w") ? "worker" : "controller",
  address: `address of ${machine}`,
  incarnation: "first",
  running: true,
  ...more,
});
const [a, b, c, w1, w2] = ["a", "b", "c", "w1", "w2"].map((name) => member(name));
const PATCH = { command: "apt-get -y upgrade --token=hunter2", reboot: true };
const FRESH = { id: "new", began: "now" };
const names = (members: readonly any[]) => members.map(({ machine }) => machine).join(" ");

/** A roll that has finished the controllers, and stopped while it rebooted w2. */
function stopped(): RollProgress {
  const { progress } = planRoll([a, b, c, w1, w2], PATCH, undefined, { id: "old", began: "then" });
  const node = { name: "w2", cordoned: true, wasReady: true, workloads: {}, stale: "beat" };
  return { ...progress, done: [a, b, c], turn: { ...w2, stage: "rebooting", bootId: "boot", node } };
}

describe("a roll's plan", () => {
  it("goes on with the same action, from the member that is out of service", () => {
    const { todo, done, progress } = planRoll([a, b, c, w1, w2], PATCH, stopped(), FRESH);
    assert.deepEqual([names(done), names(todo), progress], ["a b c", "w2 w1", stopped()]);
  });

  it("visits everyone for another action, and still owes the uncordon", () => {
    for (const action of [{ ...PATCH, reboot: false }, { reboot: true }]) {
      const { todo, progress, replaces } = planRoll([a, b, c, w1, w2], action, stopped(), FRESH);
      const { stage, bootId, node } = progress.turn!;
      assert.deepEqual([names(todo), progress.id, replaces], ["w2 a b c w1", "new", true]);
      assert.deepEqual([stage, bootId, node?.cordoned, node?.stale], ["acting", undefined, true, undefined]);
    }
  });

  it("knows a finished member under a new name, and not after its rebuild", () => {
    const members = [{ ...a, machine: "renamed" }, { ...b, incarnation: "second" }, c];
    assert.equal(names(planRoll(members, PATCH, stopped(), FRESH).todo), "b");
  });

  it("leaves out members that are off, and refuses where the controllers that are on cannot spare one", () => {
    const off = (each: any) => ({ ...each, running: false });
    const five = planRoll([a, b, off(c), member("d"), member("e"), off(w1), w2], PATCH, undefined, FRESH);
    assert.deepEqual([names(five.todo), names(five.skipped)], ["a b d e w2", "c w1"]);
    assert.throws(() => planRoll([a, b, off(c), w1], PATCH, undefined, FRESH), /With c off, .* its quorum/);
  });

  it("says that one controller means a pause, and neither says nor records the command", () => {
    const plan = planRoll([a, w1], PATCH, undefined, FRESH);
    const text = planText({ cluster: "home", controllers: [a] }, PATCH, plan);
    assert.match(text, /one member at a time: a, w1\.\n.*reboot.*\n.*the API pauses/);
    assert.doesNotMatch(text + JSON.stringify(plan.progress), /hunter2/);
  });
});

describe("a roll's record", () => {
  const record = (sequence: number, more = {}) => JSON.stringify({ keelson: 1, clusterId: "ours", sequence, ...more });

  it("is the newest of this cluster's, so a controller that was away brings no old roll back", () => {
    const texts = [record(3, { roll: stopped() }), record(9), record(20, { clusterId: "theirs" }), "", "{", "null"];
    assert.deepEqual(newestRecord(texts, "ours"), { keelson: 1, clusterId: "ours", sequence: 9 });
  });

  it("is refused if a newer Keelson wrote it", () => {
    assert.throws(() => newestRecord([record(1, { keelson: 2 })], "ours"), /newer Keelson/);
  });
});

describe("the pods that a drain evicts", () => {
  const pod = (kind: string, owner: string, nodeName: string, ready = true, metadata = {}): any => ({
    metadata: {
      name: `${owner}-x`,
      namespace: "apps",
      ownerReferences: [{ kind, name: owner, controller: true }],
      ...metadata,
    },
    spec: { nodeName },
    status: { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] },
  });
  const db = (node: string, ready = true, metadata = {}) => pod("StatefulSet", "db", node, ready, metadata);
  const others = [pod("DaemonSet", "logs", "w1"), pod("Job", "once", "w1"), pod("StatefulSet", "sick", "w1", false)];
  const before = readyPodsOfEvicted([db("w1"), db("w2"), pod("StatefulSet", "far", "w2"), ...others], "w1");

  it("are counted by workload, where they were ready and will be replaced", () => {
    assert.deepEqual(before, { "StatefulSet apps/db": 2 });
  });

  it("hold the next turn back until as many are ready, unless the workload has shrunk", () => {
    assert.equal(shortfallCause([db("w2"), db("w2", false)], before)?.owner?.name, "db");
    assert.equal(shortfallCause([db("w2"), db("w2"), db("w1", false), ...others], before), undefined);
    assert.equal(shortfallCause([db("w2"), db("w1", false, { deletionTimestamp: "now" })], before), undefined);
  });
});
