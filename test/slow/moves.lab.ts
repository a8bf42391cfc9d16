// lab: about 150 s
import assert from "node:assert/strict";
import { NOTHING_DECLARED } from "../../core/erasing";
import { applyStaged, finishStaged, restartPending } from "../../provider/machines/staged";
import { LabNetwork, Server } from "../lab/support";
import { blankImage, holdings, POOL } from "../lab/support/kvm";
import { DrivenMoves, type Wish } from "../lab/support/move-driven";

describe("moves between libvirt servers and their pools", () => {
  let network: LabNetwork, left: Server, right: Server, stack: DrivenMoves, image: string, empty: unknown;
  const [atHome, moved] = [{ host: "left" }, { host: "right", movedFrom: "left" }];
  const running = async () =>
    (await Promise.all([left, right].map((server) => server.virsh("list", "--name")))).map((names) => names.trim());
  const disksOn = async (server: Server) =>
    (await holdings(server)).files.filter(
      (file) => /\.(root-\d|data-\w+)\.qcow2/.test(file) && !file.endsWith(".claim"),
    );
  const attached = async (server: Server) => (await server.virsh("domblklist", "dev-web")).match(/\/\S+\.qcow2/g)!;

  async function assertHome(server: Server) {
    assert.deepEqual(await running(), server === left ? ["dev-web", ""] : ["", "dev-web"]);
    assert.match(await server.virsh("dominfo", "dev-web"), /Autostart: +enable/);
    assert.doesNotMatch(await server.virsh("dumpxml", "--inactive", "dev-web"), /"move"|<kernel/);
    const disks = await attached(server);
    assert.equal(disks.length, 2);
    for (const path of disks) assert.equal(await server.run(["qemu-io", "-rU", "-c", "read -q -P 7 1M 64k", path]), "");
  }

  /** Runs `up` until a command on a host matches, and then fails or dies there. */
  async function cutShort(wish: Wish, host: string, pattern: RegExp, how: "fail" | "kill") {
    stack.intercept = (name, command) => {
      if (name !== host || !pattern.test(command)) return;
      if (how === "fail") throw new Error("a fault of the test's making");
      stack.killed = true;
    };
    await assert.rejects(stack.deploy(wish), /a fault of the test's making|killed|connection was lost/);
    stack.intercept = () => {};
    stack.killed = false;
  }

  async function assertBarred(server: Server) {
    assert.match((await server.attempt("virsh start dev-web")).output, /keelson-is-moving-this-machine/);
    assert.match(await server.virsh("dominfo", "dev-web"), /shut off[^]*Autostart: +disable/);
  }

  /** A running machine on `left` with known bytes on both disks, and nothing else on either server. */
  async function startAfresh(wish: Partial<Wish> = {}) {
    stack.declaration = NOTHING_DECLARED;
    for (const server of [left, right]) {
      await server.attempt("virsh destroy dev-web");
      await server.attempt("virsh undefine --nvram dev-web");
      await server.run(`rm -f ${POOL}/* /srv/fast/*`);
    }
    stack = new DrivenMoves({ left, right }, image);
    await stack.deploy({ ...atHome, ...wish, machine: { ...wish.machine, power: "off" } });
    for (const path of await attached(left)) await left.run(["qemu-io", "-c", "write -q -P 7 1M 64k", path]);
    await stack.deploy({ ...atHome, ...wish });
  }

  before(async () => {
    network = await LabNetwork.create();
    const packages = ["swtpm", "swtpm-tools"];
    [left, right] = await Promise.all([
      Server.start(network, { name: "left", address: "192.0.2.2", kvm: true, packages }),
      Server.start(network, { name: "right", address: "192.0.2.3", kvm: true, packages }),
    ]);
    [image, empty] = [await blankImage(), await Promise.all([left, right].map(holdings))];
    stack = new DrivenMoves({ left, right }, image);
  });
  after(() => network.stop());

  describe("basics", () => {
    before(() => startAfresh());

    it("takes a running machine and its identity to another host, and leaves no disk behind", async () => {
      const identity = () => ["uuid", "macs", "hostKey", "incarnation", "nonce"].map((key) => stack.of("web")[key]);
      const before = identity();
      await stack.deploy(moved);
      await assertHome(right);
      assert.deepEqual(identity(), before);
      assert.deepEqual([await disksOn(left), (await holdings(left)).domains], [[], []]);
      await stack.refresh();
      assert.deepEqual([await stack.deploy(moved), await stack.deploy({ host: "right" })], [[], []]);
    });

    it("refuses the old host without movedFrom, once the move has finished", async () => {
      await assert.rejects(stack.deploy(atHome), /cannot move to another host without its machine's movedFrom: right/);
      await assertHome(right);
    });

    it("takes both disks to another pool", async () => {
      await stack.deploy({ host: "right", pool: "fast", diskPool: "fast" });
      await assertHome(right);
      assert.deepEqual(await disksOn(right), (await attached(right)).sort());
      assert.ok((await attached(right)).every((path) => path.startsWith("/srv/fast/")));
    });

    it("moves back into other pools, and then leaves both servers as they were", async () => {
      await stack.deploy({ host: "left", movedFrom: "right", diskPool: "fast" });
      await assertHome(left);
      stack.declaration = NOTHING_DECLARED;
      await stack.destroy();
      assert.deepEqual(await Promise.all([left, right].map(holdings)), empty);
    });
  });

  describe("as root, who copies with dd", () => {
    before(() => startAfresh());

    it("goes on after a kill in the copy, to another host and then to another pool", async () => {
      const machine = { diskMiB: 256 };
      await stack.deploy({ ...atHome, machine: { ...machine, power: "off" } });
      await left.run(["qemu-io", "-c", "write -q -P 9 64M 130M", (await attached(left))[0]!]);
      await stack.deploy({ ...atHome, machine });
      stack.asRoot = true;
      for (const wish of [moved, { host: "right", pool: "fast" as const }]) {
        await cutShort({ ...wish, machine }, "right", / dd of=\S+root-1.* seek=\d{9}/, "kill");
        await stack.deploy({ ...wish, machine });
        await assertHome(right);
        assert.equal(
          await right.run(["qemu-io", "-rU", "-c", "read -q -P 9 64M 130M", (await attached(right))[0]!]),
          "",
        );
        assert.deepEqual([await disksOn(left), await disksOn(right)], [[], (await attached(right)).sort()]);
      }
    });
  });

  describe("interruptions", () => {
    before(() => startAfresh());

    it("backs out of a copy that failed, by the old host alone", async () => {
      await cutShort(moved, "right", /vol-upload.*root-1/, "fail");
      await assertBarred(left);
      await stack.deploy(atHome);
      await assertHome(left);
      assert.deepEqual(await disksOn(right), []);
    });

    it("backs out of a change of pool that was killed, after a refresh", async () => {
      await cutShort({ ...atHome, pool: "fast" }, "left", /vol-upload.*root-1/, "kill");
      await assertBarred(left);
      await stack.refresh();
      await stack.deploy(atHome);
      await assertHome(left);
      assert.deepEqual(await disksOn(left), (await attached(left)).sort());
    });

    it("goes on after a kill at each stage, with never two that run", async () => {
      await cutShort(moved, "right", /vol-upload.*data-data/, "kill");
      await stack.refresh();
      await cutShort(moved, "right", /\bstart [0-9a-f]{8}-/, "kill");
      await assertBarred(left);
      await cutShort(moved, "left", /undefine/, "kill");
      assert.deepEqual(await running(), ["", "dev-web"]);
      await assertBarred(left);
      await stack.deploy(moved);
      await assertHome(right);
      assert.deepEqual(await disksOn(left), []);
    });
  });

  describe("keeping", () => {
    it("keeps the source until the machine answers, and what it wrote meanwhile when it goes back", async () => {
      await startAfresh();
      await assert.rejects(stack.deploy({ ...moved, machine: { wait: true } }), /wait for web to boot/);
      assert.deepEqual(await running(), ["", "dev-web"]);
      await assertBarred(left);
      await stack.deploy(atHome);
      await assertHome(left);
      assert.equal((await disksOn(right)).length, 2);
      assert.match(stack.log.join("\n"), /kept .*root-1.*web may have written to it before it went back to left/);
      await assert.rejects(stack.deploy(moved), /data-data.qcow2 exists already, and was left as it is/);
      await assertHome(left);
    });

    it("moves a protected machine and a retained disk, and keeps their originals", async () => {
      const wish = { retain: true, machine: { protect: true } };
      await startAfresh(wish);
      await stack.deploy({ ...moved, ...wish });
      await assertHome(right);
      assert.deepEqual([(await disksOn(left)).length, (await holdings(left)).domains], [2, []]);
    });
  });

  describe("firmware", () => {
    it("takes the UEFI variables and the TPM along, and starts with them", async () => {
      const machine = { firmware: "uefi", tpm: true, memoryMiB: 128 };
      await startAfresh({ machine });
      await left.virsh("destroy", "dev-web");
      const files = `/var/lib/libvirt/qemu/nvram/dev-web_VARS.fd /var/lib/libvirt/swtpm/${stack.of("web").uuid}/tpm2/*`;
      const before = await left.run(`sha256sum ${files}`);
      await stack.deploy({ ...moved, machine: { ...machine, power: "off" } });
      assert.equal(await right.run(`sha256sum ${files}`), before);
      await right.virsh("start", "dev-web");
      assert.deepEqual(await running(), ["", "dev-web"]);
    });
  });

  describe("refusals", () => {
    before(() => startAfresh());

    async function refused(wish: Wish, message: RegExp) {
      await assert.rejects(stack.deploy(wish), message);
      assert.deepEqual(await running(), ["dev-web", ""]);
    }

    it("refuses a far end without the network, before it stops the machine", async () => {
      const nics = [{ network: "lan", dhcp: false, attachment: { kind: "bridge", bridge: "br9" } }];
      await refused({ ...moved, machine: { nics } }, /right: .*the bridge br9 of the network lan does not exist/);
    });

    it("refuses a disk that was attached by hand", async () => {
      await left.run(
        "qemu-img create -f raw /srv/extra.img 1M && virsh attach-disk dev-web /srv/extra.img vdx --config",
      );
      await refused(moved, /cannot take along: the disk \/srv\/extra.img/);
      await left.run("virsh detach-disk dev-web vdx --config && rm /srv/extra.img");
    });

    it("refuses a disk that libvirt decrypts, or shows only a part of, to another host or pool", async () => {
      const original = await left.virsh("dumpxml", "--inactive", "dev-web");
      const define = (xml: string) =>
        left.write("/root/web.xml", xml).then(() => left.virsh("define", "/root/web.xml"));
      const secret = "<secret type='passphrase' uuid='0a81f5b2-8403-7b23-c8d6-21ccc2f80d6f'/>";
      for (const [inside, problem] of [
        [`<encryption format='luks'>${secret}</encryption>`, /data-data.qcow2 is encrypted/],
        ["<slices><slice type='storage' offset='0' size='1048576'/></slices>", /data-data.qcow2 is only a slice/],
      ] as const) {
        await define(original.replace(/(<source file='[^']*data-data.qcow2')\/>/, `$1>${inside}</source>`));
        await refused(moved, problem);
        await refused({ ...atHome, diskPool: "fast" }, problem);
        await define(original);
        await stack.deploy(atHome);
      }
    });

    it("refuses a machine with a snapshot", async () => {
      await left.virsh("snapshot-create-as", "dev-web", "mine");
      await refused(moved, /web has snapshots, which a move would lose: mine/);
      await left.virsh("snapshot-delete", "dev-web", "mine");
    });

    it("leaves a member's move to its cluster's step", async () => {
      const member = { ...moved, machine: { stageRestarts: true } };
      await stack.deploy(member);
      assert.deepEqual(await running(), ["dev-web", ""]);
      await stack.refresh();
      await stack.deploy(member);
      const { staged } = stack.of("web");
      await stack.run(async (shared) => {
        const context = shared.on(stack.configOf("right"));
        assert.equal(await restartPending(context, staged), true);
        await applyStaged(context, staged);
        await assertBarred(left);
        await finishStaged(context, staged);
        assert.equal(await restartPending(context, staged), false);
      });
      await assertHome(right);
      assert.deepEqual([await disksOn(left), await stack.deploy(member)], [[], []]);
    });
  });
});
