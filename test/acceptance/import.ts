// lab: about 90 s
import assert from "node:assert/strict";
import { copyFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { debian, LabNetwork, LabProject, scratch, Server, succeeded } from "../lab/support";
import { holdings } from "../lab/support/kvm";

const { TERRAFORM, TERRAFORM_PROVIDER_LIBVIRT: PROVIDER, KEELSON_RECORD_TFSTATE: RECORD } = process.env;
const MARK = /\n *<keelson:owner .*<\/keelson:owner>/;

describe("keelson import, of VMs that other tools made", () => {
  let network: LabNetwork, rack: Server, project: LabProject;
  const imported = async (...args: string[]) => succeeded(await project.keelson("import", ...args)).stdout;
  const machines = () => project.config["keelson:machines"];

  /** Each domain as it is defined and as it runs, its autostart, and the disks of those that are off. */
  async function domains() {
    const names = (await rack.virsh("list", "--all", "--name")).split("\n").filter(Boolean);
    const all = names.map(async (name) => {
      const [defined, live, info] = await Promise.all(
        [["dumpxml", "--inactive"], ["dumpxml"], ["dominfo"]].map((command) => rack.virsh(...command, name)),
      );
      return [name, { defined: defined!, live: live!, info: info!.replace(/CPU time.*\n/, "") }] as const;
    });
    return Object.fromEntries(await Promise.all(all));
  }
  const disks = () => rack.run("find /srv /var/lib/libvirt/images -type f -size +0 -printf '%p %s %T@ %m\\n' | sort");

  async function upWritesOnlyMarks(added: readonly string[]) {
    const [before, files] = [await domains(), await disks()];
    succeeded(await project.keelson("up", "--yes"));
    const after = await domains();
    for (const name of added) {
      for (const form of ["defined", "live"] as const) {
        assert.match(after[name]![form], MARK);
        after[name]![form] = after[name]![form].replace(MARK, "").replace(/\n *<metadata>\s*<\/metadata>/, "");
      }
    }
    assert.deepEqual(after, before);
    assert.equal(await disks(), files);
    assert.deepEqual(succeeded(await project.preview()).changes, {});
    succeeded(await project.refresh());
    assert.deepEqual(succeeded(await project.preview()).changes, {});
  }

  before(async () => {
    assert.ok(TERRAFORM && PROVIDER, "Set TERRAFORM, and TERRAFORM_PROVIDER_LIBVIRT to that provider's version 0.8.3.");
    await debian(["virtinst", "genisoimage"]);
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    project = await LabProject.create({ on: network.laptop });
    const salt = readFileSync(project.stackFile, "utf8");
    writeFileSync(
      project.stackFile,
      `${salt}config:\n  keelson:hosts:\n    rack: { kind: kvm, uri: "${rack.uri}" } # Mine.\n`,
    );
  });
  after(() => network?.stop());

  it("takes over from terraform-provider-libvirt, whose destroy then leaves all that the machines need", async () => {
    const [cwd, plugins] = [scratch("terraform"), scratch("plugins")];
    cpSync(join(__dirname, "import"), cwd, { recursive: true });
    for (const registry of ["registry.terraform.io", "registry.opentofu.org"]) {
      const folder = join(plugins, registry, "dmacvicar/libvirt/0.8.3/linux_amd64");
      mkdirSync(folder, { recursive: true });
      symlinkSync(PROVIDER!, join(folder, "terraform-provider-libvirt_v0.8.3"));
    }
    const bin = scratch("bin");
    symlinkSync(TERRAFORM!, join(bin, "terraform"));
    const ssh = join(network.laptop.home, ".ssh");
    const env = {
      PATH: `${bin}:${process.env.PATH}`,
      CHECKPOINT_DISABLE: "1",
      TF_CLI_CONFIG_FILE: "/dev/null",
      TF_VAR_uri: `${rack.uri}?sshauth=privkey&keyfile=${ssh}/id_ed25519&knownhosts=${ssh}/known_hosts`,
    };
    const run = async (line: string) => succeeded(await network.laptop.attempt(line, { cwd, env })).stdout;
    await run(`terraform init -plugin-dir=${plugins} && terraform apply -auto-approve -no-color -parallelism=1`);
    const [state, shown] = [
      join(cwd, "terraform.tfstate"),
      project.write("shown.json", await run("terraform show -json")),
    ];
    if (RECORD) {
      copyFileSync(state, join(RECORD, "libvirt-0.8.3.tfstate"));
      copyFileSync(shown, join(RECORD, "libvirt-0.8.3.show.json"));
    }

    const [held, unmarked] = [await holdings(rack), await domains()];
    const report = await imported("--from-terraform", state);
    assert.deepEqual([await holdings(rack), await domains()], [held, unmarked]);
    assert.deepEqual(Object.keys(machines()), ["edge-proxy", "node-0", "node-1"]);
    assert.deepEqual(machines()["node-1"].dataDisks, {
      vdb: { size: "32MiB", adopt: "/srv/terraform/node-1-data.raw" },
    });
    assert.deepEqual([machines()["node-1"].disk, machines()["edge-proxy"].networks], ["95MiB", []]);
    assert.doesNotMatch(report + readFileSync(project.stackFile, "utf8"), /not-to-be-seen/);
    await upWritesOnlyMarks(["node_0", "node_1", "Edge Proxy"]);

    const commandIn = (text: string) => /terraform state rm(.*\\\n)+.*/.exec(text)![0];
    const again = await imported("rack", "--from-terraform", shown);
    assert.match(again, /^Nothing to add/);
    const addresses = (text: string) => commandIn(text).replaceAll(" \\\n", "\n").split("\n").sort();
    assert.deepEqual(addresses(again), addresses(report));
    await run(commandIn(report));
    assert.equal(await run("terraform state list"), "libvirt_volume.spare\n");
    const kept = await holdings(rack);
    await run("terraform destroy -auto-approve -no-color");
    assert.deepEqual(await holdings(rack), { ...kept, files: kept.files.filter((file) => !file.includes("spare")) });
  });

  it("takes over VMs from virt-install, with BIOS and UEFI, running and off", async () => {
    const usual = "--virt-type=qemu --osinfo=debian11 --memory=128 --vcpus=1 --import --noautoconsole --disk=size=0.1";
    const install = (name: string, ...args: string[]) =>
      network.laptop.run(["virt-install", "--connect", rack.uri, "--name", name, ...usual.split(" "), ...args]);
    await rack.write("/root/inner.xml", "<network><name>inner</name></network>");
    await rack.virsh("net-define /root/inner.xml; net-start inner");
    const [lan, dark] = ["--network=bridge=br0", "--graphics=none"];
    await install(
      "Web_Server",
      lan,
      lan,
      "--network=network=inner",
      "--graphics=vnc",
      "--autostart",
      "--disk=size=0.05,format=raw,bus=sata",
    );
    await install("100", "--network=type=direct,source=br0", dark, "--noreboot", "--disk=device=cdrom");
    await install("uefi-off", lan, dark, "--boot=uefi", "--noreboot");
    await rack.run("mkdir -m 700 /srv/private && qemu-img create -q -f qcow2 '/srv/private/my data.qcow2' 48M");
    await rack.virsh("attach-disk", "uefi-off", "/srv/private/my data.qcow2", "vdb", "--subdriver=qcow2", "--config");
    await install("uefi-on", lan, dark, "--boot=uefi");

    const [held, unmarked, earlier] = [await holdings(rack), await domains(), readFileSync(project.stackFile, "utf8")];
    const report = await imported("rack");
    assert.deepEqual([await holdings(rack), await domains()], [held, unmarked]);
    assert.match(report, /vm-100: the NIC \S+: it is of the type direct/);
    const shape = (name: string) => {
      const { firmware = "bios", power, autostart, networks, dataDisks = {} } = machines()[name];
      return [firmware, power, autostart, networks.map((nic: any) => nic.name), Object.keys(dataDisks)];
    };
    assert.deepEqual(["web-server", "vm-100", "uefi-off", "uefi-on"].map(shape), [
      ["bios", "on", true, ["br0", "br0-2", "inner"], ["sda"]],
      ["bios", "off", false, [], []],
      ["uefi", "off", false, ["br0"], ["vdb"]],
      ["uefi", "on", false, ["br0"], []],
    ]);
    const text = readFileSync(project.stackFile, "utf8");
    assert.deepEqual(
      earlier.split("\n").filter((line) => !text.split("\n").includes(line)),
      [],
    );
    await upWritesOnlyMarks(["Web_Server", "100", "uefi-off", "uefi-on"]);

    assert.match(await imported("rack"), /^Nothing to add[^]*"100" on rack: it is this stack's machine vm-100/);
    assert.equal(readFileSync(project.stackFile, "utf8"), text);
    const marked = await domains();
    assert.match((await project.destroy()).output, /protected/);
    assert.deepEqual(await domains(), marked);
  });
});
