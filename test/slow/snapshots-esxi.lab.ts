// lab: about 60 s
import assert from "node:assert/strict";
import { closeSync, openSync, writeSync } from "node:fs";
import { posix } from "node:path";
import { NOTHING_DECLARED } from "../../core/erasing";
import { generateKeyPair } from "../../provider/ssh/keygen";
import { debian } from "../lab/support";
import type { SimulatedEsxi } from "../support/esxi";
import type { DrivenStack } from "../support/esxi/driven";
import { bench, program, type Shape } from "../support/esxi/programs";
import { nativeSnapshotsOf } from "../support/esxi/snapshots";
import { extentOf, head } from "../support/esxi/vmkfstools";
import { snapshotsOf } from "../support/snapshots";

describe("snapshots against the ESXi simulator", () => {
  let esxi: SimulatedEsxi, stack: DrivenStack, snapshots: ReturnType<typeof snapshotsOf>, empty: unknown;
  const vm = () => esxi.vm("dev-web");
  const extents = () => esxi.host.disksOf(vm()).map((disk) => extentOf(esxi.host, disk));
  const read = () => extents().map((file) => head(esxi.host, file, 1).toString());
  const names = () => Object.keys(esxi.files()).filter((path) => !path.endsWith(".vmsd"));
  const data = { retain: false };

  function write(text: string) {
    for (const extent of extents()) {
      const file = openSync(esxi.host.jail.path(extent), "r+");
      writeSync(file, text, 0);
      closeSync(file);
    }
  }
  async function assertSettled(shape: Shape) {
    await stack.refresh();
    assert.deepEqual(await stack.up(program(shape)), []);
  }
  async function settle(shape: Shape) {
    await stack.up(program(shape));
    await assertSettled(shape);
  }

  before(() => debian(["busybox"]));
  beforeEach(async () => {
    ({ esxi, stack } = await bench("data store's"));
    esxi.host.addDatastore("datastore1");
    esxi.addVm("base");
    [snapshots, empty] = [snapshotsOf(stack), esxi.snapshot()];
  });
  afterEach(() => esxi.stop());

  for (const power of ["on", "off"]) {
    it(`goes back and forth between snapshots of a machine that is ${power}, and leaves no trace`, async () => {
      const shape = { datastore: "data store's", disks: { data }, machine: { power } };
      await settle(shape);
      const [files, vmx] = [names(), esxi.vmx("dev-web")];
      const descriptors = () => esxi.host.disksOf(vm()).map((disk) => esxi.host.read(disk));
      const before = descriptors();
      for (const text of ["1", "2"]) {
        write(text);
        assert.equal((await snapshots.create(`s${text}`)).guest, power === "on" ? "frozen" : "stopped");
      }
      assert.equal(vm().starts, Number(power === "on"));
      write("3");
      assert.deepEqual(await snapshots.list(), ["s1: root data", "s2: root data"]);
      await snapshots.revert("s1");
      assert.deepEqual(read(), ["1", "1"]);
      await snapshots.delete("s1");
      await snapshots.revert();
      await snapshots.delete("s2");
      assert.deepEqual([read(), vm().power], [["2", "2"], `Powered ${power}`]);
      assert.deepEqual([names(), esxi.vmx("dev-web"), descriptors()], [files, vmx, before]);
      await assertSettled(shape);
    });
  }

  it("takes all disks at one instant, and loses nothing that the guest writes during the copy", async () => {
    await settle({ disks: { data } });
    write("1");
    esxi.override = ([tool]) => void (tool === "vmkfstools" && write("2"));
    await snapshots.create("s");
    esxi.override = undefined;
    assert.deepEqual(esxi.calls.find(([, verb]) => verb === "vmsvc/snapshot.create")!.slice(-2), ["0", "1"]);
    assert.match(stack.log.join("\n"), /progress: copy the disk data: 100%/);
    assert.deepEqual(read(), ["2", "2"]);
    await snapshots.revert();
    assert.deepEqual(read(), ["1", "1"]);
  });

  it("lets the machine change, and a revert keeps later memory, sizes and disks, and gives the guest its settings", async () => {
    const [oldKey, newKey] = [generateKeyPair("old").publicKey, generateKeyPair("new").publicKey];
    await settle({ disks: { data }, machine: { sshKeys: [oldKey] } });
    write("1");
    await snapshots.create("s");
    const machine = { memoryMiB: 4096, diskMiB: 30720, sshKeys: [newKey] };
    const shape = { disks: { data: { ...data, sizeMiB: 2048 }, later: data }, machine };
    await settle(shape);
    write("2");
    const [vmx, mark] = [esxi.vmx("dev-web"), esxi.host.read(vm().path.replace(/vmx$/, "keelson"))];
    const { commands } = esxi.guests.of(vm())!;
    commands.length = 0;

    await snapshots.revert();
    assert.deepEqual([read(), vm().hardStops], [["1", "1", "2"], 0]);
    assert.deepEqual([esxi.vmx("dev-web"), esxi.host.read(vm().path.replace(/vmx$/, "keelson"))], [vmx, mark]);
    assert.deepEqual(
      esxi.host.disksOf(vm()).map((disk) => esxi.disk(disk).bytes / 2 ** 20),
      [30720, 2048, 1024],
    );
    const told = commands.map(({ stdin }) => stdin).join("\n");
    for (const part of [`-${oldKey.split(" ")[1]}`, `+${newKey.trim()}`, "/srv/later"])
      assert.ok(told.includes(part), part);
    await assertSettled(shape);

    await settle({ ...shape, machine: { ...machine, generation: 2 } });
    assert.deepEqual(await snapshots.list(), ["s: data"]);
    await settle({ disks: { later: data }, machine: { ...machine, generation: 2 } });
    assert.deepEqual(
      names().filter((path) => path.includes("snapshot")),
      [],
    );
    await snapshots.create("last");
    await stack.destroy();
    assert.deepEqual(esxi.snapshot().files, (empty as any).files);
  });

  it("has the next start give a stopped guest its settings", async () => {
    await settle({});
    await snapshots.create("s");
    const machine = { passwordHash: "$6$new" };
    await settle({ machine });
    await settle({ machine: { ...machine, power: "off" } });
    await snapshots.revert();
    await assertSettled({ machine: { ...machine, power: "off" } });
    const { commands } = esxi.guests.of(vm())!;
    commands.length = 0;
    await settle({ machine });
    assert.ok(commands.some(({ stdin }) => stdin === "ops:$6$new\n"));
  });

  it("keeps a retained disk's snapshots with it", async () => {
    await settle({ disks: { data: {} } });
    await snapshots.create("s");
    const adopt = posix.basename(stack.of("data").path);
    await stack.destroy();
    await settle({ disks: { data: { adopt } } });
    assert.deepEqual(await snapshots.list(), ["s: data"]);
  });

  it("lists a snapshot of the host client's, takes its own above it, and reverts only once that is gone", async () => {
    await settle({ disks: { data } });
    esxi.byHand("vim-cmd", "vmsvc/snapshot.create", vm().id, "my own", "", 0, 0);
    write("1");
    await snapshots.create("s");
    write("2");
    assert.deepEqual((await snapshots.survey()).byHand, ["my own"]);
    await assert.rejects(snapshots.delete("my own"), /was taken by hand/);
    await assert.rejects(snapshots.revert("s"), /Nothing was changed.*snapshots that ESXi took/);
    const [own, ...more] = nativeSnapshotsOf(esxi.host, vm());
    assert.deepEqual([own!.name, more, read(), vm().starts], ["my own", [], ["2", "2"], 1]);
    esxi.byHand("vim-cmd", "vmsvc/snapshot.remove", vm().id, own!.id);
    await snapshots.revert("s");
    assert.deepEqual(read(), ["1", "1"]);
  });

  it("changes nothing for a protected machine, a full datastore, a failed freeze or a copy that a VM uses", async () => {
    await settle({ disks: { data } });
    await snapshots.create("s");
    const refused = async (run: () => Promise<unknown>, message: RegExp) => {
      const before = esxi.snapshot();
      await assert.rejects(run(), message);
      assert.deepEqual(esxi.snapshot(), before);
    };
    stack.declaration = { ...NOTHING_DECLARED, protectedMachines: ["web"] };
    await refused(() => snapshots.revert(), /web is protected/);
    stack.declaration = NOTHING_DECLARED;

    const store = esxi.host.datastores.at(-1)!;
    const { size } = store;
    store.size = 1;
    await refused(() => snapshots.create("t"), /has 0 MiB free, and needs/);
    await refused(() => snapshots.revert(), /has 0 MiB free, and needs/);
    store.size = size;

    esxi.override = (argv) =>
      argv[1] === "vmsvc/snapshot.create" && argv.at(-1) === "1"
        ? { code: 0, stdout: "Create Snapshot:\nCreate snapshot failed\n" }
        : undefined;
    await refused(() => snapshots.create("t"), /add --no-freeze/);
    assert.equal((await snapshots.create("t", { freeze: false })).guest, "running");

    const copy = names()
      .filter((path) => /data-keelson-snapshot-\w+\.vmdk$/.test(path))
      .sort()[0]!;
    esxi.addVm("reader", { vmx: { "scsi0:1.present": "TRUE", "scsi0:1.fileName": copy } });
    await refused(() => snapshots.delete("s"), /it is used by the VM .*reader/);
  });

  it("does not freeze a guest that runs no Tools", async () => {
    await settle({});
    esxi.host.quirks.noTools = true;
    assert.equal((await snapshots.create("s")).guest, "running");
  });

  it("erases a disk that has more snapshots than one command line can name", async () => {
    await settle({ disks: { data }, machine: { power: "off" } });
    for (let count = 0; count < 9; count++) await snapshots.create(`s${count}`);
    await stack.destroy();
    assert.deepEqual(esxi.snapshot().files, (empty as any).files);
  });
});
