import assert from "node:assert/strict";
import { NOTHING_DECLARED } from "../../../core/erasing";
import { snapshotsOf } from "../../support/snapshots";
import type { Server } from "../support";
import { holdings, POOL } from "../support/kvm";
import { DrivenKvm, type KvmProgram, kvmProgram } from "../support/kvm-driven";

/** The first byte at 1 MiB of a disk of the VM dev-web, through its QEMU if that runs. */
export function diskBytes(rack: Server) {
  const fileOf = (target: string) => rack.run(`virsh domblklist dev-web | awk '$1 == "${target}" { print $2 }'`);
  return {
    fileOf,
    async write(byte: number, ...targets: string[]) {
      const isOff = (await rack.virsh("domstate", "dev-web")).trim() === "shut off";
      for (const target of targets) {
        const device = `/machine/peripheral/virtio-disk${target.charCodeAt(2) - 97}/virtio-backend`;
        for (const command of [`write -q -P ${byte} 1M 64k`, "flush"]) {
          if (isOff) await rack.run(["qemu-io", "-c", command, await fileOf(target)]);
          else await rack.virsh("qemu-monitor-command", "dev-web", "--hmp", `qemu-io -d ${device} "${command}"`);
        }
      }
    },
    async read(...targets: string[]) {
      const dump = async (target: string) =>
        rack.run(["qemu-io", "-r", "-U", "-c", "read -v 1M 1", await fileOf(target)]);
      return (await Promise.all(targets.map(dump))).map((text) => parseInt(/: +(\w\w)/.exec(text)![1]!, 16));
    },
  };
}

