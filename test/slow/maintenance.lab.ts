// lab: about 150 s
import assert from "node:assert/strict";
import { createServer, type Server as Listener } from "node:net";
import { eventually, LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { type K0sLab, refused } from "../lab/support/k0s-lab";
import { cordonedIn, mixedCluster } from "../lab/support/k0s-mixed";
import { blankImage, blankStack, holdings, stepsOf } from "../lab/support/kvm";
import type { SimulatedEsxi } from "../support/esxi";

/** Stands on some ports of servers that are off, and notes who knocks. */
async function watch(servers: readonly Server[], ports: readonly number[], from: string) {
  const contacts: string[] = [];
  const listeners: Listener[] = [];
  for (const { host, name } of servers) {
    for (const port of ports) {
      const listener = createServer((socket) => {
        if (socket.remoteAddress === from) contacts.push(`${name}:${port}`);
        socket.destroy();
      });
      listeners.push(await host.listen(listener, port));
    }
  }
  return { contacts, stop: () => listeners.forEach((listener) => listener.close()) };
}

describe("maintenance of an ESXi host that holds a controller and two workers", function () {
  this.bail(true);
  const GUESTS = ["c", "w2", "w3"];
  let lab: K0sLab, esxi: SimulatedEsxi, watched: Awaited<ReturnType<typeof watch>>, logins: number;
  const edit = (change: (machines: any, home: any) => void) =>
    lab.project.edit((config) => change(config["keelson:machines"], config["keelson:clusters"].home));
  const setMaintenance = (value: true | undefined) =>
    lab.project.edit((config) => (config["keelson:hosts"].esx.maintenance = value));
  const vms = () => GUESTS.map((name) => esxi.vm(`lab-${name}`));
  const powerAndAutostart = () =>
    vms().map(({ power, autostart }) => [power, /poweron/i.test(autostart?.action ?? "")]);
  const assertLeftAlone = () => assert.deepEqual([esxi.sshd.logins - logins, watched.contacts], [0, []]);

  before(async () => ({ lab, esxi } = await mixedCluster()));
  after(() => (watched?.stop(), esxi.stop().then(() => lab.stop())));

  it("stops no worker that a budget holds, and status does not call that done", async () => {
    const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    const budget = { metadata: { name: "all" }, spec: { maxUnavailable: 0 } };
    await lab.kubectl(["create", "--raw", budgets, "-f", "-"], budget);
    edit((_machines, home) => (home.drainTimeout = "1s"));
    setMaintenance(true);
    refused(await lab.project.up(), /drain w2: /);
    refused(await lab.project.keelson("status"), /w2: it has not been shut down for the maintenance of esx/);
    assert.deepEqual(
      vms().map(({ power }) => power),
      ["Powered off", "Powered on", "Powered on"],
    );
    await lab.kubectl(["delete", "--raw", `${budgets}/all`]);
  });

  it("drains its members in turn, shuts them down, and takes their autostart", async () => {
    await lab.up();
    assert.deepEqual(await lab.history(/^drain/), ["drain w2", "drain w3"]);
    assert.deepEqual(powerAndAutostart(), Array(3).fill(["Powered off", false]));
    assert.deepEqual(await cordonedIn(lab), ["w2", "w3"]);
    logins = esxi.sshd.logins;
    const guests = GUESTS.map((name) => lab.servers[name]!);
    watched = await watch(guests, [22, 6443], lab.network.laptop.address);
  });

  it("is then contacted by nothing, while the rest of the stack changes", async () => {
    await lab.boot("w4", "192.0.2.24");
    edit((machines, home) => {
      machines.w4 = { ssh: lab.servers.w4!.ssh };
      machines.w2.cpus = 5;
      home.workers.push("w4");
      home.nodes = Object.fromEntries(["w1", "w2"].map((name) => [name, { kubeletArgs: ["--max-pods=50"] }]));
    });
    const { output } = succeeded(await lab.project.keelson("up", "--yes", "--policy", "off", "--", "--refresh"));
    assert.match(output, /host esx is in maintenance, so a change to this waits/);
    assert.deepEqual(await lab.history(/^(drain|register)/), ["register w4", "drain w1"]);

    assert.deepEqual(succeeded(await lab.project.preview()).changes, {});
    assert.match(succeeded(await lab.project.keelson("status")).stdout, /w2 +esx +192.0.2.22 +maintenance/);
    assert.match((await lab.project.keelson("doctor")).output, /it is in maintenance, and is not contacted/);
    refused(await lab.project.keelson("ssh", "w2", "true"), /host esx is in maintenance, so w2 is off/);
    refused(await lab.project.keelson("roll", "--yes", "--reboot"), /With c off, .* would cost etcd its quorum/);
    assertLeftAlone();
  });

  it("refuses to remove what is there, or to run a step on it", async () => {
    const { config } = lab.project;
    edit((machines, home) => (delete machines.w2, delete home.nodes.w2, home.workers.splice(1, 1)));
    refused(await lab.project.up(), /host esx is in maintenance, so w2 cannot be removed/);
    lab.project.configure(config);
    edit(({ w3 }) => (w3.run[0].command = "echo second >>steps"));
    refused(await lab.project.up(), /host esx is in maintenance, so no step can run/);
    refused(await lab.project.keelson("down", "--yes"), /host esx is in maintenance[^]*Nothing was changed/);
    assertLeftAlone();
  });

  it("brings them back without the key, uncordoned, and with the changes that waited", async () => {
    watched.stop();
    setMaintenance(undefined);
    await lab.up();
    assert.deepEqual(powerAndAutostart(), Array(3).fill(["Powered on", true]));
    assert.deepEqual(await cordonedIn(lab), []);
    assert.equal(esxi.vmx("lab-w2").numvcpus, "5");
    assert.match(await lab.servers.w2!.run("cat /etc/systemd/system/k0sworker.service"), /max-pods=50/);
    assert.equal(await lab.servers.w3!.run("cat /home/ops/steps"), "first\nsecond");
    assert.deepEqual(succeeded(await lab.project.preview("--refresh")).changes, {});
  });
});

describe("maintenance of a KVM host", function () {
  this.bail(true);
  let network: LabNetwork, rack: Server, project: LabProject;
  const edit = (change: (machines: any, host: any) => void) =>
    project.edit((config) => change(config["keelson:machines"], config["keelson:hosts"].rack));
  const listed = async (flag: string) => (await rack.virsh("list", "--name", "--all", flag)).trim();

  before(async () => {
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    project = await LabProject.create({ on: network.laptop });
    const web = { dataDisks: { data: { size: "1GiB", retain: false } } };
    project.configure(blankStack(rack, await blankImage(), { web, spare: { power: "off", autostart: false } }));
    succeeded(await project.up());
  });
  after(() => network.stop());

  it("stops a VM that was started by hand too, lets the host be powered off, loses nothing, and starts nothing when it boots", async () => {
    const before = await holdings(rack);
    await rack.virsh("start", "lab-spare");
    edit((_machines, host) => (host.maintenance = true));
    assert.deepEqual(stepsOf(succeeded(await project.up())), [
      "update Domain spare",
      "update Domain web",
      "update Inventory keelson",
      "update keelson rack",
    ]);
    assert.deepEqual([await listed("--state-running"), await listed("--autostart")], ["", ""]);

    await rack.powerOff();
    const watched = await watch([rack], [22], network.laptop.address);
    edit(({ web }) => (web.memory = "96MiB"));
    assert.deepEqual(succeeded(await project.up("--refresh")).changes, {});
    succeeded(await project.keelson("status"));
    refused(await project.keelson("logs", "web"), /host rack is in maintenance/);
    const { config } = project;
    edit(({ web }) => (web.dataDisks = { other: { size: "1GiB" } }));
    refused(await project.preview(), /host rack is in maintenance, so this cannot be made/);
    edit(({ web }) => (web.dataDisks = undefined));
    refused(await project.up(), /host rack is in maintenance, so this cannot be removed/);
    refused(await project.destroy(), /host rack is in maintenance, so this cannot be removed/);
    project.configure(config);
    watched.stop();
    assert.deepEqual(watched.contacts, []);

    await rack.powerOn();
    await eventually("libvirt", () => rack.virsh("version"));
    assert.equal(await listed("--state-running"), "");
    edit((_machines, host) => (host.maintenance = undefined));
    succeeded(await project.up());
    assert.deepEqual([await listed("--state-running"), await listed("--autostart")], ["lab-web", "lab-web"]);
    assert.match(await rack.virsh("dominfo", "lab-web"), /Max memory: +98304 KiB/);
    assert.deepEqual(await holdings(rack), before);
    assert.deepEqual(succeeded(await project.preview("--refresh")).changes, {});
  });
});
