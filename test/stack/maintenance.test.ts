import assert from "node:assert/strict";
import { inventoryRefusals } from "../../core/inventory";
import { inventoryOf } from "../../core/layout-inventory";
import { layoutOf } from "../../stack/layout";
import { type K0sConfig, k0sConfig } from "../support/k0s-stacks";
import { mocked, mockedStack } from "../support/mocks";
import { asProgram, asStackFile, smallLab } from "../support/small-lab";
import { mistakesIn, stackOf } from "../support/stacks";

const inputsOf = ({ resources }: any) => Object.fromEntries(resources.map(({ urn, inputs }: any) => [urn, inputs]));

describe("a host in maintenance", () => {
  for (const [kind, type] of [
    ["kvm", "keelson:kvm:Domain"],
    ["esxi", "keelson:esxi:VirtualMachine"],
  ]) {
    it(`has its ${kind} machines off with no autostart, in a stack file and in a program`, async () => {
      const lab = { ...smallLab(), kind, host: { maintenance: true } };
      lab.machines.one = { ssh: "192.0.2.11" };
      for (const { one } of [await mockedStack(asStackFile(lab)), await mocked(asProgram(lab))]) {
        const { power, autostart } = one(type, "two").inputs;
        assert.deepEqual([power, autostart], ["off", false]);
        assert.equal(String(one("pulumi:providers:keelson", "rack").inputs.maintenance), "true");
        assert.equal(one("keelson:k0s:Rollout", "home.two").inputs.running, false);
        assert.deepEqual(one("keelson:index:Inventory").inputs.maintenance, ["rack"]);
      }
    });
  }

  it("leaves no trace in the inputs without the key, or with false", async () => {
    const run = async (host: object) => inputsOf(await mockedStack(asStackFile({ ...smallLab(), host })));
    const plain = await run({});
    assert.doesNotMatch(JSON.stringify(plain), /maintenance/);
    assert.deepEqual(await run({ maintenance: false }), plain);
  });

  it("is refused where etcd would lose its quorum, at the key", () => {
    const { config, hosts, machines } = k0sConfig();
    machines.control.instances = { "control-1": { host: "right" } };
    hosts.right.maintenance = true;
    stackOf(config);
    [hosts.left.maintenance, hosts.right.maintenance] = [true, false];
    const [mistake, ...others] = mistakesIn(config);
    assert.deepEqual(others, []);
    assert.match(JSON.stringify(mistake), /left.{1,3}maintenance.*stops control-2 and control-3, .* 1 of 3 .* needs 2/);
  });

  it("is refused for an only controller, in a program too, unless every member is powered off", async () => {
    const lab = { ...smallLab(), host: { maintenance: true } };
    assert.match(JSON.stringify(mistakesIn(asStackFile(lab))), /one, the only controller of cluster home/);
    await assert.rejects(mocked(asProgram(lab)), /one, the only controller of cluster home/);
    for (const machine of Object.values<any>(lab.machines)) machine.power = "off";
    stackOf(asStackFile(lab));
  });

  describe("and the inventory", () => {
    /** The workers and `solo` are on `right`, which is in maintenance. */
    function refusals(change: (parts: K0sConfig) => unknown) {
      const parts = k0sConfig();
      parts.machines.solo = { host: "right", networks: ["lan"] };
      parts.machines.control.instances = { "control-1": { host: "shelf" }, "control-2": { host: "desk" } };
      for (const name of ["shelf", "desk"]) parts.hosts[name] = { kind: "kvm", uri: `qemu+ssh://${name}/system` };
      parts.hosts.right.maintenance = true;
      const inventory = () => inventoryOf(layoutOf(stackOf(parts.config)));
      const before = inventory();
      change(parts);
      return inventoryRefusals(before, inventory()).join("\n");
    }
    const refused: Record<string, (parts: K0sConfig) => unknown> = {
      "solo cannot be removed": ({ machines }) => delete machines.solo,
      "work-3 cannot be made": ({ machines }) => (machines.work.count = 3),
      "solo cannot be rebuilt": ({ machines }) => (machines.solo.generation = 2),
      "solo cannot be moved": ({ machines }) => (machines.solo.host = "left"),
      "control-1 cannot be moved": ({ machines }) => (machines.control.instances["control-1"].host = "right"),
      "work-1 cannot be added to a cluster or taken out of one": ({ home }) => (home.workers = []),
      "solo cannot be renamed": ({ machines }) => {
        machines.duo = { ...machines.solo, renamedFrom: "solo" };
        delete machines.solo;
      },
    };
    for (const [text, change] of Object.entries(refused)) {
      it(`says that ${text}`, () => assert.ok(refusals(change).includes(`host right is in maintenance, so ${text}.`)));
    }

    it("refuses to end one host's maintenance and begin another's in one run", () => {
      const swap = ({ hosts }: K0sConfig) => ([hosts.left.maintenance, hosts.right.maintenance] = [true, undefined]);
      assert.match(refusals(swap), /End the maintenance of right in one run, and begin that of left in the next/);
    });

    it("lets changes wait, a machine go as the maintenance ends, and the host be lost", () => {
      assert.equal(
        refusals(({ machines }) => (machines.solo.cpus = 7)),
        "",
      );
      assert.equal(
        refusals(({ machines, hosts }) => (delete machines.solo, delete hosts.right.maintenance)),
        "",
      );
      assert.equal(
        refusals(({ hosts }) => (hosts.right.lost = true)),
        "",
      );
    });
  });
});
