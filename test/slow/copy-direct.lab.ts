// lab: about 40 s
import assert from "node:assert/strict";
import { copyDisks, type DiskAt } from "../../provider/copy";
import { directAccessTo } from "../../provider/copy/direct-access";
import type { Context } from "../../provider/plugin/context";
import { LabNetwork, scratch, Server } from "../lab/support";
import { DrivenKvm } from "../lab/support/kvm-driven";

const DISK = "/srv/it's a pool/disk.qcow2";

const rootOn = (server: Server) => Object.assign(new DrivenKvm(server), { asRoot: true });

describe("copying disks, by a login that may open them", () => {
  let network: LabNetwork, old: Server, fresh: Server;
  const io = (...commands: string[]) => old.run(["qemu-io", ...commands.flatMap((each) => ["-c", each]), DISK]);

  /** Gives the commands that were run. The `cutAt`-th write and all after it fail. */
  async function copy(cutAt = Infinity) {
    const commands: string[] = [];
    const watched = (context: Context): DiskAt => {
      const send = context.host.run.bind(context.host);
      context.host.run = (argv, options) => {
        commands.push(argv.join(" "));
        const writes = commands.filter((command) => command.includes(`of=${DISK}`)).length;
        return writes >= cutAt ? Promise.reject(new Error("cut")) : send(argv, options);
      };
      return { kind: "kvm", context, path: DISK };
    };
    await rootOn(old).run((from) =>
      rootOn(fresh).run((to) => copyDisks([{ label: "a disk", from: watched(from), to: watched(to) }])),
    );
    return commands;
  }

  before(async () => {
    network = await LabNetwork.create();
    const folder = scratch("old-srv");
    [old, fresh] = await Promise.all([
      Server.start(network, { name: "old", address: "192.0.2.2", kvm: true, binds: { [folder]: "/srv" } }),
      Server.start(network, { name: "fresh", address: "192.0.2.3", kvm: true, binds: { [folder]: "/mnt/old" } }),
    ]);
    for (const server of [old, fresh]) {
      await server.run(`mkdir -m 700 "/srv/it's a pool"; virsh pool-create-as pool dir --target "/srv/it's a pool"`);
    }
    await old.run(["qemu-img", "create", "-f", "qcow2", DISK, "4G"]);
    await io("write -P 1 0 70M", "write -P 2 3G 1M", "write -P 3 200M 4k");
  });
  after(() => network.stop());

  it("goes on after a cut, keeps the holes and the file's mode, and streams nothing through libvirt", async () => {
    await assert.rejects(copy(3), /cut/);
    await io("write -P 4 1M 64k");
    const commands = await copy();
    await fresh.run(["qemu-img", "compare", DISK.replace("/srv", "/mnt/old"), DISK]);
    await fresh.run(["qemu-img", "check", DISK]);
    const [blocks, mode] = (await fresh.run(["stat", "-c", "%b %a", DISK])).split(" ");
    assert.ok(Number(blocks) * 512 < 75 * 2 ** 20, blocks);
    assert.equal(mode, "600");
    assert.match(await fresh.virsh("vol-dumpxml", DISK), /<format type='qcow2'/);
    assert.deepEqual(
      commands.filter((command) => /vol-(up|down)load/.test(command)),
      [],
    );
  });

  it("leaves a file to libvirt unless it is the very one that libvirt describes", async () => {
    const [length, ctime] = (await old.run(["stat", "-c", "%s %.9Z", DISK])).split(" ") as [string, string];
    const accessOn = (server: Server) =>
      rootOn(server).run(({ host }) => directAccessTo(host, DISK, Number(length), ctime));
    await fresh.run(["cp", "-p", DISK.replace("/srv", "/mnt/old"), DISK]);
    assert.deepEqual([await accessOn(old), await accessOn(fresh)], ["write", "none"]);
  });

  it("opens a file only as far as the login may", async () => {
    const accessWith = async (mode: string) => {
      const [length, ctime] = (await old.run(`install -m ${mode} /etc/hostname /disk; stat -c '%s %.9Z' /disk`)).split(
        " ",
      );
      return new DrivenKvm(old).run(({ host }) => directAccessTo(host, "/disk", Number(length), ctime!));
    };
    assert.deepEqual([await accessWith("644"), await accessWith("600")], ["read", "none"]);
  });
});
