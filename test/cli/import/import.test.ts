import assert from "node:assert/strict";
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { importInto, type ImportRequest } from "../../../cli/import";
import type { FoundHost, FoundVm } from "../../../core/import/found";
import { virtualMachines } from "../../../stack/model";
import { readStack } from "../../../stack/read";
import { sourceFromFile } from "../../../stack/source-file";
import { temporaryFolder } from "../../support/folders";
import { foundVm, terraformState } from "../../support/import";

const HOSTS = `config:
  keelson:hosts: # My servers.
    rack: { kind: kvm }
`;
const ESXI = (name: string) => `    ${name}: { kind: esxi, address: ${name}.example, datastore: ds }\n`;
const LAN = "  keelson:networks:\n    lan: { mode: existing, bridge: br0 }\n";
const onNetwork = (wiring: object, mac = "52:54:00:aa:00:01") => ({ nics: [{ mac, wiring }] });

describe("keelson import", () => {
  const folder = temporaryFolder();
  let file: string;
  let found: Record<string, Partial<FoundHost>>;
  const write = (text: string | Buffer) => (file = folder.write("Pulumi.dev.yaml", text));
  const text = () => readFileSync(file, "utf8");
  const section = (name: string) => parse(text()).config[`keelson:${name}`];
  const stack = () => readStack(sourceFromFile(file));
  const run = (request: ImportRequest) =>
    importInto(file, request, async ({ hosts }, _source, names) =>
      names.map((name) => ({ name, kind: hosts[name]!.kind, vms: [], networks: [], leftovers: [], ...found[name] })),
    );
  const importing = (...vms: FoundVm[]) => ((found = { rack: { vms } }), run({ host: "rack" }));
  beforeEach(() => void write(HOSTS));

  it("adds protected machines after what the file has, and nothing the second time", async () => {
    const dataDisks = [{ slot: "vdb", path: "/srv/my data.raw", sizeMiB: 1000 }];
    const hardware = { ...onNetwork({ libvirtNetwork: "default" }), dataDisks, firmware: "uefi", power: "on" } as const;
    const vm = foundVm("Web Server", hardware, { leftovers: ["a TPM"] });
    assert.match(
      await importing(vm),
      /machine web-server +the VM "Web Server" on rack\n[^]*left as it is:\n +web-server: a TPM/,
    );
    const expected = `${HOSTS}  keelson:networks:
    default:
      mode: existing
      libvirtNetwork: default
  keelson:machines:
    web-server:
      host: rack
      adopt: "Web Server"
      protect: true
      wait: false
      cpus: 1
      memory: 512MiB
      disk: 2GiB
      firmware: uefi
      power: "on"
      autostart: false
      networks:
        - { name: default, mac: "52:54:00:aa:00:01" }
      dataDisks:
        vdb: { size: 1000MiB, adopt: "/srv/my data.raw" }
`;
    assert.equal(text(), expected);
    assert.match(await importing(vm), /^Nothing to add[^]*it is this stack's machine web-server/);
    assert.equal(text(), expected);
  });

  it("gives each VM a valid name that is free, and one that has such a name keeps it", async () => {
    write(
      `${HOSTS}${LAN}  keelson:machines:\n    db: { image: debian-12, count: 1 }\n    new: { image: debian-12, renamedFrom: old }\n`,
    );
    const long = "x".repeat(70);
    const names = [
      "WEB",
      "web",
      "Büro_PC.1",
      "100",
      "虚拟机",
      "db",
      "db-1",
      "old",
      "constructor",
      "off",
      long,
      `${long}y`,
    ];
    await importing(...names.map((name) => foundVm(name)));
    const adopted = virtualMachines(stack()).filter(({ adopt }) => adopt);
    assert.deepEqual(
      names.map((vmName) => adopted.find(({ adopt }) => adopt === vmName)?.name),
      [
        "web-2",
        "web",
        "buro-pc-1",
        "vm-100",
        "vm",
        "db-2",
        "db-1-2",
        "old-2",
        "constructor",
        "off",
        "x".repeat(63),
        `${"x".repeat(61)}-2`,
      ],
    );
  });

  it("uses the stack's network for its bridge, and adds one for a second NIC there", async () => {
    write(HOSTS + LAN);
    const nics = ["01", "02"].map((end) => ({ mac: `52:54:00:aa:00:${end}`, wiring: { bridge: "br0" } }));
    await importing(
      foundVm("router", { nics }),
      foundVm("tagged", onNetwork({ bridge: "br0", vlan: 20 }, "52:54:00:aa:00:03")),
    );
    assert.deepEqual(
      section("machines").router.networks.map(({ name }: any) => name),
      ["lan", "br0"],
    );
    assert.deepEqual(section("networks")["br0-vlan-20"], { mode: "existing", bridge: "br0", vlan: 20 });
  });

  it("keeps machines on the network that was the only one, in shared files and behind aliases too", async () => {
    folder.write("base.yaml", "config:\n  keelson:machines:\n    shared: { image: debian-12 }\n    gone: {}\n");
    const machines =
      "    a: &a { image: debian-12 }\n    b: *a\n    c:\n      image: debian-12\n      count: 2\n    gone: false\n";
    write(`${HOSTS}  keelson:extends: base.yaml\n${LAN}  keelson:machines:\n${machines}`);
    const nics = () => JSON.stringify(virtualMachines(stack()).flatMap((vm) => (vm.adopt ? [] : [vm.name, vm.nics])));
    const before = nics();
    assert.match(await importing(foundVm("gone", onNetwork({ bridge: "br1" }))), /networks of shared[^\n]*only one/);
    assert.equal(nics(), before);
    assert.equal(virtualMachines(stack()).find(({ adopt }) => adopt)?.name, "gone-2");
  });

  it("imports a VM with no NIC, and clones that share a MAC address", async () => {
    const shared = onNetwork({ bridge: "br0" });
    const clones = [foundVm("a", shared), foundVm("b", shared), foundVm("c", { ...shared, hasNoOtherNics: false })];
    assert.match(await importing(...clones, foundVm("d", { nics: [] })), /b: the MAC address .* too\n +c: the NIC /);
    const networks = Object.values<any>(section("machines")).map((machine) => machine.networks);
    assert.deepEqual(networks, [[{ name: "br0", mac: "52:54:00:aa:00:01" }], [{ name: "br0" }], [], []]);
    assert.equal(virtualMachines(stack()).length, 4);
    write(text().replace("adopt: d", "image: debian-12"));
    assert.throws(stack, /machines\.d\.networks\n +missing/);
  });

  it("skips and lists VMs that have an owner, an obstacle, or hardware that no stack can have", async () => {
    const mark = { project: "keelson", stack: "prod", name: "db", deployment: "d1", nonce: "" };
    const report = await importing(
      foundVm("prod-db", {}, { mark }),
      foundVm("asleep\u001b[2J", {}, { obstacle: "it is paused" }),
      foundVm("tiny", { memoryMiB: 32, ...onNetwork({ bridge: "br9" }) }),
      foundVm("fine"),
    );
    assert.match(
      report,
      /"prod-db" on rack: it belongs to db of keelson\/prod.*\n.*paused\n.*"tiny".*its memory: too little/,
    );
    assert.ok(!report.includes("\u001b"));
    assert.deepEqual([Object.keys(section("machines")), Object.keys(section("networks"))], [["fine"], ["br0"]]);
  });

  it("skips the base VM of an image on ESXi, and joins no port group that the stack has yet to make", async () => {
    const rest =
      "  keelson:images: { base: { vm: golden } }\n  keelson:networks: { mine: { mode: existing, vswitch: s, portGroup: G } }\n";
    write(HOSTS + ESXI("esx") + rest);
    found = { esx: { vms: [foundVm("golden"), foundVm("old", onNetwork({ portGroup: "G" }, "00:0c:29:00:00:01"))] } };
    assert.match(await run({ host: "esx" }), /"golden" on esx: it is the base of the image base/);
    assert.equal(section("machines").old.networks[0].name, "g");
  });

  it("takes only the VMs that --vm names, and writes nothing with --dry-run", async () => {
    found = { rack: { vms: [foundVm("alpha"), foundVm("beta")], networks: [{ libvirtNetwork: "spare" }] } };
    assert.match(await run({ host: "rack", dryRun: true }), /^Would add[^]*network spare[^]*\n {4}beta:\n/);
    await assert.rejects(run({ host: "rack", vm: ["alpah"] }), /No VM is named "alpah". Did you mean alpha/);
    assert.equal(text(), HOSTS);
    await run({ host: "rack", vm: ["beta"] });
    assert.deepEqual([Object.keys(section("machines")), Object.keys(section("networks"))], [["beta"], ["br0"]]);
  });

  it("keeps the file's encoding, line ends, mode and link", async () => {
    const vm = foundVm("wéb");
    await importing(vm);
    const windows = (plain: string) => `\uFEFF${plain.replaceAll("\n", "\r\n")}`;
    const expected = windows(text());
    for (const encoding of ["utf8", "utf16le"] as const) {
      const real = folder.write(`${encoding}.txt`, Buffer.from(windows(HOSTS), encoding));
      chmodSync(real, 0o600);
      symlinkSync(real, (file = join(folder.path, `Pulumi.${encoding}.yaml`)));
      await importing(vm);
      assert.deepEqual([readFileSync(real, encoding), statSync(real).mode & 0o777], [expected, 0o600]);
      assert.ok(lstatSync(file).isSymbolicLink());
    }
  });

  it("writes nothing if an anchor would carry the entries elsewhere, or if the file has changed meanwhile", async () => {
    const anchored = `${HOSTS}  keelson:machines: &none {}\n  keelson:clusters: *none\n`;
    write(anchored);
    await assert.rejects(importing(foundVm("web")), /Nothing was written[^]*by hand[^]*adopt: web/);
    assert.equal(text(), anchored);
    write(HOSTS);
    const survey = async () => {
      writeFileSync(file, HOSTS + LAN);
      return [{ name: "rack", kind: "kvm" as const, vms: [foundVm("web")], networks: [], leftovers: [] }];
    };
    await assert.rejects(importInto(file, { host: "rack" }, survey), /has just changed/);
    assert.equal(text(), HOSTS + LAN);
  });

  it("writes nothing if the stack would outgrow what Pulumi can pass", async () => {
    const many = Array.from({ length: 900 }, (_, at) => foundVm(`vm${at}`, { nics: [] }));
    await assert.rejects(importing(...many), /128 KiB/);
    assert.equal(text(), HOSTS);
  });

  it("refuses a host that is missing, unknown or lost", async () => {
    write(`${HOSTS}    old: { kind: kvm, lost: true }\n`);
    await assert.rejects(run({}), /Name the host.*old, rack/);
    await assert.rejects(run({ host: "rak" }), /no host of that name. Did you mean rack/);
    await assert.rejects(run({ host: "old" }), /lost/);
    write("config: {}\n");
    await assert.rejects(
      run({ host: "root:hunter2@esx" }),
      (error: Error) => /keelson:hosts/.test(error.message) && !/hunter2/.test(error.message),
    );
  });

  describe("--from-terraform", () => {
    const from = (...resources: Parameters<typeof terraformState>) =>
      folder.write("state", terraformState(...resources));

    it("takes only the state's VMs, by UUID, and leaves to Terraform what they do not need", async () => {
      const vms = [
        foundVm("renamed", {}, { id: "u1", needs: ["file /p/a"] }),
        foundVm("b"),
        foundVm("c", {}, { id: "u3", obstacle: "it is paused" }),
      ];
      found = { rack: { vms } };
      const fromTerraform = from(
        ["libvirt_domain", "vm", ["a", "b", "c"].map((name, at) => ({ name, id: `u${at + 1}` }))],
        ["libvirt_volume", "disk", [{ id: "/p/a" }, { id: "/p/c" }]],
      );
      const command = /terraform state rm \\\n +'libvirt_domain.vm\[0\]' \\\n +'libvirt_volume.disk\[0\]'\n/;
      const report = await run({ fromTerraform });
      assert.deepEqual(Object.keys(section("machines")), ["renamed"]);
      assert.match(report, command);
      assert.match(
        report,
        /vm\[1\] +it is not on rack\n.*vm\[2\] +it was not imported\n.*disk\[1\] +no imported machine/,
      );
      assert.match(await run({ fromTerraform }), command);
    });

    it("finds an ESXi guest by its name, and asks for the host if two have one", async () => {
      const guest = (id: string) => foundVm("web", onNetwork({ portGroup: "VM Network" }), { id });
      const fromTerraform = from([
        "esxi_guest",
        "web",
        [{ id: "7", guest_name: "web", guestinfo: { userdata: "hunter2" } }],
      ]);
      await assert.rejects(run({ fromTerraform }), /the stack has no esxi host/);
      write(HOSTS + ESXI("one") + ESXI("two"));
      found = { one: { vms: [guest("8")] }, two: { vms: [guest("9")] } };
      await assert.rejects(run({ fromTerraform }), /Both one and two have a VM that may be esxi_guest.web/);
      const report = await run({ host: "two", fromTerraform });
      assert.equal(section("machines").web.host, "two");
      assert.doesNotMatch(report + text(), /hunter2/);
    });
  });
});
