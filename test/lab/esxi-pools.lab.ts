// lab: about 15 s
import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { NOTHING_DECLARED } from "../../core/erasing";
import type { SimulatedEsxi } from "../support/esxi";
import type { DrivenStack, Program } from "../support/esxi/driven";
import { bench, program } from "../support/esxi/programs";
import { debian } from "./support";

interface Choice {
  readonly root?: "fast";
  /** `false` leaves the disk out. */
  readonly disk?: "fast" | false;
  readonly generation?: number;
}

/** One machine with one data disk, on a host whose pool `fast` is the datastore nvme1. */
function pooled({ root, disk, generation = 1 }: Choice): Program {
  const { server, data, web } = program({
    disks: disk === false ? {} : { data: { sizeMiB: 16 } },
    machine: { wait: false, generation, diskMiB: 64 },
  });
  const placed = ([type, inputsOf]: Program[string], name?: string, other?: string | false): Program[string] => [
    type,
    (of) => ({
      ...inputsOf(of),
      storage: name && { name, source: { name: "nvme1" } },
      placement: {
        datastore: of(name ?? "server").datastore,
        named: name && true,
        dataPools: other ? [of(other).datastore] : undefined,
      },
    }),
  ];
  return {
    server: server!,
    fast: ["Datastore", () => ({ datastoreName: "nvme1" })],
    ...(data && { data: placed(data, disk || undefined) }),
    web: placed(web!, root, disk),
  };
}

describe("named pools on ESXi, against the simulator", () => {
  let esxi: SimulatedEsxi, stack: DrivenStack;
  const disks = () => esxi.host.disksOf(esxi.vm("dev-web"));
  const datastores = () => disks().map((path) => esxi.host.datastoreOf(path)!.name);
  const write = (disk: string) =>
    writeFileSync(esxi.host.jail.path(disk.replace(".vmdk", "-flat.vmdk")), "precious", { flag: "r+" });

  /** The names of the datastores that have a folder of the VM. */
  const homes = () =>
    esxi.host.datastores
      .slice(2)
      .filter(({ uuid }) =>
        readdirSync(esxi.host.jail.path(`/vmfs/volumes/${uuid}`)).some((name) => name.startsWith("dev-web-")),
      )
      .map(({ name }) => name);

  before(() => debian(["busybox"]));
  beforeEach(async () => {
    ({ esxi, stack } = await bench());
    esxi.addVm("base", { diskBytes: 16 * 2 ** 20 });
    esxi.host.addDatastore("nvme1");
  });
  afterEach(() => esxi.stop());

  it("rebuilds a VM on another datastore and back, with its data disk, and leaves nothing behind", async () => {
    await stack.up(pooled({ disk: "fast" }));
    assert.deepEqual(datastores(), ["datastore1", "nvme1"]);
    write(disks()[1]!);
    for (const [root, generation, home] of [["fast", 2, "nvme1"] as const, [undefined, 3, "datastore1"] as const]) {
      await stack.up(pooled({ disk: "fast", root, generation }));
      assert.deepEqual([datastores(), homes(), esxi.host.vms.length], [[home, "nvme1"], [home], 2]);
      assert.deepEqual([esxi.vm("dev-web").power, esxi.disk(disks()[1]!).text], ["Powered on", "precious"]);
      await stack.refresh();
      assert.deepEqual(await stack.up(pooled({ disk: "fast", root, generation })), []);
    }
    await stack.destroy();
    assert.deepEqual(homes(), []);
  });

  it("moves a data disk and then the VM to another datastore, and keeps the retained original", async () => {
    await stack.up(pooled({}));
    const [root, original] = disks() as [string, string];
    for (const disk of [root, original]) write(disk);
    stack.declaration = { ...NOTHING_DECLARED, disks: [{ machines: ["web"], name: "data", retain: true }] };
    for (const [choice, home] of [
      [{ disk: "fast" }, "datastore1"] as const,
      [{ disk: "fast", root: "fast" }, "nvme1"] as const,
    ]) {
      await stack.up(pooled(choice));
      assert.deepEqual([datastores(), homes(), esxi.host.vms.length], [[home, "nvme1"], [home], 2]);
      assert.deepEqual(
        [esxi.vm("dev-web").power, ...disks().map((disk) => esxi.disk(disk).text.slice(0, 8))],
        ["Powered on", "precious", "precious"],
      );
      await stack.refresh();
      assert.deepEqual(await stack.up(pooled(choice)), []);
    }
    assert.equal(esxi.disk(original).text, "precious");
    await assert.rejects(stack.up(pooled({ root: "fast" })), /exists already, and was left as it is/);
  });

  it("erases the old root disk of a VM whose VMX was deleted", async () => {
    await stack.up(pooled({ root: "fast", disk: false }));
    const { id, path } = esxi.vm("dev-web");
    for (const verb of ["power.off", "unregister"]) esxi.byHand("vim-cmd", `vmsvc/${verb}`, id);
    rmSync(esxi.host.jail.path(path));
    await stack.up(pooled({ generation: 2, disk: false }));
    assert.deepEqual(homes(), ["datastore1"]);
  });

  it("makes no blank disk while a retained one of that name lies on another datastore", async () => {
    await stack.up(pooled({}));
    write(disks()[1]!);
    await stack.up(pooled({ disk: false }));
    await assert.rejects(stack.up(pooled({ disk: "fast" })), /exists already in another pool/);
  });

  it("stops at a datastore that is not mounted, and forgets nothing", async () => {
    await stack.up(pooled({ root: "fast", disk: "fast" }));
    const store = esxi.host.datastores.pop()!;
    for (const run of [
      () => stack.refresh(),
      () => stack.destroy(),
      () => stack.up(pooled({ disk: false, generation: 2 })),
    ]) {
      await assert.rejects(run(), /no datastore named .* is mounted/);
    }
    esxi.host.datastores.push(store);
    assert.deepEqual(await stack.up(pooled({ root: "fast", disk: "fast" })), []);
  });
});
