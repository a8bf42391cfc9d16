import assert from "node:assert/strict";
import releasedProgram from "../fixtures/programs/0.1.0";
import { mocked, mockedStack } from "../support/mocks";
import { exampleConfig } from "../support/stacks";
import { assertTwins } from "../support/twins";

describe("the TypeScript twin of an example", () => {
  for (const [name, type, count] of [
    ["kvm-k0s", "keelson:k0s:Node", 2],
    ["homelab", "keelson:kvm:Domain", 3],
    ["esxi-three", "keelson:esxi:VirtualMachine", 3],
  ] as const) {
    it(`${name} declares the same resources and inputs as its stack file`, async () => {
      const twin = await assertTwins(name, await mockedStack(exampleConfig(name)));
      assert.equal(twin.all(type).length, count);
    });
  }
});

describe("a program that was written against 0.1.0", () => {
  it("runs with no warning, and its machines keep what decides a restart or a rebuild", async () => {
    const { one, warnings } = await mocked(releasedProgram);
    const [kvm, esxi] = [one("keelson:kvm:Domain").inputs, one("keelson:esxi:VirtualMachine").inputs];
    assert.deepEqual(warnings, []);
    assert.deepEqual(kvm.nics[1], {
      network: "nat",
      address: "10.7.0.5/24",
      attachment: { kind: "network", network: "dev-nat" },
      behindHost: true,
    });
    const { cpus, memoryMiB, diskMiB, firmware, generation, user } = esxi;
    assert.deepEqual([cpus, memoryMiB, diskMiB, firmware, generation, user], [4, 2048, 20480, "bios", 1, "ops"]);
  });
});
