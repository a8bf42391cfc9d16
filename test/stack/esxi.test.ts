import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mockedStack } from "../support/mocks";
import { exampleConfig, mistakesIn, stackOf } from "../support/stacks";

function changed(change: (parts: { networks: any; machines: any; a: any; config: any }) => unknown) {
  const config = exampleConfig("esxi-three");
  const [networks, machines] = [config["keelson:networks"], config["keelson:machines"]];
  change({ networks, machines, a: machines["host-a"], config });
  return config;
}

const deploy = (config: any) =>
  mockedStack(config, { outputs: ({ type }) => (type === "keelson:esxi:Server" ? { datastore: "uuid" } : undefined) });

describe("checking an ESXi stack", () => {
  const cases: [string, Parameters<typeof changed>[0], RegExp][] = [
    ["networks.lan.portGroup", ({ networks }) => delete networks.lan.portGroup, /missing for the ESXi host esx/],
    ["networks.lan.vlan", ({ networks }) => (networks.lan.vlan = 5), /only to a port group that Keelson makes/],
    ["networks.a-b.uplinks", ({ networks }) => (networks["a-b"].uplinks = ["vmnic1"]), /only to mode: existing/],
    ["networks.a-b.portGroup", ({ networks }) => (networks["a-b"].portGroup = "VM Network"), /lan has the same/],
    [
      "networks.lan.vswitch",
      ({ networks }) => Object.assign(networks.lan, { vswitch: "a/b", uplinks: ["vmnic1"] }),
      /vSwitch's name/,
    ],
    [
      "networks.b-c.uplinks",
      ({ networks }) => (networks["a-b"] = networks["b-c"] = { mode: "existing", uplinks: ["vmnic1"] }),
      /already an uplink of dev-a-b/,
    ],
    ["machines.host-a.memory", ({ a }) => (a.memory = "1025MiB"), /multiples of 4MiB/],
    ["machines.host-a.networks[0]", ({ a }) => a.networks.reverse(), /SSH would never answer/],
    [
      "machines.host-a.networks[1]",
      ({ networks }) => (networks["a-b"] = { mode: "nat", subnet: "192.168.0.0/24" }),
      /no nat/,
    ],
    ["machines.host-a.networks[0].mac", ({ a }) => (a.networks[0].mac = "00:50:56:40:00:00"), /range for static/],
    [
      "machines.host-a.userData",
      ({ a }) => (a.userData = `#cloud-config\nfinal_message: x${randomBytes(50_000).toString("base64")}`),
      /ESXi allows 65536/,
    ],
  ];
  for (const [path, change, problem] of cases) {
    it(`refuses a wrong ${path}`, () => {
      const found = mistakesIn(changed(change)).filter((mistake) => mistake.path === `keelson:${path}`);
      assert.match(found.map((mistake) => mistake.problem).join("\n"), problem);
    });
  }

  it("warns of more CPUs than the free licence starts", () => {
    assert.match(stackOf(changed(({ a }) => (a.cpus = 9))).warnings[0]!.problem, /free ESXi licence/);
  });
});

describe("an ESXi stack's resources", () => {
  it("have URNs that never change", async () => {
    const { resources } = await deploy(
      changed(({ config, machines, a }) => {
        config["keelson:images"].base = { build: "debian" };
        a.dataDisks = { data: { size: "1GiB" } };
        delete machines["host-b"];
        delete machines["host-c"];
      }),
    );
    const urns = resources.filter(({ custom, urn }) => custom && urn.includes("esxi")).map(({ urn }) => urn);
    assert.deepEqual(urns.map((urn) => urn.replace("urn:pulumi:dev::keelson::", "")).sort(), [
      "keelson:esxi:EsxiHost$keelson:esxi:EsxiImage$keelson:esxi:BaseImage::esx/base",
      "keelson:esxi:EsxiHost$keelson:esxi:EsxiNetwork$keelson:esxi:PortGroup::esx/dev-a-b",
      "keelson:esxi:EsxiHost$keelson:esxi:EsxiSwitch$keelson:esxi:VirtualSwitch::esx/dev-a-b",
      "keelson:esxi:EsxiHost$keelson:esxi:Server::esx",
      "keelson:esxi:EsxiHost$pulumi:providers:keelson::esx",
      "keelson:esxi:EsxiMachine$keelson:esxi:DataDisk::host-a.data",
      "keelson:esxi:EsxiMachine$keelson:esxi:VirtualMachine::host-a",
    ]);
  });

  it("make a machine wait for its own port groups, their vSwitches and the host", async () => {
    const { one, waitsFor } = await deploy(exampleConfig("esxi-three"));
    const machine = one("keelson:esxi:VirtualMachine", "host-a");
    const before = (type: string, name: string) => waitsFor(machine, one(`keelson:esxi:${type}`, name));
    assert.ok(before("PortGroup", "esx/dev-a-b") && before("VirtualSwitch", "esx/dev-a-b") && before("Server", "esx"));
    assert.equal(before("PortGroup", "esx/dev-b-c"), false);
  });

  it("share one vSwitch between VLANs, and make none that exists", async () => {
    const { all, one } = await deploy(
      changed(({ networks }) => {
        networks.lan = { mode: "existing", vswitch: "vSwitch0", portGroup: "LAN::1" };
        networks["a-b"] = { mode: "existing", vswitch: "trunk", uplinks: ["vmnic1"], vlan: 20 };
        networks["b-c"] = { mode: "existing", vswitch: "trunk", vlan: 30, mtu: 9000, security: { promiscuous: true } };
      }),
    );
    const { name, uplinks, mtu } = one("keelson:esxi:VirtualSwitch").inputs;
    assert.deepEqual([name, uplinks, mtu], ["trunk", ["vmnic1"], 9000]);
    const groups = all("keelson:esxi:PortGroup").map(({ name, inputs }) => `${name} ${inputs.vswitch} ${inputs.vlan}`);
    assert.deepEqual(groups.sort(), ["esx/LAN%3A%3A1 vSwitch0 0", "esx/dev-a-b trunk 20", "esx/dev-b-c trunk 30"]);
  });
});
