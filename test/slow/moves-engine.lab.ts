// lab: about 200 s
import assert from "node:assert/strict";
import { LabNetwork, LabProject, Server, succeeded } from "../lab/support";
import { blankImage, blankStack, holdings, stepsOf, theOneError } from "../lab/support/kvm";

/** Never answers an upload of a data disk while /tmp/stall is there. */
const STALLING_VIRSH = `#!/bin/sh
case "$*" in *vol-upload*data-*) [ ! -e /tmp/stall ] || { touch /tmp/stalled; while [ -e /tmp/stall ]; do sleep 1; done; exit 1; } ;; esac
exec /usr/bin/virsh "$@"
`;

describe("a machine that moves between libvirt servers, through the real engine", () => {
  let network: LabNetwork, left: Server, right: Server, project: LabProject;
  const edit = (change: (web: any, hosts: any) => unknown) =>
    project.edit((config) => change(config["keelson:machines"].web, config["keelson:hosts"]));
  const attached = async (server: Server) => (await server.virsh("domblklist", "lab-web")).match(/\/\S+\.qcow2/g)!;
  const assertNoChange = async () => assert.deepEqual(stepsOf(succeeded(await project.preview())), []);

  async function assertHome(home: Server, other: Server) {
    assert.match(await home.virsh("dominfo", "lab-web"), /running[^]*Autostart: +enable/);
    assert.deepEqual((await holdings(other)).domains, []);
    assert.equal((await attached(home)).length, 2);
    for (const path of await attached(home)) {
      assert.equal(await home.run(["qemu-io", "-rU", "-c", "read -q -P 7 1M 4M", path]), "");
    }
  }

  before(async () => {
    network = await LabNetwork.create();
    [left, right] = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true }),
    ]);
    project = await LabProject.create({ on: network.laptop });
    const web = { host: "left", power: "off", dataDisks: { data: { size: "64MiB", retain: false } } };
    const config = blankStack(left, await blankImage(), { web });
    project.configure({ ...config, "keelson:hosts": { left: { kind: "kvm", uri: left.uri } } });
    succeeded(await project.up());
    for (const path of await attached(left)) await left.run(["qemu-io", "-c", "write -q -P 7 1M 4M", path]);
    await left.virsh("start", "lab-web");
  });
  after(() => network.stop());

  it("previews the bytes to copy and what goes, to a host and pool that are new in the same run", async () => {
    edit((web, hosts) => {
      hosts.right = { kind: "kvm", uri: right.uri, pools: { fast: { path: "/srv/fast" } } };
      Object.assign(web, { host: "right", movedFrom: "left", pool: "fast", power: "on" });
    });
    const before = await holdings(right);
    const { output } = succeeded(await project.keelson("preview"));
    assert.match(output, /it moves from left to right: \d+ MiB to copy \(root disk \d+ MiB, data \d+ MiB\)/);
    assert.match(
      output,
      /Will be erased:\n.*data disk data of web, left behind by a move.*\n.*root disk of web, left behind/,
    );
    assert.deepEqual(await holdings(right), before);
  });

  it("refuses in the preview a far end with no room", async () => {
    await right.mountTmpfs("/srv/fast", "4M");
    assert.match(
      theOneError(await project.preview()),
      /\/srv\/fast has 4 MiB free, and the disks that move there need/,
    );
    await right.run("umount /srv/fast");
  });

  it("backs out by the old host alone after the engine was killed in the copy", async () => {
    await right.write("/usr/local/bin/virsh", STALLING_VIRSH);
    await right.run("chmod +x /usr/local/bin/virsh; touch /tmp/stall");
    const run = project.start("up");
    await run.until("the copy", async () => (await right.attempt("test -e /tmp/stalled")).code === 0);
    await run.kill();
    await right.run("rm /tmp/stall");
    await project.unlock();
    assert.match((await left.attempt("virsh start lab-web")).output, /keelson-is-moving-this-machine/);

    edit((web) => Object.assign(web, { host: "left", movedFrom: undefined, pool: undefined }));
    succeeded(await project.keelson("up", "--yes"));
    await assertHome(left, right);
  });

  it("moves with updates alone, and then previews no change, with movedFrom or without", async () => {
    edit((web) => Object.assign(web, { host: "right", movedFrom: "left", pool: "fast" }));
    const update = succeeded(await project.up());
    assert.deepEqual(
      stepsOf(update).filter((step) => /Domain|DataDisk/.test(step)),
      ["update DataDisk web.data", "update Domain web"],
    );
    await assertHome(right, left);
    assert.deepEqual(
      (await holdings(left)).files.filter((file) => /-web\./.test(file)),
      [],
    );
    await assertNoChange();
    edit((web) => delete web.movedFrom);
    await assertNoChange();
  });

  it("lets the old host leave the stack, and the machine be rebuilt and removed on the new one", async () => {
    edit((web, hosts) => (delete hosts.left, (web.generation = 2)));
    succeeded(await project.up("--refresh"));
    assert.match((await attached(right)).join(), /root-2/);
    succeeded(await project.destroy());
    for (const server of [left, right]) {
      assert.deepEqual(
        (await holdings(server)).files.filter((file) => file.includes("keelson-")),
        [],
      );
    }
  });
});
