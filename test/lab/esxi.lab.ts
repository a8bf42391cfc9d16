// lab: about 50 s
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { utils } from "ssh2";
import { SimulatedEsxi } from "../support/esxi";
import { guestNics } from "../support/esxi/guestinfo";
import { checkout, debian, Host, LabProject, local, succeeded } from "./support";
import { recordState } from "./support/released-state";

describe("esxi-three.yaml, through the real engine", () => {
  let esxi: SimulatedEsxi, laptop: Host, project: LabProject, empty: unknown;
  const esx = (config: any) => config["keelson:hosts"].esx;

  before(async () => {
    await debian(["busybox", "openssh-client"]);
    esxi = new SimulatedEsxi();
    esxi.addVm("debian12-base");
    empty = esxi.snapshot();
    laptop = await Host.create("laptop");
    await laptop.ip("addr add 192.0.2.5/32 dev lo", "addr add 10.0.0.254/8 dev lo");
    await laptop.listen(esxi.server("192.0.2.5"), 22, "0.0.0.0");

    const ssh = join(laptop.home, ".ssh");
    const key = utils.generateKeyPairSync("ecdsa", { bits: 256 });
    await local.run(["mkdir", "-m", "700", ssh]);
    writeFileSync(join(ssh, "id_ecdsa"), key.private, { mode: 0o600 });
    writeFileSync(join(ssh, "known_hosts"), `192.0.2.5 ${esxi.sshd.hostKey.public}\n`);
    esxi.sshd.authorizedKeys.push(key.public);
    project = await LabProject.create({ on: laptop });
    project.example("esxi-three.yaml");
  });

  after(async () => {
    await esxi.stop();
    await laptop.stop();
  });

  it("comes up in one run, over one connection and the lock's, with every address on its own network", async () => {
    succeeded(await project.up("--skip-preview=false"));
    const wiring = (name: string) =>
      guestNics(esxi.vm(name)).map(({ network, addresses }) => `${network} ${addresses}`);
    assert.deepEqual(wiring("lab-host-a"), ["VM Network 10.0.0.1", "lab-a-b 192.168.0.1"]);
    assert.deepEqual(wiring("lab-host-b"), ["VM Network 10.0.0.2", "lab-a-b 192.168.0.2", "lab-b-c 172.21.0.2"]);
    assert.deepEqual(wiring("lab-host-c"), ["VM Network 10.0.0.3", "lab-b-c 172.21.0.1"]);
    assert.deepEqual(esxi.host.switches.get("lab-a-b")!.uplinks, []);
    assert.ok(esxi.host.vms.slice(1).every((vm) => esxi.guests.of(vm)!.commands.length > 0));
    assert.deepEqual([esxi.sshd.logins, esxi.sshd.refusedSessions], [1, 0]);
    const { machines } = await project.outputs();
    assert.deepEqual(machines["host-c"].addresses, ["10.0.0.3", "172.21.0.1"]);
    await recordState(project, "esxi-three");
  });

  it("changes nothing the second time, even after a refresh", async () => {
    const before = esxi.snapshot();
    assert.deepEqual(
      succeeded(await project.up("--refresh")).changed.filter(({ op }) => op !== "refresh"),
      [],
    );
    assert.deepEqual(esxi.snapshot(), before);
  });

  it("comes back into a lost state, and leaves a port group that was changed by hand as it is until the next up", async () => {
    const guestKeys = esxi.host.vms.slice(1).map((vm) => esxi.guests.of(vm)!.userData.users[0].ssh_authorized_keys);
    for (const keys of guestKeys) keys.push(...esxi.sshd.authorizedKeys);
    esxi.host.portGroups.get("lab-a-b")!.vlan = 7;
    const before = esxi.snapshot();
    await project.loseState();
    succeeded(await project.keelson("recover", "--yes"));
    assert.deepEqual(esxi.snapshot(), before);
    // These guests run no commands, so the key that each was given is put in its place here.
    const given = esxi.guests.of(esxi.host.vms[1]!)!.commands.at(-1)!.stdin.trim();
    for (const keys of guestKeys) keys.push(given);

    succeeded(await project.up());
    assert.deepEqual(succeeded(await project.preview("--refresh")).changes, {});
    assert.deepEqual([esxi.host.portGroups.get("lab-a-b")!.vlan, esxi.snapshot().inventory], [0, before.inventory]);
  });

  it("passes the acceptance run that is meant for real hosts", async () => {
    const before = esxi.snapshot();
    const env = {
      KEELSON_ESXI_HOST: "root@192.0.2.5",
      KEELSON_ESXI_DATASTORE: "datastore1",
      KEELSON_ESXI_BASE: "debian12-base",
    };
    const output = await laptop.run("npm run -s test:esxi", { cwd: checkout, env });
    assert.match(output, /12 passing/);
    assert.deepEqual(esxi.snapshot(), before);
  });

  it("tries a wrong password once, however many machines wait for it", async () => {
    await project.setSecret("esx", "MARKER-wrong");
    project.edit((config) => {
      esx(config).password = { secret: "esx" };
      for (const machine of Object.values<any>(config["keelson:machines"])) machine.cpus = 4;
    });
    const { code, output } = await project.up();
    assert.notEqual(code, 0);
    assert.match(output, /password for root@192.0.2.5.* was refused.*lock/);
    assert.equal(esxi.sshd.failedLogins, 1);
    assert.doesNotMatch(output + JSON.stringify(await project.exportState()), /MARKER|PRIVATE KEY/);
  });

  it("leaves the host exactly as it was, even when the engine was killed in the middle of a clone", async () => {
    esxi.sshd.password = "MARKER-wrong";
    project.edit((config) => {
      const machines = config["keelson:machines"];
      machines["host-d"] = { host: "esx", image: "base", networks: [{ name: "lan", address: "10.0.0.4/8" }] };
    });
    let cloning = false;
    esxi.sshd.intercept = (command) =>
      command.startsWith("vmkfstools -X") ? ((cloning = true), "silence") : undefined;
    const run = project.start("up");
    await run.until("the clone", () => cloning);
    await run.kill();
    esxi.sshd.intercept = undefined;
    await project.unlock();
    succeeded(await project.destroy());
    assert.deepEqual(esxi.snapshot(), empty);
  });
});
