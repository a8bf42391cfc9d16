// lab: about 60 s
import assert from "node:assert/strict";
import { closeSync, openSync, statSync, writeSync } from "node:fs";
import { MIB } from "../../core/sizes";
import { copyDisks, discardUnfinishedCopy, type DiskAt, isUnfinishedCopy, measureDisk } from "../../provider/copy";
import type { Context } from "../../provider/plugin/context";
import type { SimulatedEsxi } from "../support/esxi";
import { bench } from "../support/esxi/programs";
import { debian, LabNetwork, scratch, Server } from "../lab/support";
import { addLvmPool, addZfsPool } from "../lab/support/block-pools";
import { DrivenKvm } from "../lab/support/kvm-driven";

type Hosts = Record<"old" | "fresh" | "esx", (path: string) => DiskAt>;

describe("copying disks, by a login that cannot open them", () => {
  let network: LabNetwork, old: Server, fresh: Server, esxi: SimulatedEsxi, log: string[];
  /** One life of the plugin. The `cutAt`-th write to `fresh` and all after it fail. */
  let run: <Result>(work: (hosts: Hosts) => Promise<Result>, cutAt?: number) => Promise<Result>;
  const formatOf = (path: string) => (/^\/dev|\.(raw|vmdk)$/.test(path) ? "raw" : "qcow2");
  const io = (server: Server, path: string, ...commands: string[]) =>
    server.run(["qemu-io", "-f", formatOf(path), ...commands.flatMap((each) => ["-c", each]), path]);
  const room = async (path: string) => Number(await fresh.run(["stat", "-c", "%b", path])) * 512;
  const label = "a disk";

  /** As root and by QEMU, not through our code. `fresh` is shown the other hosts' files for this. */
  async function assertSame(source: string, copy: string) {
    await fresh.run(["qemu-img", "compare", "-f", formatOf(source), "-F", formatOf(copy), source, copy]);
    if (formatOf(copy) === "qcow2") await fresh.run(["qemu-img", "check", copy]);
  }

  before(async () => {
    await debian(["busybox"]);
    network = await LabNetwork.create();
    const [simulated, folder] = [await bench(), scratch("old-srv")];
    ({ esxi } = simulated);
    esxi.host.addDatastore("second");
    [old, fresh] = await Promise.all([
      Server.start(network, { name: "old", address: "192.0.2.2", kvm: true, binds: { [folder]: "/srv" } }),
      Server.start(network, {
        name: "fresh",
        address: "192.0.2.3",
        kvm: true,
        binds: { [folder]: "/mnt/old", [esxi.host.jail.path("/vmfs")]: "/vmfs" },
      }),
    ]);
    await addLvmPool(fresh);
    await addZfsPool(fresh);
    const pool = (server: Server, name: string, path: string) =>
      server.run(["sh", "-ec", 'mkdir -pm 700 "$1"; virsh pool-create-as "$0" dir --target "$1"', name, path]);
    await Promise.all([pool(old, "a", "/srv/a"), pool(fresh, "b", "/srv/it's b"), pool(fresh, "nfs", "/mnt/old/a")]);

    const [from, to] = [new DrivenKvm(old), new DrivenKvm(fresh)];
    log = to.log;
    const on = (kind: DiskAt["kind"], context: Context) => (path: string) => ({ kind, context, path });
    run = (work, cutAt = Infinity) =>
      from.run((first) =>
        to.run((second) =>
          simulated.stack.run((third) => {
            const send = second.host.run.bind(second.host);
            let writes = 0;
            second.host.run = (argv, options) =>
              argv.includes("vol-upload") && ++writes >= cutAt ? Promise.reject(new Error("cut")) : send(argv, options);
            return work({ old: on("kvm", first), fresh: on("kvm", second), esx: on("esxi", third) });
          }),
        ),
      );
  });
  after(() => Promise.all([network.stop(), esxi.stop()]));

  it("flattens a chain whose base is in no pool, keeps its holes, and leaves nothing else", async () => {
    await old.run(`mkdir -m 700 /srv/loose; cd /srv/loose; qemu-img create -f raw plain 16M
      qemu-io -f raw -c 'write -P 1 0 8M' plain; qemu-img convert -c -O qcow2 plain base.qcow2
      qemu-img create -f qcow2 -b ../loose/base.qcow2 -F qcow2 /srv/a/root.qcow2 20G`);
    await io(old, "/srv/a/root.qcow2", "write -P 2 1M 64k", "write -P 3 19G 2M", "write -P 4 30M 64k");
    const copy = "/srv/it's b/root.qcow2";
    await run(async (hosts) => {
      const { bytes, capacity } = await measureDisk(hosts.old("/srv/a/root.qcow2"));
      assert.deepEqual([Math.floor(bytes / MIB), capacity], [10, 20 * 1024 * MIB]);
      await copyDisks([{ label, from: hosts.old("/srv/a/root.qcow2"), to: hosts.fresh(copy) }]);
    });
    await assertSame("/mnt/old/a/root.qcow2", copy);
    assert.ok((await room(copy)) < 11 * MIB);
    assert.match(await fresh.virsh("vol-dumpxml", copy), /<format type='qcow2'/);
    assert.equal(await fresh.run(["ls", "/srv/it's b"]), "root.qcow2");
    assert.equal((await old.virsh("pool-list", "--all", "--name")).trim(), "a");
    assert.ok(log.some((line) => /^progress: copy a disk: \d+%, \d+ MiB sent$/.test(line)));
  });

  it("overwrites no disk that was there, nor the source itself on shared storage", async () => {
    await run(async (hosts) => {
      const from = hosts.old("/srv/a/root.qcow2");
      const [taken, same] = [hosts.fresh("/srv/it's b/root.qcow2"), hosts.fresh("/mnt/old/a/root.qcow2")];
      await assert.rejects(copyDisks([{ label, from, to: taken }]), /is not an unfinished copy/);
      await assert.rejects(copyDisks([{ label, from, to: same, refresh: true }]), /both pools are the same storage/);
      await discardUnfinishedCopy(taken);
    });
    await assertSame("/mnt/old/a/root.qcow2", "/srv/it's b/root.qcow2");
    assert.equal(await old.run("ls /srv/a"), "root.qcow2");
  });

  it("resumes, with what the source wrote meanwhile to a disk that was whole already", async () => {
    const names = ["one.qcow2", "two.qcow2"];
    for (const name of names) await old.run(`qemu-img create -f qcow2 /srv/a/${name} 1G`);
    await io(old, "/srv/a/one.qcow2", "write -P 1 0 1M");
    await io(old, "/srv/a/two.qcow2", "write -P 2 0 8M", "write -P 3 512M 8M");
    const copies = (hosts: Hosts) =>
      names.map((name) => ({ label, from: hosts.old(`/srv/a/${name}`), to: hosts.fresh(`/srv/it's b/${name}`) }));
    await run(async (hosts) => {
      await assert.rejects(copyDisks(copies(hosts)), /cut/);
      for (const { to } of copies(hosts)) assert.ok(await isUnfinishedCopy(to));
    }, 6);
    assert.match(await fresh.run(["qemu-img", "info", "/srv/it's b/two.qcow2"]), /file format: raw/);

    await io(old, "/srv/a/one.qcow2", "write -P 9 4k 512");
    await run(async (hosts) => {
      await copyDisks(copies(hosts));
      for (const { to } of copies(hosts)) assert.ok(!(await isUnfinishedCopy(to)));
      // Each disk's header twice and its tables, and one window of data.
    }, 8);
    for (const name of names) await assertSame(`/mnt/old/a/${name}`, `/srv/it's b/${name}`);
  });

  it("goes from a folder to LVM, to ZFS and back, and discards a copy that was given up", async () => {
    const stops = ["/srv/it's b/d.qcow2", "/dev/vg0/d.raw", "/dev/zvol/tank/vms/d.raw", "/srv/it's b/e.qcow2"];
    await fresh.run(["qemu-img", "create", "-f", "qcow2", stops[0]!, "10M"]);
    await io(fresh, stops[0]!, "write -P 1 0 64k", "write -P 2 9M 1M");
    await run(async (hosts) => {
      const cut = { label, from: hosts.fresh(stops[0]!), to: hosts.fresh(stops[1]!) };
      await assert.rejects(copyDisks([cut]), /cut/);
      await discardUnfinishedCopy(cut.to);
    }, 2);
    assert.equal(await fresh.run("ls /dev/vg0"), "");
    for (const [index, to] of stops.slice(1).entries()) {
      await run((hosts) => copyDisks([{ label, from: hosts.fresh(stops[index]!), to: hosts.fresh(to) }]));
      await assertSame(stops[0]!, to);
    }
    assert.ok((await room(stops[3]!)) < 2 * MIB);
  });

  describe("from ESXi", () => {
    const [source, flat] = ["/vmfs/volumes/datastore1/my disk.vmdk", "/vmfs/volumes/datastore1/my disk-flat.vmdk"];
    const [copy, data] = ["/vmfs/volumes/second/vm/d.vmdk", "/vmfs/volumes/second/vm/d-flat.vmdk"];
    function guestWrites(text: string, mib: number) {
      const file = openSync(esxi.host.jail.path(flat), "r+");
      writeSync(file, text, mib * MIB);
      closeSync(file);
    }
    before(() => {
      esxi.byHand("vmkfstools", "-c", "70M", "-d", "thin", source);
      for (const mib of [0, 69]) guestWrites("known bytes", mib);
    });

    it("converts a thin VMDK to qcow2", async () => {
      await run(async (hosts) => {
        const { bytes, capacity } = await measureDisk(hosts.esx(source));
        assert.ok(bytes > 0 && bytes < MIB && capacity === 70 * MIB);
        await copyDisks([{ label, from: hosts.esx(source), to: hosts.fresh("/srv/it's b/vmdk.qcow2") }]);
      });
      await assertSame(flat, "/srv/it's b/vmdk.qcow2");
      assert.ok((await room("/srv/it's b/vmdk.qcow2")) < MIB);
    });

    it("takes a disk with a snapshot as it is now, and leaves nothing on the datastore", async () => {
      const [delta = ""] = esxi.host.disksOf(esxi.addVm("vm", { snapshot: true, diskBytes: 2 * MIB }));
      const before = esxi.files();
      await run((hosts) => copyDisks([{ label, from: hosts.esx(delta), to: hosts.fresh("/srv/it's b/now.qcow2") }]));
      assert.match(await io(fresh, "/srv/it's b/now.qcow2", "read -v 0 10"), /disk.of.vm/);
      assert.deepEqual(esxi.files(), before);
      esxi.calls.length = 0;
    });

    it("copies to another datastore with the disk's UUID, and mends an earlier copy with no second clone", async () => {
      const copies = (hosts: Hosts) => [{ label, from: hosts.esx(source), to: hosts.esx(copy) }];
      await run(async (hosts) => {
        const missing = { label, from: hosts.esx(`${source}.gone`), to: hosts.esx(`${copy}.gone`) };
        await assert.rejects(copyDisks([...copies(hosts), missing]), /does not exist/);
        assert.ok((await isUnfinishedCopy(hosts.esx(copy))) && !esxi.host.exists(copy));
        guestWrites("written since", 66);
        await copyDisks(copies(hosts));
        await assert.rejects(copyDisks(copies(hosts)), /is not an unfinished copy/);
        const itself = { label, from: hosts.esx(source), to: hosts.esx(source), refresh: true };
        await assert.rejects(copyDisks([itself]), /was left as it is/);
      });
      await assertSame(flat, data);
      assert.equal(esxi.calls.filter(([, flag]) => flag === "-i").length, 1);
      assert.ok(statSync(esxi.host.jail.path(data)).blocks * 512 < 2 * MIB);
      assert.equal(esxi.host.read(copy), esxi.host.read(source).replace("my disk-flat", "d-flat"));
      assert.equal(await fresh.run("ls /vmfs/volumes/second/vm"), "d-flat.vmdk\nd.vmdk");
    });
  });
});
