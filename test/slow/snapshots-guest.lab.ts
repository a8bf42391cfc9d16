// lab: about 360 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { checkout, eventually, guestImage, LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { holdings } from "../lab/support/kvm";

/** Holds the snapshot's own command, which comes between the freeze and the thaw, until /tmp/go is there. */
const SLOW_VIRSH = `#!/bin/sh
case "$*" in *transaction*) touch /tmp/reached; until [ -e /tmp/go ]; do sleep 0.2; done ;; esac
exec /usr/bin/virsh "$@"
`;

describe("keelson snapshot, with a real guest and the real engine", () => {
  let network: LabNetwork;
  before(async () => void (network = await LabNetwork.create()));
  after(() => network.stop());

  it("freezes, thaws after a kill, and reverts a guest whose settings and state have changed since", async () => {
    const rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    const empty = await holdings(rack);
    const inGuest = (command: string, address = "192.0.2.11") =>
      network.laptop.run(["ssh", "-oStrictHostKeyChecking=no", `ops@${address}`, command]);
    const freezeState = async () =>
      JSON.parse(await rack.virsh("qemu-agent-command", "lab-web", '{"execute":"guest-fsfreeze-status"}')).return;
    const project = await LabProject.create({ on: network.laptop });
    const editWeb = (change: (web: any) => unknown) => project.edit((config) => change(config["keelson:machines"].web));
    async function keelson(...args: string[]) {
      const { code, output } = await project.keelson(...args, "--stack", "lab");
      assert.equal(code, 0, output);
      return output;
    }
    project.configure({
      "keelson:access": { user: "ops", sshKeys: [network.publicKey] },
      "keelson:hosts": { rack: { kind: "kvm", uri: rack.uri } },
      "keelson:images": { debian: { file: await guestImage() } },
      "keelson:networks": { lan: { mode: "existing", bridge: "br0" } },
      "keelson:machines": {
        web: {
          cpus: 1,
          memory: "512MiB",
          bootTimeout: "20m",
          networks: [{ name: "lan", address: "192.0.2.11/24" }],
          dataDisks: { db: { size: "256MiB", mount: "/db", retain: false } },
        },
      },
    });
    succeeded(await project.up());
    await eventually("the guest agent", () => freezeState().catch(() => undefined), 120);

    // With no sync, only the freeze brings these to the disks.
    await inGuest("echo root-then >~/note; echo db-then | sudo tee /db/note");
    await rack.write("/usr/local/bin/virsh", SLOW_VIRSH, "0755");
    const killed = project.spawn([
      join(checkout, "bin", "keelson"),
      "snapshot",
      "create",
      "web",
      "then",
      "--stack",
      "lab",
    ]);
    await killed.until("the freeze", async () => (await rack.attempt(["test", "-e", "/tmp/reached"])).code === 0);
    assert.equal(await freezeState(), "frozen");
    await killed.kill();
    await rack.run(["touch", "/tmp/go"]);
    await eventually("the thaw", async () => (await freezeState()) === "thawed", 60);
    assert.match(await keelson("snapshot", "list", "web"), /^then +20.* UTC +frozen +root, db$/m);

    await inGuest("echo root-now >~/note; echo db-now | sudo tee /db/note; sync");
    assert.match(await keelson("snapshot", "create", "web"), /of 2 disks of web, with its file systems frozen/);
    editWeb((web) => ((web.dataDisks.db.size = "1GiB"), (web.networks[0].address = "192.0.2.12/24")));
    succeeded(await project.up());

    const unasked = await project.keelson("snapshot", "revert", "web", "then", "--stack", "lab");
    assert.match(unasked.output, /Will be erased: .*\n.*root disk of web.*\n.*data disk db of web[^]*add --yes/);
    editWeb((web) => (web.protect = true));
    assert.match(
      (await project.keelson("snapshot", "revert", "web", "--yes", "--stack", "lab")).output,
      /web is protected/,
    );
    editWeb((web) => delete web.protect);

    await keelson("snapshot", "revert", "web", "then", "--yes");
    assert.equal(await inGuest("cat ~/note /db/note", "192.0.2.12"), "root-then\ndb-then");
    assert.ok(Number(await inGuest("df -m --output=size /db | tail -n 1", "192.0.2.12")) > 900);
    assert.deepEqual(succeeded(await project.preview("--refresh")).changes, {});

    await project.loseState();
    await keelson("recover", "--yes");
    succeeded(await project.up());
    assert.deepEqual(succeeded(await project.preview()).changes, {});
    await keelson("snapshot", "delete", "web", "then");
    assert.match(await keelson("snapshot", "list", "web"), /^NAME.*\n\d{8}-\d{6} .* root, db$/m);
    succeeded(await project.destroy());
    assert.deepEqual(await holdings(rack), empty);
  });
});
