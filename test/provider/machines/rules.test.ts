import assert from "node:assert/strict";
import * as lifecycle from "../../../provider/plugin/lifecycle";
import { resourceType } from "../../../provider/registry";

const inputs = {
  deploymentId: "d",
  name: "web",
  host: "rack",
  placement: {},
  user: "ops",
  sshKeys: [],
  generation: 1,
  cpus: 1,
  memoryMiB: 512,
  diskMiB: 2048,
  firmware: "bios",
  arch: "amd64",
  power: "on",
  dataDisks: [],
  image: { origin: "url", path: "/base-1" },
  userData: "a: 1",
  nics: [{ network: "lan", attachment: {} }],
};
const outputs = {
  vmName: "dev-web",
  uuid: "u",
  hostname: "web",
  macs: { lan: "m" },
  nonce: "n",
  incarnation: "i",
  hostKey: "k",
  adopted: false,
  address: "192.0.2.100",
  addresses: ["192.0.2.100"],
  guest: { address: "" },
  staged: {},
  ready: true,
};

/** What the engine is told about a change. The context has no host, so any I/O would throw. */
function proposing(
  change: object,
  { unknown = [] as string[], state = {}, token = "Domain", from = { ...inputs, ...outputs } as object } = {},
) {
  const warnings: string[] = [];
  const context: any = { config: {}, warn: (message: string) => warnings.push(message) };
  const type = resourceType(`keelson:kvm:${token}`);
  const given = Object.entries({ ...from, ...change }).filter(([key]) => !(key in type.outputs) && key !== "ready");
  const values = Object.fromEntries(given.filter(([key]) => !unknown.includes(key)));
  const olds = { values: { ...from, ...state }, secret: new Set<string>(), unknown: new Set<string>() };
  const news = { values, secret: new Set<string>(), unknown: new Set(unknown) };
  const verdict = lifecycle.diff(type, olds, news, context);
  return { ...verdict, warnings, unknown: [...lifecycle.preview(type, news, olds, context).unknown] };
}

describe("a change to a machine", () => {
  const rebuilds = {
    image: { image: { origin: "other", path: "/base-2" } },
    userData: { userData: "a: 2" },
    host: { host: "other" },
    firmware: { firmware: "uefi" },
    "access.user": { user: "admin" },
  };
  for (const [field, change] of Object.entries(rebuilds)) {
    it(`needs a higher generation for its ${field}`, () => {
      assert.throws(() => proposing(change), new RegExp(`a change of ${field} needs a rebuild.*set generation: 2`));
      assert.deepEqual(proposing({ ...change, generation: 2 }).replaces, field === "host" ? ["host"] : []);
    });
  }

  it("is none when only the pin of its image has moved", () => {
    assert.deepEqual(proposing({ image: { origin: "url", path: "/base-2" } }).changed, []);
  });

  it("needs no rebuild for a mirror of the same image, or a comment in its user data", () => {
    assert.deepEqual(
      proposing({ image: { origin: "mirror", path: "/base-1" }, userData: "# note\na: 1" }).warnings,
      [],
    );
  });

  it("needs no rebuild for a script's last line break, and one for its commands", () => {
    const from = { ...inputs, ...outputs, userData: "#!/bin/sh\ntrue" };
    assert.deepEqual(proposing({ userData: "#!/bin/sh\r\ntrue\r\n" }, { from }).warnings, []);
    assert.throws(() => proposing({ userData: "#!/bin/sh\nfalse" }, { from }), /userData needs a rebuild/);
  });

  it("needs no rebuild to correct user data that 0.1.0 accepted and that is refused now", () => {
    const from = { ...inputs, ...outputs, wait: true, userData: "password: !secret" };
    assert.match(proposing({ userData: "password: '!secret'" }, { from }).warnings.join(), /at the next rebuild/);
  });

  it("never shrinks the disk, lowers the generation or rebuilds what is protected", () => {
    assert.throws(() => proposing({ diskMiB: 1024 }), /cannot shrink from 2GiB to 1GiB/);
    assert.throws(() => proposing({ generation: 0 }), /cannot go back/);
    assert.throws(() => proposing({ generation: 2, protect: true }), /protected/);
  });

  it("says what needs a restart, and keeps the leased address and host key known", () => {
    const { warnings, unknown } = proposing({ memoryMiB: 1024, cpus: 2, diskMiB: 4096, sshKeys: ["new"] });
    assert.deepEqual(warnings, ["a change of cpus and memory needs a restart of the machine."]);
    assert.deepEqual(unknown.sort(), ["guest", "staged"]);
  });

  it("announces a restart for a device, and none for a share's mount or a field that stays off", () => {
    const share = { source: "/tank", mount: "/a" };
    const from = { ...inputs, ...outputs, shares: { media: share } };
    const quiet = { shares: { media: { ...share, mount: "/b" } }, tpm: false, secureBoot: false, usb: [] };
    assert.deepEqual(proposing(quiet, { from }).warnings, []);
    assert.match(proposing({ shares: {}, tpm: true }, { from }).warnings.join(), /shares and tpm needs a restart/);
  });

  it("says that Secure Boot costs the firmware's variables, even on a machine that is off", () => {
    assert.match(proposing({ secureBoot: true, power: "off" }).warnings.join(), /erases the firmware's variables/);
  });

  it("is not refused for a value that preview does not know yet", () => {
    assert.deepEqual(proposing({}, { unknown: ["image", "userData"] }).changed, ["image", "userData"]);
  });

  it("is none when a field that the state lacks arrives with its default, and counts with any other value", () => {
    const { firmware, ...older } = { ...inputs, ...outputs };
    assert.deepEqual(proposing({ firmware }, { from: older }).changed, []);
    assert.throws(() => proposing({ firmware: "uefi" }, { from: older }), /firmware needs a rebuild/);
  });

  it("is due whenever the last one did not finish", () => {
    assert.deepEqual(proposing({}, { state: { ready: false } }).changed, ["ready"]);
  });
});

describe("a change to a data disk", () => {
  const from = {
    host: "rack",
    machine: "web",
    name: "db",
    sizeMiB: 2048,
    retain: true,
    path: "/p/db",
    device: "d",
    ready: true,
  };
  const disk = (change: object, state = {}) => proposing(change, { token: "DataDisk", from: { ...from, ...state } });

  it("never shrinks it, and never lets a move to another host erase it", () => {
    assert.throws(() => disk({ sizeMiB: 1024 }), /cannot shrink/);
    assert.throws(() => disk({ host: "other" }, { retain: false }), /cannot move/);
    assert.match(disk({ host: "other" }).warnings.join(), /its data stays on rack, in \/p\/db/);
  });
});
