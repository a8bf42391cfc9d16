import assert from "node:assert/strict";
import { mockedStack } from "../support/mocks";
import { exampleConfig } from "../support/stacks";

const DOMAIN = "keelson:kvm:Domain";

function stackWith(first: object, more: (config: any) => unknown = () => {}) {
  const config = exampleConfig("kvm-one");
  Object.assign(config["keelson:machines"].first, first);
  config["keelson:networks"].inside = { mode: "nat", subnet: "198.51.100.0/24" };
  more(config);
  return mockedStack(config);
}

describe("a KVM stack", () => {
  it("keeps its URNs", async () => {
    const { resources } = await stackWith({
      networks: ["inside"],
      dataDisks: { db: { size: "1G" } },
      run: [{ name: "a", command: "true" }],
    });
    const urns = resources
      .filter(({ custom }) => custom)
      .map(({ urn }) => urn.replace("urn:pulumi:dev::keelson::", ""));
    assert.deepEqual(urns.sort(), [
      "keelson:index:Deployment$keelson:index:DeploymentIdentity::keelson",
      "keelson:index:Deployment$keelson:index:Inventory::keelson",
      "keelson:index:Deployment$pulumi:providers:keelson::keelson",
      "keelson:kvm:KvmHost$keelson:kvm:KvmImage$keelson:kvm:BaseImage::rack/ubuntu",
      "keelson:kvm:KvmHost$keelson:kvm:KvmNetwork$keelson:kvm:VirtualNetwork::rack/inside",
      "keelson:kvm:KvmHost$keelson:kvm:Pool::rack",
      "keelson:kvm:KvmHost$pulumi:providers:keelson::rack",
      "keelson:kvm:KvmMachine$command:remote:Command::first.a",
      "keelson:kvm:KvmMachine$keelson:kvm:DataDisk::first.db",
      "keelson:kvm:KvmMachine$keelson:kvm:Domain::first",
    ]);
  });

  it("puts a machine after the inventory, its image and its networks, on its host's provider, deleting before a replace", async () => {
    const { one, waitsFor } = await stackWith({ networks: ["inside"] });
    const domain = one(DOMAIN);
    for (const type of ["index:Inventory", "kvm:BaseImage", "kvm:VirtualNetwork", "kvm:Pool"]) {
      assert.ok(waitsFor(domain, one(`keelson:${type}`)), type);
    }
    assert.ok(domain.provider.startsWith(one("pulumi:providers:keelson", "rack").urn) && domain.deleteBeforeReplace);
  });

  it("declares an image and a network once on each host that uses them, and nowhere else", async () => {
    const { all } = await stackWith({ count: 3, networks: ["inside"] }, (config) => {
      config["keelson:hosts"].idle = { kind: "kvm" };
    });
    assert.deepEqual(
      [DOMAIN, "keelson:kvm:BaseImage", "keelson:kvm:VirtualNetwork"].map((type) => all(type).length),
      [3, 1, 1],
    );
  });

  it("chains run steps, pins the guest's host key, and reruns them for new text or a rebuild", async () => {
    const run = ["a", "b"].map((name) => ({ name, command: `echo ${name}` }));
    const { one, waitsFor } = await stackWith({ run });
    const [a, b] = ["first.a", "first.b"].map((name) => one("command:remote:Command", name));
    assert.ok(waitsFor(b!, a!) && waitsFor(a!, one(DOMAIN)));
    assert.deepEqual([b!.inputs.connection.hostKey, b!.inputs.triggers], ["first key", ["echo b", "first-1"]]);
  });

  it("seals whatever came from a secret, wherever it lands", async () => {
    const { one } = await stackWith({ userData: { secret: "data" } }, (config) => {
      config["keelson:secrets"] = {
        data: "#cloud-config\nfinal_message: hush",
        uri: "qemu+ssh://hidden/system",
        pw: "x",
      };
      Object.assign(config["keelson:hosts"].rack, { uri: { secret: "uri" }, password: { secret: "pw" } });
    });
    assert.deepEqual(
      one(DOMAIN).secretInputs.filter((key) => key !== "deployKey"),
      ["userData"],
    );
    assert.deepEqual(one("pulumi:providers:keelson", "rack").secretInputs.sort(), ["ssh", "uri"]);
  });

  it("declares nothing but the provider for a lost host", async () => {
    const { resources, one, outputs } = await stackWith({}, (config) => (config["keelson:hosts"].rack.lost = true));
    assert.deepEqual(
      resources.filter(({ custom, type }) => custom && type.startsWith("keelson:kvm")),
      [],
    );
    assert.deepEqual([one("pulumi:providers:keelson", "rack").inputs.lost, outputs.machines], [true, {}]);
  });
});
