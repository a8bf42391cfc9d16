// lab: about 130 s
import assert from "node:assert/strict";
import { FileServer, LabNetwork, LabProject, Server, succeeded } from "./support";
import { blankImage, blankStack, holdings, POOL, serveImage, stepsOf, theOneError } from "./support/kvm";

describe("KVM machines through the real engine and libvirt", () => {
  let network: LabNetwork, rack: Server, project: LabProject, files: FileServer, initial: any;
  const machine = (name: string, fields: object) =>
    project.edit((config) => Object.assign(config["keelson:machines"][name], fields));
  const volume = async (pattern: string) => (await rack.run(`ls ${POOL}/${pattern}`)).trim();
  const diskInfo = async (path: string) =>
    JSON.parse(await rack.run(["qemu-img", "info", "-U", "--output=json", path]));
  const info = (name: string) => rack.virsh("dominfo", name);

  before(async () => {
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    files = await FileServer.start(network.gateway);
    project = await LabProject.create({ on: network.laptop });
    initial = await holdings(rack);

    const config = blankStack(rack, "", {
      one: {
        networks: [{ name: "lan", address: "192.0.2.11/24" }, "inside", "wire"],
        dataDisks: { kept: { size: "1GiB" }, scratch: { size: "1GiB", retain: false } },
      },
      two: {
        networks: [{ name: "inside", address: "198.51.100.5/24" }],
        firmware: "uefi",
        autostart: false,
        power: "off",
      },
    });
    config["keelson:images"].blank = await serveImage(files, await blankImage());
    config["keelson:networks"].inside = { mode: "nat", subnet: "198.51.100.0/24" };
    config["keelson:networks"].wire = { mode: "isolated" };
    project.configure(config);
  });
  after(() => network.stop());

  it("makes the pool, base image, networks, disks and domains in one run, as a member of the libvirt group", async () => {
    const update = succeeded(await project.up());

    assert.deepEqual((await holdings(rack)).domains, ["lab-one", "lab-two"]);
    assert.match(await info("lab-one"), /State: +running[^]*Autostart: +enable/);
    assert.match(await info("lab-two"), /State: +shut off[^]*Autostart: +disable/);
    assert.match(await rack.virsh("domiflist", "lab-one"), /bridge +br0[^]*network +lab-inside[^]*network +lab-wire/);
    assert.match(await rack.virsh("net-dumpxml", "lab-inside"), /forward mode='nat'[^]*address='198.51.100.1'/);
    const root = await diskInfo(await volume("*-one.root-1.qcow2"));
    assert.equal(root["virtual-size"], 2 ** 30);
    assert.equal(root["backing-filename"], await volume("keelson-base-*.img"));
    assert.equal(await rack.run(`stat -c %a ${POOL}/*-one.seed.iso`), "600");
    assert.equal(files.requests.filter((request: any) => JSON.stringify(request).includes("cloud.qcow2")).length, 1);
    assert.equal(
      update.warnings.filter((text) => /rack cannot use KVM for amd64, so its machines are emulated/.test(text)).length,
      1,
    );
    assert.deepEqual((await project.outputs()).machines.two, {
      host: "rack",
      address: "198.51.100.5",
      addresses: ["198.51.100.5"],
      ssh: "ssh -J ops@192.0.2.2 ops@198.51.100.5",
    });
  });

  it("gives the NICs the MACs that keelson check prints", async () => {
    const { machines } = JSON.parse(succeeded(await project.keelson("check", project.stackFile, "--json")).stdout);
    const macs = (await rack.virsh("domiflist", "lab-one")).match(/(\w\w:){5}\w\w/g);
    assert.deepEqual(
      macs,
      machines.one.networks.map(({ mac }: any) => mac),
    );
  });

  it("changes nothing on a second run, with a refresh first", async () => {
    assert.deepEqual(stepsOf(succeeded(await project.up("--refresh"))), []);
  });

  it("previews with no I/O, says what needs a restart, and keeps the address known", async () => {
    machine("one", { memory: "96MiB" });
    await network.setLink(rack.host, "down");
    const preview = succeeded(await project.preview());
    await network.setLink(rack.host, "up");

    assert.deepEqual(stepsOf(preview), ["update Domain one"]);
    assert.match(preview.warnings.join(), /a change of memory needs a restart/);
    assert.doesNotMatch(preview.output, /\[unknown\]|output<string>/);
    machine("one", { memory: "64MiB" });
  });

  it("changes CPUs, memory, NICs and disks in place, and keeps what was added by hand", async () => {
    await rack.virsh("desc", "lab-two", "--config", "typed by hand");
    const uuid = await rack.virsh("domuuid", "lab-two");
    machine("one", { dataDisks: { kept: { size: "3GiB" }, scratch: { size: "1GiB", retain: false } } });
    machine("two", {
      cpus: 2,
      memory: "128MiB",
      disk: "2GiB",
      autostart: true,
      dataDisks: { more: { size: "1GiB", retain: false } },
    });
    project.edit((config) => config["keelson:machines"].two.networks.push("lan"));
    const pid = await rack.run("cat /run/libvirt/qemu/lab-one.pid");
    succeeded(await project.up());

    assert.match(await info("lab-two"), /CPU\(s\): +2[^]*Max memory: +131072 KiB[^]*Autostart: +enable/);
    assert.equal(await rack.virsh("domuuid", "lab-two"), uuid);
    assert.match(await rack.virsh("dumpxml", "lab-two"), /typed by hand[^]*two\.data-more[^]*bridge='br0'/);
    assert.equal((await diskInfo(await volume("*-two.root-1.qcow2")))["virtual-size"], 2 * 2 ** 30);
    assert.equal((await diskInfo(await volume("*-one.data-kept.qcow2")))["virtual-size"], 3 * 2 ** 30);
    assert.equal(await rack.run("cat /run/libvirt/qemu/lab-one.pid"), pid, "growing a disk restarts nothing");
  });

  it("refuses new user data until the generation is raised, and then keeps the data disks", async () => {
    const inode = () => rack.run(`stat -c %i ${POOL}/*-one.data-*.qcow2`);
    const [inodes, uuid] = [await inode(), await rack.virsh("domuuid", "lab-one")];
    machine("one", { userData: "#cloud-config\npackages: [jq]\n" });
    assert.match(theOneError(await project.preview()), /a change of userData needs a rebuild.*set generation: 2/);

    machine("one", { generation: 2 });
    assert.ok(stepsOf(succeeded(await project.up())).includes("update Domain one"));
    assert.match(await volume("*-one.root-*"), /^[^\n]*root-2\.qcow2$/);
    assert.match(await rack.run(`grep -a jq ${POOL}/*-one.seed.iso`), /"jq"/);
    assert.deepEqual([await inode(), await rack.virsh("domuuid", "lab-one")], [inodes, uuid]);
  });

  it("leaves machines on their old base when the lock file moves, and builds new ones on the new", async () => {
    const oldBase = await volume("keelson-base-*.img");
    await serveImage(files, await blankImage(32));
    succeeded(await project.run(["rm", "keelson.lab.lock"]));
    project.edit((config) => (config["keelson:machines"].three = { disk: "1GiB", power: "off", networks: ["lan"] }));

    const steps = stepsOf(succeeded(await project.up()));
    assert.ok(
      steps.includes("update BaseImage rack/blank") && !steps.some((step) => /Domain (one|two)/.test(step)),
      `${steps}`,
    );
    assert.equal((await diskInfo(await volume("*-one.root-2.qcow2")))["backing-filename"], oldBase);
    assert.notEqual((await diskInfo(await volume("*-three.root-1.qcow2")))["backing-filename"], oldBase);
    assert.equal((await volume("keelson-base-*.img")).split("\n").length, 2);
  });

  it("sees what was stopped, resized or deleted by hand, and puts it right without erasing a disk", async () => {
    const rootInode = await rack.run(`stat -c %i ${POOL}/*-three.root-1.qcow2`);
    await rack.run(`virsh destroy lab-one; virsh setmaxmem lab-two 256M --config; virsh undefine lab-three
      virsh net-destroy lab-wire; virsh net-undefine lab-wire`);

    const found = stepsOf(succeeded(await project.refresh())).filter((step) =>
      / (Domain|Virtual|Data|Pool|Base)/.test(step),
    );
    assert.deepEqual(found, [
      "delete VirtualNetwork rack/wire",
      "update Domain one",
      "update Domain three",
      "update Domain two",
    ]);
    succeeded(await project.up());
    assert.match(await info("lab-one"), /State: +running/);
    assert.match(await info("lab-two"), /Max memory: +131072 KiB/);
    assert.match(await info("lab-three"), /State: +shut off/);
    assert.equal(await rack.run(`stat -c %i ${POOL}/*-three.root-1.qcow2`), rootInode);
  });

  it("renames a machine without deleting it, and replaces nothing for a host's new address", async () => {
    const was = await holdings(rack);
    await rack.run("ip address add 192.0.2.9/24 dev br0");
    project.edit((config) => {
      const machines = config["keelson:machines"];
      machines.uno = { ...machines.one, renamedFrom: "one" };
      delete machines.one;
      Object.assign(config["keelson:hosts"].rack, { uri: "qemu+ssh://ops@192.0.2.9/system", hostKey: rack.hostKey });
    });
    const { changes } = succeeded(await project.up());

    assert.deepEqual(Object.keys(changes), ["update"]);
    assert.deepEqual(await holdings(rack), was);
    project.edit((config) => delete config["keelson:machines"].uno.renamedFrom);
    assert.ok(!stepsOf(succeeded(await project.preview())).some((step) => /Domain|Disk/.test(step)));
  });

  it("keeps a machine that is replaced by hand, and every other when the pool is", async () => {
    const urn = (type: string, name: string) => `urn:pulumi:lab::keelson::keelson:kvm:${type}::${name}`;
    const was = await holdings(rack);
    const flags = [urn("KvmMachine$keelson:kvm:Domain", "three"), urn("KvmHost$keelson:kvm:Pool", "rack")];
    const { changes } = succeeded(await project.up(...flags.flatMap((target) => ["--replace", target])));

    assert.equal(changes.replace, 2);
    const unclaimed = ({ files: list, ...rest }: any) => ({
      ...rest,
      files: list.filter((file: string) => !file.includes(".pool.")),
    });
    assert.deepEqual(unclaimed(await holdings(rack)), unclaimed(was));
  });

  it("refuses to destroy a protected machine", async () => {
    machine("three", { protect: true });
    succeeded(await project.up());
    assert.match((await project.destroy("--skip-preview=false")).output, /cannot be deleted\s+because it is protected/);
    assert.ok((await holdings(rack)).domains.includes("lab-three"));
    machine("three", { protect: false });
    machine("two", { power: "on" });
    assert.match(succeeded(await project.up()).warnings.join(), /what changes inside it is still to do/);
    assert.match(await rack.run("ls /var/lib/libvirt/qemu/nvram"), /lab-two/);
    // UEFI does not start our boot sector, so this guest would ignore the power button.
    await rack.virsh("destroy", "lab-two");
  });

  it("destroys with the host's current address, and leaves only the retained data disk", async () => {
    await rack.run("ip address del 192.0.2.9/24 dev br0");
    project.edit((config) => (config["keelson:hosts"].rack = { kind: "kvm", uri: rack.uri }));
    const update = succeeded(await project.destroy());

    const { files: left, pools, ...rest } = await holdings(rack);
    const kept = await volume("*");
    assert.match(kept, /^[^\n]*-one\.data-kept\.qcow2$/);
    assert.ok(update.output.includes(`kept ${kept}`), update.output);
    assert.deepEqual(
      left.filter((file: string) => !initial.files.includes(file)),
      [POOL, kept],
    );
    assert.deepEqual(rest, { domains: initial.domains, networks: initial.networks });
    assert.equal(pools.length, initial.pools.length + 1);
  });

  it("takes the retained disk over by name, and then leaves the server as it was", async () => {
    const adopt = (await volume("*")).replace(`${POOL}/`, "");
    const dataDisks = { again: { size: "3GiB", adopt, retain: false } };
    project.configure(blankStack(rack, await blankImage(), { four: { power: "off", dataDisks } }));
    succeeded(await project.up());
    assert.ok((await rack.virsh("domblklist", "lab-four")).includes(adopt));

    succeeded(await project.destroy());
    assert.deepEqual(await holdings(rack), initial);
  });
});
