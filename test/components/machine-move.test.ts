import assert from "node:assert/strict";
import { Deployment, EsxiHost, KvmHost, KvmMachine, KvmNetwork } from "../../components";
import { mocked } from "../support/mocks";

const MOVED = ["keelson:kvm:KvmMachine", "keelson:kvm:Domain", "keelson:kvm:DataDisk"];

async function movedFrom(oldHost: (deployment: Deployment) => KvmHost | EsxiHost) {
  const { one } = await mocked(() => {
    const deployment = new Deployment("keelson");
    const host = new KvmHost("rack", { deployment, uri: "qemu+ssh://ops@192.0.2.2/system" });
    const network = new KvmNetwork("lan", { host, mode: "existing", bridge: "br0" });
    new KvmMachine("web", {
      host,
      movedFrom: oldHost(deployment),
      image: "debian-12",
      networks: [{ network, address: "192.0.2.11/24" }],
      dataDisks: { data: { size: "1GiB" } },
    });
  });
  const formerTypes = MOVED.flatMap((type) => one(type).request.toObject().aliasesList).map(({ spec }) => spec.type);
  return { machine: one(MOVED[1]).inputs, disk: one(MOVED[2]).inputs, formerTypes };
}

describe("movedFrom in a program", () => {
  it("gives the machine and its disk the way to the old KVM host", async () => {
    const uri = "qemu+ssh://ops@192.0.2.3/system";
    const { machine, disk, formerTypes } = await movedFrom((deployment) => new KvmHost("old", { deployment, uri }));
    assert.deepEqual([machine.movedFrom, disk.movedFrom, formerTypes], ["old", "old", []]);
    assert.ok(JSON.stringify(machine.formerHost).includes(uri));
  });

  it("names the types that they had on ESXi, so that the engine replaces nothing", async () => {
    const { machine, formerTypes } = await movedFrom(
      (deployment) => new EsxiHost("esx", { deployment, address: "192.0.2.5", datastore: "one" }),
    );
    assert.deepEqual(formerTypes, ["keelson:esxi:EsxiMachine", "keelson:esxi:VirtualMachine", "keelson:esxi:DataDisk"]);
    assert.match(JSON.stringify(machine.formerHost), /"kind":"esxi"/);
  });
});
