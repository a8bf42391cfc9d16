// lab: about 150 s
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { debian, Host, LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { blankImage, holdings, POOL, stepsOf, theOneError } from "../lab/support/kvm";
import { SimulatedEsxi } from "../support/esxi";

async function previewIsEmpty(project: LabProject) {
  assert.deepEqual(succeeded(await project.preview()).changes, {});
  assert.deepEqual(succeeded(await project.preview("--refresh")).changes, {});
}

describe("keelson import, from ESXi", () => {
  let esxi: SimulatedEsxi, laptop: Host, project: LabProject, store: string;
  const machines = () => project.config["keelson:machines"];

  before(async () => {
    await debian(["busybox", "openssh-client"]);
    esxi = new SimulatedEsxi();
    esxi.host.addDatastore("big store");
    laptop = await Host.create("laptop");
    await laptop.ip("addr add 192.0.2.5/32 dev lo");
    await laptop.listen(esxi.server("192.0.2.5"), 22, "0.0.0.0");
    esxi.sshd.password = "letmein-please";
    project = await LabProject.create({ on: laptop });
    await project.setSecret("esx", "letmein-please");
    const login = { password: { secret: "esx" }, hostKey: esxi.sshd.hostKey.public };
    project.configure({
      "keelson:hosts": { esx: { kind: "esxi", address: "192.0.2.5", datastore: "datastore1", ...login } },
    });
    store = `/vmfs/volumes/${esxi.host.datastores.at(-1)!.uuid}`;
  });
  after(async () => {
    await esxi.stop();
    await laptop.stop();
  });

  it("only reads, and the first up adds a mark beside each VMX", async () => {
    const disk = (slot: string, file: string) => ({ [`${slot}.present`]: "TRUE", [`${slot}.fileName`]: file });
    const files = esxi.addVm("File Server", {
      vmx: {
        firmware: "efi",
        "uuid.action": "keep",
        ...disk("scsi0:1", "File Server_1.vmdk"),
        ...disk("scsi0:2", `${store}/media.vmdk`),
        "ethernet1.present": "TRUE",
        "ethernet1.networkName": "VM Network",
        "ethernet1.addressType": "static",
        "ethernet1.address": "00:50:56:00:00:07",
      },
    });
    esxi.byHand("vmkfstools", "-c", "2G", "-d", "thin", files.path.replace(".vmx", "_1.vmdk"));
    esxi.byHand("vmkfstools", "-c", "3G", "-d", "thin", `${store}/media.vmdk`);
    esxi.byHand("vim-cmd", "vmsvc/power.on", files.id);
    const order = [files.id, "powerOn", 10, 1, "guestShutdown", 120, "systemDefault"];
    esxi.byHand("vim-cmd", "hostsvc/autostartmanager/update_autostartentry", ...order);
    esxi.addVm("its clone", { datastore: "big store", snapshot: true });
    for (const folder of ["a", "b"]) esxi.addVm("twin", { folder });
    writeFileSync(esxi.host.jail.path(esxi.addVm("broken").path), "this is no VMX");

    const before = esxi.snapshot();
    const report = succeeded(await project.keelson("import", "esx")).stdout;
    assert.deepEqual(esxi.snapshot(), before);
    assert.deepEqual(Object.keys(machines()), ["file-server", "its-clone"]);
    const { firmware, power, autostart, dataDisks, networks } = machines()["file-server"];
    assert.deepEqual([firmware, power, autostart, networks.length], ["uefi", "on", true, 2]);
    assert.deepEqual(dataDisks["scsi0-2"], { size: "3GiB", adopt: `${store}/media.vmdk` });
    assert.match(report, /"twin" on esx: another VM has the same name/);
    assert.match(report, /"broken" on esx: .*damaged/);
    assert.doesNotMatch(readFileSync(project.stackFile, "utf8") + report, /letmein/);

    succeeded(await project.keelson("up", "--yes"));
    const after = esxi.snapshot();
    const added = Object.keys(after.files).filter((file) => !(file in before.files));
    assert.deepEqual(added.map((file) => file.replace(/.*\//, "")).sort(), [
      "File Server.keelson",
      "its clone.keelson",
    ]);
    for (const file of added) Reflect.deleteProperty(after.files, file);
    assert.deepEqual(after, before);
    await previewIsEmpty(project);
    assert.match(succeeded(await project.keelson("import", "esx")).stdout, /^Nothing to add/);
  });

  it("says how to get back the place in the start order that maintenance takes", async () => {
    const setMaintenance = (value?: true) =>
      project.edit((config) => (config["keelson:hosts"].esx.maintenance = value));
    const before = esxi.vm("File Server").autostart;
    setMaintenance(true);
    const [command] = /vim-cmd \S+update_autostartentry.*/.exec(succeeded(await project.up()).warnings.join("\n"))!;
    assert.match(command, / -- \d+ powerOn -1 1 guestShutdown -1 systemDefault$/);
    setMaintenance();
    succeeded(await project.up());
    esxi.byHand(...(command.split(" ") as [string]));
    assert.deepEqual(esxi.vm("File Server").autostart, before);
    await previewIsEmpty(project);
  });

  it("grows a disk where it lies, and erases with the machine only the one that is not retained", async () => {
    const [beside, media] = Object.values<any>(machines()["file-server"].dataDisks).map(({ adopt }) => adopt);
    esxi.byHand("vim-cmd", "vmsvc/power.off", esxi.vm("File Server").id);
    project.edit((config) => {
      const machine = Object.assign(config["keelson:machines"]["file-server"], { protect: false, power: "off" });
      machine.dataDisks["scsi0-1"].size = "4GiB";
      machine.dataDisks["scsi0-2"].retain = false;
    });
    succeeded(await project.up());
    assert.equal(esxi.disk(beside).bytes, 4 * 2 ** 30);
    project.edit((config) => delete config["keelson:machines"]["file-server"]);
    succeeded(await project.up());
    const root = beside.replace("_1.vmdk", ".vmdk");
    assert.deepEqual(
      [root, beside, media].map((path) => esxi.host.exists(path)),
      [false, true, false],
    );
  });
});

describe("a machine that was imported from KVM", () => {
  let network: LabNetwork, rack: Server, project: LabProject;
  const [POOLED, LOOSE] = ["/srv/pool/data.raw", "/srv/loose/old.raw"];
  const edit = (change: (machine: any) => void) => project.edit((config) => change(config["keelson:machines"].nas));
  async function define(name: string, devices = "", command = "define") {
    const xml = `<domain type="qemu"><name>${name}</name><memory unit="MiB">64</memory>
      <os><type arch="x86_64">hvm</type></os><devices>${devices}</devices></domain>`;
    await rack.write("/root/domain.xml", xml);
    await rack.virsh(command, "/root/domain.xml");
  }
  const disk = (type: string, source: string, target: string) =>
    `<disk type="${type}"><driver name="qemu" type="raw"/><source ${source}/><target dev="${target}"/></disk>`;
  const holdsItsBytes = (file: string) => rack.run(["qemu-io", "-r", "-f", "raw", "-c", "read -P 7 1M 64k", file]);

  before(async () => {
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    project = await LabProject.create({ on: network.laptop });
    project.configure({ "keelson:hosts": { rack: { kind: "kvm", uri: rack.uri, emulate: true } } });
    await rack.run(`mkdir /srv/pool /srv/loose && for file in /srv/pool/root.raw ${POOLED} ${LOOSE}; do
      truncate -s 8M $file && qemu-io -f raw -c 'write -q -P 7 1M 64k' $file; done`);
    await rack.virsh("pool-create-as", "mine", "dir", "--target", "/srv/pool");
    const disks = [
      disk("file", 'file="/srv/pool/root.raw"', "vda"),
      disk("volume", 'pool="mine" volume="data.raw"', "vdb"),
      disk("file", `file="${LOOSE}"`, "vdc"),
    ];
    await define("nas", `${disks.join("")}<interface type="bridge"><source bridge="br0"/></interface>`);
  });
  after(() => network.stop());

  it("comes without the VMs that an up would disturb", async () => {
    await define("passing", "", "create");
    for (const name of ["asleep", "changed"]) await define(name).then(() => rack.virsh("start", name));
    await rack.virsh("suspend", "asleep");
    await rack.virsh("setmaxmem", "changed", "128M", "--config");
    // Its name is the number of another domain.
    const number = (await rack.virsh("domid", "asleep")).trim();
    await define(number);
    const report = succeeded(await project.keelson("import", "rack")).stdout;
    for (const reason of [/"passing".*transient/, /"asleep".*paused/, /"changed".*restart it/])
      assert.match(report, reason);
    for (const name of ["passing", "changed"]) await rack.virsh("destroy", name);
    assert.deepEqual(Object.keys(project.config["keelson:machines"]), ["nas", `vm-${number}`]);

    const host = () =>
      rack.run(`for vm in nas ${number}; do virsh dumpxml --inactive $(virsh domuuid $vm); done |
        sed '/<metadata>/,/<\\/metadata>/d'; find /srv -type f -printf '%p %s %T@\\n' | sort`);
    const before = await host();
    edit(({ dataDisks }) => (dataDisks.root = { size: "8MiB", adopt: "/srv/pool/root.raw", retain: false }));
    assert.match(theOneError(await project.up()), /root.raw is the root disk of nas/);
    edit(({ dataDisks }) => delete dataDisks.root);
    succeeded(await project.up());
    assert.equal(await host(), before);
    assert.match(await rack.run(`find ${POOL} -type f -printf '%s %f\\n'`), /^0 keelson-\S+\.claim$/);
    await previewIsEmpty(project);
  });

  it("is not restarted for memory that is no whole number of MiB", async () => {
    await define("decimal");
    await rack.virsh("setmaxmem", "decimal", "100MB", "--config");
    await rack.virsh("start", "decimal");
    const id = await rack.virsh("domid", "decimal");
    succeeded(await project.keelson("import", "rack", "--vm", "decimal"));
    assert.equal(project.config["keelson:machines"].decimal.memory, "96MiB");
    succeeded(await project.up());
    await previewIsEmpty(project);
    assert.equal(await rack.virsh("domid", "decimal"), id);
  });

  it("comes back with its disks after the state is lost", async () => {
    await project.loseState();
    succeeded(await project.keelson("recover", "--yes"));
    assert.doesNotMatch(stepsOf(succeeded(await project.up())).join("\n"), /Domain|DataDisk/);
  });

  it("is skipped by another stack", async () => {
    const other = await LabProject.create({ on: network.laptop, stack: "other" });
    other.configure({ "keelson:hosts": project.config["keelson:hosts"] });
    const { stdout } = succeeded(await other.keelson("import", "rack", "--vm", "nas"));
    assert.match(stdout, /^Nothing to add[^]*"nas" on rack: it belongs to nas of \S+\/lab/);
  });

  it("grows a pool's volume, and refuses to mount a disk that came with it", async () => {
    const { config } = project;
    edit(({ dataDisks }) => (dataDisks.vdb.mount = "/data"));
    assert.match((await project.preview()).output, /vdb was adopted where it lies/);
    project.configure(config);
    edit(({ dataDisks }) => (dataDisks.vdb.size = "16MiB"));
    succeeded(await project.up());
    assert.equal(Number(await rack.run(["stat", "-c%s", POOLED])), 16 * 2 ** 20);
  });

  it("keeps those disks, as raw ones, through a rebuild", async () => {
    const file = await blankImage();
    project.edit((config) => (config["keelson:images"] = { blank: { file } }));
    edit((machine) => Object.assign(machine, { image: "blank", generation: 2, protect: false, disk: "1GiB" }));
    succeeded(await project.up());
    const xml = await rack.virsh("dumpxml", "nas");
    assert.match(xml, /type='raw'\/>\s*<source pool='mine' volume='data.raw'/);
    assert.match(xml, /type='raw'\/>\s*<source file='\/srv\/loose\/old.raw'/);
    await previewIsEmpty(project);
  });

  it("erases only what is not retained when it leaves the stack", async () => {
    edit(({ dataDisks }) => (dataDisks.vdb.retain = false));
    succeeded(await project.up());
    await holdsItsBytes(POOLED);
    project.edit((config) => delete config["keelson:machines"].nas);
    succeeded(await project.up());
    const { domains, files } = await holdings(rack);
    assert.deepEqual([domains.includes("nas"), files.filter((file) => file.endsWith(".raw"))], [false, [LOOSE]]);
    await holdsItsBytes(LOOSE);
  });
});
