import assert from "node:assert/strict";
import { withOutputs } from "../../cli/snapshot/change-outputs";
import { subjectOf } from "../../cli/snapshot/session";
import { listText, revertText } from "../../cli/snapshot/text";
import { SECRET, SIGNATURE } from "../../core/engine-markers";
import { INVENTORY } from "../../core/resources/inventory";
import { tagOf } from "../../core/snapshots/stamp";
import { snapshotsIn } from "../../core/snapshots/survey";
import { deployKeyDigest } from "../../provider/snapshots/machine";
import { planRevert } from "../../provider/snapshots/revert";
import { lagAfterRevert } from "../../provider/snapshots/reverted-guest";

const guest = { network: "n", disks: "d", diskMiB: 1, password: "", sshKeys: ["AAAA"], mounts: [], address: "" };
const vm: any = { name: "web", host: "rack", nonce: "1", power: "on", guest, deployKey: { publicKey: "new" } };
const machine: any = { name: "web", kind: "kvm", connection: { name: "rack" }, vm };
const stateWith = (controllers: string[]): any => ({
  resources: [{ type: INVENTORY, outputs: { clusters: { lab: { controllers, workers: [] } } } }],
});

describe("keelson snapshot", () => {
  it("refuses a machine that has no VM within reach", () => {
    const refusal = (change: object) => () => subjectOf({ ...machine, ...change }, stateWith([]));
    assert.throws(refusal({ kind: "ssh", vm: undefined }), /is an ssh: machine/);
    assert.throws(refusal({ connection: { name: "rack", lost: true } }), /marked as lost/);
    assert.throws(refusal({ connection: { name: "rack", maintenance: true } }), /in maintenance/);
    assert.throws(refusal({ vm: {} }), /has not been made yet/);
  });

  it("refuses to revert one controller of several before it contacts the host", async () => {
    const subject = subjectOf(machine, stateWith(["web", "c2", "c3"]));
    await assert.rejects(planRevert(undefined as any, subject, "s"), /one of 3 controllers of lab/);
  });

  describe("its text", () => {
    const tag = tagOf({ name: "s", takenAt: 18e11, diskCount: 2, guest: "frozen" });
    const [root, data]: any[] = [
      { name: "root", role: "root", path: "/p/root", tags: [], buried: [] },
      { name: "db", role: "data", path: "/p/db", tags: [tag], buried: [] },
    ];
    const survey = { disks: [root, data], byHand: ["mine\x1b[2J"], records: {} };

    it("lists which disks have each snapshot, and what was taken by hand", () => {
      assert.deepEqual(
        listText("web", survey)
          .split("\n")
          .map((row) => row.split(/ {2,}/)),
        [
          ["NAME", "TAKEN", "GUEST", "DISKS"],
          ["s", "2027-01-15 08:00:00 UTC", "frozen", "db (1 of 2)"],
          ["mine", "by hand"],
        ],
      );
      assert.equal(listText("web", { ...survey, disks: [], byHand: [] }), "web has no snapshots.");
    });

    it("says what a revert erases, keeps and means for the cluster", () => {
      const plan: any = {
        snapshot: snapshotsIn(survey)[0],
        discarded: [{ disk: data }],
        untouched: [root],
        isRunning: true,
      };
      const text = revertText(subjectOf(machine, stateWith(["web"])), plan);
      assert.match(
        text,
        /^Will be erased: .* since s, of 2027.*\n {2}the data disk db of web {2}rack:\/p\/db\nWill be kept.*\n {2}the root disk/,
      );
      assert.match(
        text,
        /no longer has 1 of the snapshot's 2 disks[^]*loses what it has in memory[^]*only controller of lab/,
      );
    });
  });

  describe("a reverted guest", () => {
    const record = { settings: guest, incarnation: "", deployKey: deployKeyDigest(vm) };

    it("lags only if its settings or the deploy key have changed, or are not known", () => {
      assert.equal(lagAfterRevert(vm, record), undefined);
      const settings = { ...guest, address: "192.0.2.9" };
      assert.deepEqual(lagAfterRevert(vm, { ...record, settings }), { guest: settings, keyPending: undefined });
      assert.deepEqual(lagAfterRevert(vm, { ...record, deployKey: "lost" }), { guest, keyPending: true });
      assert.equal(lagAfterRevert(vm, undefined)?.guest.password, "unknown");
      assert.equal(lagAfterRevert({ ...vm, adopted: true }, undefined), undefined);
    });

    it("is noted in the state, where a secret stays one, unless a run is pending", () => {
      const outputs = { nonce: "1", guest: { [SIGNATURE]: SECRET, ciphertext: "x" }, keyPending: true, ready: true };
      const resources = [{ outputs: { ...outputs, nonce: "2" } }, { outputs }];
      const change = (more: object) =>
        withOutputs(JSON.stringify({ deployment: { resources, ...more } }), vm, {
          guest,
          keyPending: undefined,
          ready: false,
        });
      assert.deepEqual(JSON.parse(change({})).deployment.resources, [
        resources[0],
        { outputs: { nonce: "1", guest: { [SIGNATURE]: SECRET, plaintext: JSON.stringify(guest) }, ready: false } },
      ]);
      assert.throws(() => change({ pending_operations: [{}] }), /Run keelson up first/);
    });
  });
});
