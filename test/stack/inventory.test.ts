import assert from "node:assert/strict";
import { inventoryRefusals } from "../../core/inventory";
import { inventoryOf } from "../../core/layout-inventory";
import { layoutOf } from "../../stack/layout";
import { type K0sConfig, k0sConfig } from "../support/k0s-stacks";
import { stackOf } from "../support/stacks";

type Change = (parts: K0sConfig) => unknown;

function refusals(controllers: number, change: Change, restoring?: string) {
  const parts = k0sConfig(controllers);
  parts.machines.control.instances = { "control-1": { host: "right" } };
  const before = inventoryOf(layoutOf(stackOf(parts.config)));
  change(parts);
  return inventoryRefusals(before, { ...inventoryOf(layoutOf(stackOf(parts.config))), restoring }).join("\n");
}

const instances =
  (fields: object, ...numbers: number[]): Change =>
  ({ machines: { control } }) =>
    numbers.forEach((n) => (control.instances[`control-${n}`] = { ...control.instances[`control-${n}`], ...fields }));
const rebuild = (...numbers: number[]) => instances({ generation: 2 }, ...numbers);
const keep =
  (...numbers: number[]): Change =>
  ({ home }) =>
    (home.controllers = numbers.map((n) => `control-${n}`));
const moved = { networks: [{ name: "lan", address: "192.0.2.99/24" }] };
const replaceWorkers =
  (more = {}): Change =>
  ({ machines, home }) => {
    machines.other = { ...machines.work, ...more };
    delete machines.work;
    home.workers = ["other"];
  };
const renameCluster =
  (more = {}): Change =>
  ({ config, home }) =>
    (config["keelson:clusters"] = { away: { ...home, ...more } });

describe("the inventory", () => {
  it("refuses a mistyped renamedFrom of a machine, cluster or host, where something would go in its place", () => {
    const renameHost: Change = ({ config, machines }) => {
      const hosts = config["keelson:hosts"];
      hosts.shelf = { ...hosts.right, renamedFrom: "rihgt" };
      delete hosts.right;
      machines.control.instances["control-1"].host = "shelf";
      for (const machine of Object.values<any>(machines)) if (machine.host === "right") machine.host = "shelf";
    };
    const mistyped = { count: undefined, instances: { "other-1": { renamedFrom: "wrok-1" } } };
    assert.match(
      refusals(3, replaceWorkers(mistyped)),
      /machine other-1 has renamedFrom: wrok-1, but the state has neither/,
    );
    assert.match(
      refusals(3, renameCluster({ renamedFrom: "hoem" })),
      /cluster away has renamedFrom: hoem.*home would be removed/,
    );
    assert.match(refusals(3, renameHost), /host shelf has renamedFrom: rihgt.*right would be removed/);
    assert.equal(refusals(3, instances({ renamedFrom: "long-gone" }, 2)), "");
  });

  const allowed: [string, number, Change][] = [
    ["growing from one controller to three", 1, ({ machines }) => (machines.control.count = 3)],
    ["removing the first of three", 3, keep(2, 3)],
    ["going from two to one", 2, keep(2)],
    ["going from five to three", 5, keep(3, 4, 5)],
    ["rebuilding one of three", 3, rebuild(1)],
    ["rebuilding two of five", 5, rebuild(1, 2)],
    ["rebuilding one at a new address", 3, instances({ generation: 2, ...moved }, 2)],
    ["losing the host of one of three", 3, ({ hosts }) => (hosts.right.lost = true)],
    ["powering off one of three", 3, instances({ power: "off" }, 1)],
    ["powering off everything", 3, ({ machines }) => (machines.control.power = machines.work.power = "off")],
    ["renaming machines", 1, replaceWorkers({ renamedFrom: "work" })],
    ["renaming the cluster", 1, renameCluster({ renamedFrom: "home" })],
    ["removing the cluster", 3, ({ config }) => delete config["keelson:clusters"]],
    [
      "reusing a lost machine's address",
      3,
      (parts) => (replaceWorkers({ host: "left" })(parts), (parts.hosts.right.lost = true)),
    ],
  ];
  for (const [what, controllers, change] of allowed) {
    it(`allows ${what}`, () => assert.equal(refusals(controllers, change), ""));
  }

  const refused: [string, number, Change, RegExp][] = [
    ["rebuilding the only controller", 1, rebuild(1), /its only controller \(control-1\)/],
    ["rebuilding one of two", 2, rebuild(1), /1 of 2 controllers are left, and etcd needs 2/],
    ["rebuilding two of three", 3, rebuild(1, 3), /with control-1, control-3 down/],
    ["going from three to one", 3, keep(1), /takes away 2 of 3 controllers at once/],
    [
      "removing one while another is rebuilt",
      3,
      (parts) => (keep(1, 2)(parts), rebuild(1)(parts)),
      /2 of 3 controllers at once/,
    ],
    ["losing the host of two of three", 3, ({ hosts }) => (hosts.left.lost = true), /keelson restore/],
    ["a controller's new address", 3, instances(moved, 2), /etcd knows controller control-2 by its address/],
    [
      "reusing a departing machine's address",
      1,
      replaceWorkers(),
      /other-1 would take 192.0.2.21 while work-1 still has it/,
    ],
    [
      "a worker that becomes a controller",
      1,
      ({ home }) => Object.assign(home, { controllers: ["control", "work"], workers: [] }),
      /work-1 cannot move/,
    ],
    ["a new cluster on the old one's machines", 1, renameCluster(), /write renamedFrom/],
    [
      "another network plugin",
      1,
      ({ home }) => (home.cni = "calico"),
      /network.provider is kuberouter and cannot become calico/,
    ],
    [
      "another range by override",
      1,
      ({ home }) => (home.config = { network: { serviceCIDR: "10.8.0.0/16" } }),
      /serviceCIDR/,
    ],
  ];
  for (const [what, controllers, change, message] of refused) {
    it(`refuses ${what}`, () => assert.match(refusals(controllers, change), message));
  }

  it("refuses a restore that would cost the quorum, and then find a controller that still has its data", () => {
    assert.match(
      refusals(3, rebuild(1, 3), "home"),
      /control-1, control-3 would be erased.*generation of control-2 too/,
    );
    assert.equal(refusals(3, rebuild(1), "home"), "");
  });

  it("lets a restore rebuild every controller", () => assert.equal(refusals(3, rebuild(1, 2, 3), "home"), ""));
});
