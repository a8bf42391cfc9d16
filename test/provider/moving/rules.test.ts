import assert from "node:assert/strict";
import { killedMoves } from "../../../cli/engine/killed-moves";
import { judgeNewHosts } from "../../../core/inventory-moves";
import * as lifecycle from "../../../provider/plugin/lifecycle";
import { resourceType } from "../../../provider/registry";

const machine = {
  deploymentId: "d",
  name: "web",
  host: "left",
  placement: { folder: "/pool" },
  generation: 1,
  power: "on",
  dataDisks: [],
  image: { origin: "url", path: "/base" },
  nics: [{ network: "lan", attachment: {} }],
};
const disk = {
  deploymentId: "d",
  host: "left",
  machine: "web",
  name: "data",
  sizeMiB: 64,
  placement: { folder: "/pool" },
};
const OUTPUTS: Record<string, object> = {
  machine: { vmName: "dev-web", macs: {}, guest: {}, staged: { kind: "kvm" }, server: "id of left", ready: true },
  disk: { path: "/pool/keelson-d-web.data-data.qcow2", device: "/dev/its", server: "id of left", ready: true },
};
const from = (name: string, more = {}) => ({
  movedFrom: name,
  formerHost: { kind: "kvm", connection: { name, ...more } },
});

/** What the engine is told by the provider of the new inputs' host. The context has no shell, so any I/O would throw. */
function proposing(token: string, change: object, state: object = {}) {
  const [inputs, outputs] = token.endsWith("Disk") ? [disk, OUTPUTS.disk] : [machine, OUTPUTS.machine];
  const properties = (values: object) => ({
    values: { ...values },
    secret: new Set<string>(),
    unknown: new Set<string>(),
  });
  const [olds, news] = [properties({ ...inputs, ...outputs, ...state }), properties({ ...inputs, ...change })];
  const context: any = { config: { name: Reflect.get(news.values, "host") }, memory: {}, warn: () => {} };
  const type = resourceType(`keelson:${token}`);
  const { changed, replaces } = lifecycle.diff(type, olds, news, context);
  return { changed, replaces, memory: context.memory, preview: lifecycle.preview(type, news, olds, context) };
}

describe("a new host", () => {
  const moved = { host: "right", ...from("left") };

  it("with movedFrom is an update that keeps the host key, and does not teach the new host the old one's id", () => {
    const { replaces, memory, preview } = proposing("kvm:Domain", moved, { hostKey: "key" });
    assert.deepEqual([replaces, memory, preview.values.hostKey], [[], {}, "key"]);
    assert.ok(preview.unknown.has("staged"));
  });

  it("takes a data disk along, retained or not", () => {
    for (const retain of [true, false]) {
      const change = { host: "right", movedFrom: "left", retain, placement: { folder: "/other" } };
      const { replaces, preview } = proposing("kvm:DataDisk", change, { retain });
      assert.deepEqual([replaces, preview.values.path], [[], "/other/keelson-d-web.data-data.qcow2"]);
    }
  });

  it("without movedFrom is refused, with that as a way", () => {
    assert.throws(() => proposing("kvm:Domain", { host: "right" }), /needs a rebuild.*set movedFrom: left/);
    assert.throws(() => proposing("kvm:DataDisk", { host: "right" }), /movedFrom: left/);
  });

  const refusals: [string, string, object, RegExp][] = [
    ["from a host that does not have it", "kvm:Domain", { ...moved, ...from("third") }, /it is on left, not on third/],
    ["together with a rebuild", "kvm:Domain", { ...moved, generation: 2 }, /Do one at a time/],
    ["with another image", "kvm:Domain", { ...moved, image: { origin: "b", path: "/b" } }, /change of image needs/],
    ["to ESXi", "esxi:VirtualMachine", moved, /no machine can move to ESXi/],
    ["of a disk to ESXi", "esxi:DataDisk", { host: "right", movedFrom: "left" }, /no machine can move to ESXi/],
  ];
  for (const [what, token, change, message] of refusals) {
    it(`refuses a move ${what}`, () => assert.throws(() => proposing(token, change), message));
  }

  it("may come with another image from ESXi, or from a host that is renamed in the same run", () => {
    const image = { origin: "b", path: "/b" };
    assert.deepEqual(proposing("kvm:Domain", { ...moved, image }, { staged: { kind: "esxi" } }).replaces, []);
    assert.deepEqual(proposing("kvm:Domain", { ...moved, ...from("old", { renamedFrom: "left" }) }).replaces, []);
  });

  it("is no change once movedFrom is removed, or its host has another login", () => {
    assert.deepEqual(proposing("kvm:Domain", { host: "right" }, moved).changed, []);
    assert.deepEqual(proposing("kvm:Domain", { ...moved, ...from("left", { uri: "new" }) }, moved).changed, []);
    assert.deepEqual(proposing("kvm:DataDisk", { host: "right" }, { host: "right", movedFrom: "left" }).changed, []);
  });

  it("takes the old host's new login, and the old host alone, while the move is unfinished", () => {
    const state = { ...moved, move: { origin: { host: "left" } } };
    assert.deepEqual(proposing("kvm:Domain", { ...moved, ...from("left", { uri: "new" }) }, state).changed, [
      "formerHost",
    ]);
    assert.deepEqual(proposing("kvm:Domain", {}, state).replaces, []);
  });
});

describe("a move that the stack file takes back", () => {
  const inventory = (host: string, more = {}, generation = 1): any => ({
    machines: { web: { host, generation } },
    lost: { hosts: [] },
    ...more,
  });
  const during = (kind: string) => inventory("right", { moves: { web: { host: "left", kind } } });

  it("needs movedFrom on the way back to ESXi, where the engine would otherwise make a new machine", () => {
    assert.match(judgeNewHosts(during("esxi"), inventory("left")).refusals.join(), /set movedFrom: right/);
    for (const after of [inventory("left", {}, 2), inventory("left", { moves: { web: { host: "right" } } })]) {
      assert.deepEqual(judgeNewHosts(during("esxi"), after), { refusals: [], warnings: [] });
    }
    assert.deepEqual(judgeNewHosts(during("kvm"), inventory("left")).refusals, []);
  });

  it("is no excuse for a movedFrom that names a host which the machine is not on", () => {
    const after = (move: object) => inventory("right", { moves: { web: move } });
    assert.match(judgeNewHosts(inventory("esx"), after({ host: "left" })).refusals.join(), /is on esx, not on left/);
    assert.deepEqual(judgeNewHosts(inventory("esx"), after({ host: "old", hostRenamedFrom: "esx" })).refusals, []);
  });

  it("has its machine refreshed if the run was killed, and not one that goes on", () => {
    const resource = (host: string) => ({
      urn: "urn:pulumi:a::b::c::web",
      type: "keelson:kvm:Domain",
      inputs: { host },
    });
    const state = {
      resources: [resource("left")],
      pendingOperations: [{ type: "updating", resource: resource("right") }],
    };
    const found = (host: string) => killedMoves(state, { machines: { web: { host } as any } });
    assert.deepEqual([found("left"), found("right")], [state.resources, []]);
  });
});
