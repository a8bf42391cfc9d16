import assert from "node:assert/strict";
import { changesPool } from "../../../core/pools";
import { resourceType } from "../../../provider/registry";

const HOME = { placement: { folder: "/home" } };
const inFolder = (name: string, folder: string, claim = "a") => ({
  placement: { folder: "/home", pool: { folder, claim } },
  storage: { name, source: folder.startsWith("/dev/") ? { name: "vg0" } : { path: folder } },
});
const onDatastore = (datastore: string, name?: string) => ({
  placement: { datastore: `${datastore}-uuid` },
  storage: name === undefined ? undefined : { name, source: { name: datastore } },
});
const notYetMade = ({ storage }: { storage?: object }): any => ({ storage });
const [fast, bulk] = [inFolder("fast", "/fast"), inFolder("bulk", "/dev/vg0")];

describe("a change of pool", () => {
  const cases: [string, any, any, boolean][] = [
    ["into a named pool", HOME, fast, true],
    ["out of one", fast, HOME, true],
    ["into a pool that this run is still to make", fast, notYetMade(bulk), true],
    ["a name that is pointed elsewhere", fast, notYetMade(inFolder("fast", "/other")), true],
    ["another name for the folder", fast, inFolder("quick", "/fast", "b"), false],
    ["another name that is still to be made", bulk, notYetMade(inFolder("big", "/dev/vg0")), false],
    ["a name for the host's own folder", HOME, notYetMade(inFolder("own", "/home")), false],
    ["another datastore", onDatastore("one"), onDatastore("two", "fast"), true],
    ["a new datastore of the host's", onDatastore("one"), onDatastore("two"), false],
    [
      "a name for the datastore that a disk stayed on",
      { ...onDatastore("two"), path: "/vmfs/volumes/one-uuid/disk/disk.vmdk" },
      onDatastore("one", "old"),
      false,
    ],
  ];
  for (const [what, olds, news, expected] of cases) {
    it(`${expected ? "is" : "is not"}: ${what}`, () => assert.equal(changesPool(olds, news), expected));
  }

  function diff(token: string, olds: object, news: object) {
    const warnings: string[] = [];
    const changed = new Set(Object.keys(news));
    const change = {
      olds: { ...olds },
      news: { ...olds, storage: undefined, ...news },
      changed,
      unknown: new Set<string>(),
    };
    const context: any = { config: {}, warn: (text: string) => warnings.push(text) };
    return { ...resourceType(`keelson:kvm:${token}`).diff!(change, context), warnings };
  }
  const disk = { machine: "web", name: "data", host: "rack", sizeMiB: 64, retain: true };
  const machine = { name: "web", host: "rack", generation: 1, power: "off", image: { origin: "a", path: "/a" } };

  it("gives a data disk a new path and the same device, with no replacement", () => {
    const volume = "keelson-0123-web.data-data";
    const olds = { ...disk, ...fast, path: `/fast/${volume}.qcow2`, device: "/dev/disk/by-id/its-own" };
    const previewed = (news: object) =>
      resourceType("keelson:kvm:DataDisk").preview({ news: { ...disk, ...news }, unknown: new Set() }, olds, {
        config: {},
      } as any);
    assert.equal(diff("DataDisk", olds, bulk).replaces, undefined);
    assert.deepEqual([previewed(bulk).path, previewed(bulk).device], [`/dev/vg0/${volume}.raw`, olds.device]);
    assert.equal(previewed(HOME).path, `/home/${volume}.qcow2`);
    assert.equal(previewed(notYetMade(inFolder("new", "/new"))).path, `/new/${volume}.qcow2`);
    assert.equal(previewed(notYetMade(bulk)).path, undefined);
  });

  it("replaces no machine, with a rebuild or without", () => {
    assert.equal(diff("Domain", { ...machine, ...fast }, HOME).replaces, undefined);
    assert.deepEqual(diff("Domain", { ...machine, ...fast }, { ...HOME, generation: 2 }).replaces, []);
  });

  it("is none when the host's own pool has a new claim", () => {
    const olds = { ...machine, ...HOME, pool: { folder: "/home", claim: "a" } };
    assert.ok(diff("Domain", olds, { pool: { folder: "/home", claim: "b" } }).ignores!.includes("pool"));
  });

  it("is not needed to grow a logical volume, whose command the preview gives", () => {
    const { warnings } = diff("DataDisk", { ...disk, ...bulk, path: "/dev/vg0/data" }, { ...bulk, sizeMiB: 128 });
    assert.match(warnings.join(), /lvextend --size 128m \/dev\/vg0\/data$/);
  });
});