/** The cases that differ between versions of libvirt and QEMU come first. `all` adds the rest. */
export function kvmSnapshotCases(lab: () => { rack: Server; image: string }, all: boolean) {
  let rack: Server, stack: DrivenKvm, empty: unknown;
  let disks: ReturnType<typeof diskBytes>, snapshots: ReturnType<typeof snapshotsOf>;
  // libvirt changes the order of a domain's controllers when it is defined again.
  const definition = async () => (await rack.virsh("dumpxml", "--inactive", "dev-web")).split("\n").sort().join("\n");
  const state = async () => (await rack.virsh("domstate", "dev-web")).trim();
  const capacity = async (target: string) =>
    Number(/Capacity: +(\d+)/.exec(await rack.virsh("domblkinfo", "dev-web", target))![1]) / 2 ** 20;

  async function assertSettled(shape: KvmProgram) {
    await stack.refresh();
    assert.deepEqual(await stack.up(await kvmProgram(lab().image, shape)), []);
  }
  async function settle(shape: KvmProgram) {
    await stack.up(await kvmProgram(lab().image, shape));
    await assertSettled(shape);
  }

  beforeEach(async () => {
    rack = lab().rack;
    empty ??= await holdings(rack);
    stack = new DrivenKvm(rack);
    [disks, snapshots] = [diskBytes(rack), snapshotsOf(stack)];
  });
  afterEach(() =>
    rack.run(`for vm in $(virsh -q list --all --name); do virsh destroy $vm || true; virsh undefine $vm --nvram --snapshots-metadata; done
      for pool in $(virsh -q pool-list --all --name); do virsh pool-destroy $pool || true; virsh pool-undefine $pool; done
      rm -rf ${POOL} /srv/*`),
  );

  for (const [firmware, power] of [
    ["bios", "on"],
    ["uefi", "on"],
    ["uefi", "off"],
  ]) {
    it(`goes back and forth between snapshots of a ${firmware} machine that is ${power}, and leaves no trace`, async () => {
      const shape = { disk: {}, machine: { firmware, power, memoryMiB: 128 } };
      await settle(shape);
      const [before, process] = [await definition(), await rack.virsh("domid", "dev-web")];
      for (const byte of [1, 2]) {
        await disks.write(byte, "vda", "vdc");
        const { guest } = await snapshots.create(`s${byte}`);
        assert.equal(guest, power === "on" ? "running" : "stopped");
      }
      assert.equal(await rack.virsh("domid", "dev-web"), process);
      await disks.write(3, "vda", "vdc");
      assert.deepEqual(await disks.read("vda", "vdc"), [3, 3]);
      assert.deepEqual(await snapshots.list(), ["s1: root data", "s2: root data"]);

      await snapshots.revert("s1");
      assert.deepEqual(await disks.read("vda", "vdc"), [1, 1]);
      await snapshots.delete("s1");
      await snapshots.revert();
      await snapshots.delete("s2");
      assert.deepEqual(await disks.read("vda", "vdc"), [2, 2]);
      assert.equal(await state(), power === "on" ? "running" : "shut off");
      assert.equal(await rack.run(`for file in ${POOL}/*.qcow2; do qemu-img snapshot -l -U $file; done`), "");
      assert.equal(await definition(), before);
      await assertSettled(shape);
      if (power === "on") await rack.virsh("destroy", "dev-web");
      await stack.destroy();
      assert.deepEqual(await holdings(rack), empty);
    });
  }

  it("keeps later memory, sizes and disks through a revert, and the data disks' snapshots through a rebuild", async () => {
    await settle({});
    await disks.write(1, "vda");
    await snapshots.create("early");
    const grown = { memoryMiB: 96, diskMiB: 2048 };
    await settle({ machine: grown, disk: {} });
    await disks.write(2, "vda", "vdc");
    await snapshots.create("late");
    const shape = { machine: grown, disk: { sizeMiB: 128 } };
    await settle(shape);
    await disks.write(3, "vda", "vdc");
    const before = await definition();

    const { untouched } = await snapshots.revert("early");
    assert.deepEqual([untouched.map(({ name }) => name), await disks.read("vda", "vdc")], [["data"], [1, 3]]);
    await snapshots.revert("late");
    assert.deepEqual(await disks.read("vda", "vdc"), [2, 2]);
    assert.deepEqual([await capacity("vda"), await capacity("vdc"), await definition()], [2048, 128, before]);
    // This guest answers no login, so the state says that it has yet to learn of the larger disks.
    await settle(shape);

    await disks.write(4, "vdc");
    await settle({ ...shape, machine: { ...grown, generation: 2 } });
    assert.deepEqual(await snapshots.list(), ["late: data"]);
    await snapshots.revert("late");
    assert.deepEqual(await disks.read("vda", "vdc"), [0, 2]);
    await settle({ machine: { ...grown, generation: 2 } });
    assert.deepEqual(await snapshots.list(), []);
    await stack.destroy();
    assert.deepEqual(await holdings(rack), empty);
  });
  if (!all) return;

  const off = { disk: {}, machine: { power: "off" } };

  it("lists snapshots that were taken by hand, and leaves them whole", async () => {
    await settle(off);
    await disks.write(1, "vda", "vdc");
    await rack.virsh("snapshot-create-as", "dev-web", "my own");
    await rack.run(["qemu-img", "snapshot", "-c", "loose", await disks.fileOf("vdc")]);
    await disks.write(2, "vda", "vdc");
    await snapshots.create("ours");
    await disks.write(3, "vda", "vdc");
    assert.deepEqual((await snapshots.survey()).byHand, ["my own", "loose"]);
    await assert.rejects(snapshots.create("loose"), /named loose already, taken by hand/);
    await assert.rejects(snapshots.delete("loose"), /was taken by hand/);
    await assert.rejects(snapshots.revert("my own"), /was taken by hand/);
    await snapshots.revert();
    await snapshots.delete("ours");
    assert.deepEqual(await disks.read("vda", "vdc"), [2, 2]);
    await rack.virsh("snapshot-revert", "dev-web", "my own");
    assert.deepEqual(await disks.read("vda", "vdc"), [1, 1]);
  });

  it("touches no snapshot beneath an overlay, and takes a new one in an overlay that lies in no pool", async () => {
    await settle(off);
    await snapshots.create("beneath");
    await rack.run(`mkdir /srv/loose; virsh snapshot-create-as dev-web --disk-only --no-metadata \\
      --diskspec vda,snapshot=no --diskspec vdc,file=/srv/loose/top.qcow2`);
    await disks.write(1, "vda", "vdc");
    await assert.rejects(snapshots.revert("beneath"), /lies beneath \/srv\/loose\/top.qcow2/);
    await assert.rejects(snapshots.delete("beneath"), /lies beneath/);
    await snapshots.create("above");
    await disks.write(2, "vda", "vdc");
    await snapshots.revert("above");
    assert.deepEqual(await disks.read("vda", "vdc"), [1, 1]);
    assert.doesNotMatch(await rack.virsh("pool-list", "--all"), /look/);
  });

  it("takes two disks of one folder that is no pool, and keeps their sizes through a revert", async () => {
    await settle(off);
    await rack.run(`mkdir /srv/loose; virsh snapshot-create-as dev-web --disk-only --no-metadata \\
      --diskspec vda,file=/srv/loose/a.qcow2 --diskspec vdc,file=/srv/loose/c.qcow2`);
    await disks.write(1, "vda", "vdc");
    await snapshots.create("small");
    await disks.write(2, "vda", "vdc");
    const lists = await Promise.all(Array.from({ length: 5 }, () => snapshots.list()));
    assert.deepEqual(lists, Array(5).fill(["small: root data"]));
    await rack.run("qemu-img resize /srv/loose/a.qcow2 2G; qemu-img resize /srv/loose/c.qcow2 100M");
    await snapshots.revert("small");
    assert.deepEqual(
      [await disks.read("vda", "vdc"), await capacity("vda"), await capacity("vdc")],
      [[1, 1], 2048, 100],
    );
    assert.doesNotMatch(await rack.virsh("pool-list", "--all"), /look/);
  });

  it("finds a disk that lies in no pool while another run's pools come and go", async () => {
    await settle(off);
    await rack.run(`mkdir /srv/loose; virsh snapshot-create-as dev-web --disk-only --no-metadata \\
      --diskspec vda,snapshot=no --diskspec vdc,file=/srv/loose/top.qcow2`);
    await snapshots.create("one");
    const look = "pool-create-as keelson-look-other dir --target /srv/loose/./.; pool-destroy keelson-look-other; ";
    const churn = rack.run(`while [ ! -e /srv/enough ]; do virsh -q '${look.repeat(2)}'; done`);
    try {
      for (let round = 0; round < 10; round++) assert.deepEqual(await snapshots.list(), ["one: root data"]);
    } finally {
      await rack.run("touch /srv/enough").then(() => churn);
    }
  });

  it("keeps the size of a disk that was grown by hand through a revert", async () => {
    await settle({ disk: {} });
    await snapshots.create("small");
    await rack.virsh("blockresize", "dev-web", "vdc", "100M");
    await snapshots.revert("small");
    assert.deepEqual([await state(), await capacity("vdc")], ["running", 100]);
  });

  it("reverts no disk of a protected machine, nor any while something is built on one", async () => {
    await settle({ disk: { retain: true } });
    await snapshots.create("s");
    await disks.write(1, "vda", "vdc");
    const process = await rack.virsh("domid", "dev-web");
    stack.declaration = { ...NOTHING_DECLARED, protectedMachines: ["web"] };
    await assert.rejects(snapshots.revert(), /web is protected, so what the root disk of web holds now was not erased/);
    stack.declaration = NOTHING_DECLARED;
    await rack.run(`qemu-img create -q -f qcow2 -u -F qcow2 -b ${await disks.fileOf("vdc")} ${POOL}/clone.qcow2 64M`);
    await assert.rejects(
      snapshots.revert(),
      /will not erase what the data disk data of web holds now: it is used by the overlay/,
    );
    assert.deepEqual([await disks.read("vda", "vdc"), await rack.virsh("domid", "dev-web")], [[1, 1], process]);
    await rack.run(`rm ${POOL}/clone.qcow2`);
    await snapshots.revert();
    assert.deepEqual(await disks.read("vda", "vdc"), [0, 0]);
  });

  it("refuses a raw disk and an old qcow2, and takes the others when told to", async () => {
    await settle(off);
    await rack.run(`truncate -s 8M /srv/plain.img; qemu-img create -q -f qcow2 -o compat=0.10 /srv/old.qcow2 8M
      virsh attach-disk dev-web /srv/plain.img vdy --config; virsh attach-disk dev-web /srv/old.qcow2 vdz --config --subdriver qcow2`);
    await assert.rejects(
      snapshots.create("s"),
      /plain.img, is raw.*old.qcow2, is in the old.*--without vdy --without vdz/,
    );
    assert.deepEqual(await snapshots.list(), []);
    await snapshots.create("s", { without: ["vdy", "vdz"] });
    const { untouched } = await snapshots.revert();
    assert.deepEqual([await snapshots.list(), untouched.map(({ name }) => name)], [["s: root data"], ["vdy", "vdz"]]);
  });

  it("takes a paused and a saved guest, and a revert drops the saved memory", async () => {
    await settle({ disk: {} });
    await disks.write(1, "vda", "vdc");
    await rack.virsh("suspend", "dev-web");
    await snapshots.create("paused");
    assert.equal(await state(), "paused");
    await disks.write(2, "vda", "vdc");
    await rack.virsh("managedsave", "dev-web");
    assert.equal((await snapshots.create("saved")).guest, "running");
    await snapshots.revert("paused");
    assert.deepEqual([await disks.read("vda", "vdc"), await state()], [[1, 1], "running"]);
    assert.match(await rack.virsh("domstate", "--reason", "dev-web"), /booted/);
  });

  it("leaves out a disk that waits for a restart", async () => {
    await settle({});
    await stack.up(await kvmProgram(lab().image, { disk: {}, machine: { stageRestarts: true } }));
    await snapshots.create("s");
    assert.deepEqual(await snapshots.list(), ["s: root"]);
  });
}
