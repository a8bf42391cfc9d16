import assert from "node:assert/strict";
import { mockedStack } from "../support/mocks";
import { exampleConfig, mistakesIn } from "../support/stacks";

function configWith(worker: object) {
  const config = exampleConfig("kvm-k0s");
  delete config["keelson:clusters"];
  for (const name of ["esx", "other"])
    config["keelson:hosts"][name] = { kind: "esxi", address: `${name}.example`, datastore: "one" };
  config["keelson:networks"].lan.portGroup = "VM Network";
  Object.assign(config["keelson:machines"].worker, { dataDisks: { data: { size: "1GiB" } }, ...worker });
  return config;
}

describe("movedFrom in a stack file", () => {
  const mistakes: [string, object, RegExp][] = [
    ["a host that is not declared", { movedFrom: "gone" }, /not declared.*If the move has finished, remove movedFrom/],
    ["the machine's own host", { movedFrom: "right" }, /the same as its host/],
    ["a move between ESXi hosts", { host: "esx", movedFrom: "other" }, /cannot move between ESXi hosts/],
  ];
  for (const [what, fields, message] of mistakes) {
    it(`is refused for ${what}`, () => {
      const found = JSON.stringify(mistakesIn(configWith(fields)));
      assert.match(found, message);
      assert.match(found, /keelson:machines.worker.movedFrom/);
    });
  }

  it("gives the machine the way to its old host, and a machine without it no new input", async () => {
    const { one } = await mockedStack(configWith({ movedFrom: "left" }));
    const { movedFrom, formerHost } = one("keelson:kvm:Domain", "worker").inputs;
    assert.deepEqual([movedFrom, one("keelson:kvm:DataDisk").inputs.movedFrom], ["left", "left"]);
    assert.match(JSON.stringify(formerHost), /qemu\+ssh:\/\/ops@192\.0\.2\.2\/system/);
    assert.deepEqual(
      Object.keys(one("keelson:kvm:Domain", "controller").inputs).filter((key) => /^(moved|former)/.test(key)),
      [],
    );
  });
});
