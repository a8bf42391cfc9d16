import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { credentialsIn, renderKubeconfig } from "../../../core/k0s/kubeconfig";
import { sharedSpec } from "../../../core/k0s/spec";
import { k0sCredentials } from "../../../provider/k0s/credentials";
import { k0sIdentity } from "../../../provider/k0s/identity";
import { k0sNode } from "../../../provider/k0s/node";
import { k0sRollout } from "../../../provider/k0s/rollout";
import { diff, preview } from "../../../provider/plugin/lifecycle";

const properties = (values: any) => ({ values, secret: new Set<string>(), unknown: new Set<string>() });
const controller = (address: string) => ({ address, running: true });
/** With no host in the context, any I/O would throw. */
const NO_HOST: any = { config: {} };
const changes = (type: any, inputs: object, outputs: object, change: object) =>
  diff(type, properties({ ...inputs, ...outputs, ready: true }), properties({ ...inputs, ...change }), NO_HOST);
const previewed = (type: any, inputs: object, outputs: object, change: object) =>
  preview(type, properties({ ...inputs, ...change }), properties({ ...inputs, ...outputs }), NO_HOST).values;

const worker = {
  cluster: "home",
  machine: "w",
  role: "worker",
  address: "192.0.2.21",
  workloads: true,
  flags: [],
  kubeletArgs: [],
  version: "v1.35.0+k0s.0",
  spec: sharedSpec({}, 3),
  controllers: [controller("192.0.2.11"), controller("192.0.2.12")],
};

describe("the diff of a k0s member", () => {
  const installed = { installedVersion: "v1.35.0+k0s.0", apiServer: "192.0.2.11" };
  const rollout = (change: object) => changes(k0sRollout, worker, installed, change).changed;

  it("leaves a worker alone when other controllers come and go, or their settings change", () => {
    assert.deepEqual(rollout({ controllers: [controller("192.0.2.11"), controller("192.0.2.13")] }), []);
    assert.deepEqual(
      rollout({ spec: sharedSpec({ virtualAddress: "192.0.2.10/24" }, 3), sources: { a: "elsewhere" } }),
      [],
    );
  });

  it("updates a worker whose own controller has gone", () => {
    assert.deepEqual(rollout({ controllers: [controller("192.0.2.12")] }), ["controllers"]);
  });

  it("refuses a skipped minor version, and lets one that never arrived be taken back", () => {
    const asked = { ...worker, role: "controller", version: "v1.36.9+k0s.0" };
    assert.throws(() => changes(k0sRollout, asked, installed, { version: "v1.37.0+k0s.0" }), /skips a minor version/);
    assert.deepEqual(changes(k0sRollout, asked, installed, { version: "v1.35.0+k0s.0" }).changed, ["version"]);
  });

  it("refuses another pod range once the member has joined, and not before", () => {
    const change = { spec: sharedSpec({ podCidr: "10.200.0.0/16" }, 3) };
    assert.throws(() => changes(k0sNode, worker, { joined: true }, change), /podCIDR is 10.244.0.0\/16 and cannot/);
    assert.deepEqual(changes(k0sNode, worker, { joined: false }, change).changed, []);
  });

  it("never replaces a node, and leaves its version to the rollout", () => {
    const change = { version: "v1.36.0+k0s.0", incarnation: "new" };
    assert.deepEqual(changes(k0sNode, worker, {}, change), { changed: ["incarnation"], replaces: [] });
    assert.throws(() => changes(k0sNode, worker, {}, { role: "controller" }), /cannot become a controller in one step/);
  });
});

describe("the preview of a k0s cluster", () => {
  it("keeps its id known, and pods on the controllers until the user says otherwise", () => {
    const outputs = { clusterId: "id", vrrpPassword: "p", workloadsOnControllers: true };
    const after = (change: object) => previewed(k0sIdentity, { hasWorkers: false }, outputs, change);
    assert.equal(after({ cluster: "renamed" }).clusterId, "id");
    assert.equal(after({ hasWorkers: true }).workloadsOnControllers, true);
    assert.equal(after({ hasWorkers: true, controllersRunWorkloads: false }).workloadsOnControllers, false);
  });

  describe("with a kubeconfig that is valid for 100 days", () => {
    const day = (ahead: number) => new Date(Date.now() + ahead * 86_400_000).toISOString().slice(0, 10);
    const inputs = {
      clusterId: "id",
      cluster: "home",
      endpoint: "https://192.0.2.11:6443",
      today: day(0),
      controllers: worker.controllers,
    };
    let kubeconfig: string;

    before(() => {
      const request = "req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=admin -days 100".split(" ");
      const certificate = execFileSync("openssl", request, { stdio: "pipe" }).toString("base64");
      kubeconfig = renderKubeconfig("home", inputs.endpoint, { authority: certificate, certificate, key: "a2V5" });
    });

    it("keeps the credentials through a new endpoint", () => {
      const moved = previewed(k0sCredentials, inputs, { kubeconfig }, { endpoint: "https://192.0.2.10:6443" })
        .kubeconfig as string;
      assert.match(moved, /server: https:\/\/192.0.2.10:6443/);
      assert.deepEqual(credentialsIn(moved), credentialsIn(kubeconfig));
    });

    it("renews them only in their last 60 days", () => {
      assert.deepEqual(changes(k0sCredentials, inputs, { kubeconfig }, { today: day(30) }).changed, []);
      assert.deepEqual(changes(k0sCredentials, inputs, { kubeconfig }, { today: day(50) }).changed, ["today"]);
    });
  });
});

describe("a controller's certificates", () => {
  const inputs = { ...worker, role: "controller", running: true, today: "2027-01-01" };
  const changed = (renewOn: string | undefined, today: string) =>
    changes(k0sRollout, inputs, { installedVersion: "", apiServer: "", renewOn }, { today }).changed;

  it("call for an update from the day that they are due, and never if k0s would not renew them", () => {
    assert.deepEqual([changed("2027-11-01", "2027-10-31"), changed("2027-11-01", "2027-11-01")], [[], ["today"]]);
    assert.deepEqual(changed("", "2030-01-01"), []);
  });

  it("are looked at on the second day that a state without their date is used", () => {
    const { today, ...old } = { ...inputs, installedVersion: "", apiServer: "", ready: true };
    const on = (day: string, declared?: object) =>
      diff(
        k0sRollout as any,
        properties(old),
        properties({ ...inputs, today: day }),
        NO_HOST,
        properties(declared ?? {}),
      );
    assert.deepEqual(
      [on(today).changed, on(today, inputs).changed, on("2027-01-02", inputs).changed],
      [[], [], ["today"]],
    );
  });
});
