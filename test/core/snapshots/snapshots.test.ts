import assert from "node:assert/strict";
import fc from "fast-check";
import { inBatches } from "../../../core/esxi/batches";
import { copiesAmong, parseSnapshotTree } from "../../../core/esxi/snapshot-files";
import { parseQcow2Header, parseQcow2Snapshots } from "../../../core/libvirt/qcow2-snapshots";
import { recordsOf, setRecords } from "../../../core/libvirt/snapshot-xml";
import { membershipOf, refuseRevertOfController } from "../../../core/snapshots/members";
import { checkSnapshotName, nameFromTime, parseTag, tagOf } from "../../../core/snapshots/stamp";
import { chooseSnapshot, disksToTake, type SnapshotDisk } from "../../../core/snapshots/survey";
import { formatXml, parseXml } from "../../../core/xml";

const tag = (name: string, takenAt: number) => tagOf({ name, takenAt, diskCount: 2, guest: "frozen" });
const disk = (name: string, more: Partial<SnapshotDisk> = {}): SnapshotDisk => ({
  name,
  role: name === "root" ? "root" : "data",
  path: `/pool/${name}`,
  inUse: true,
  stays: true,
  tags: [],
  buried: [],
  ...more,
});
const survey = (...disks: SnapshotDisk[]) => ({ disks, byHand: ["mine"], records: {} });

describe("a snapshot's name and tag", () => {
  it("keeps the stored form", () => {
    assert.equal(tag("v1.2", 1800000000000), "keelson-v1.2.mywpiww0.2.frozen");
    assert.equal(nameFromTime(18e11), "20270115-080000");
  });

  it("comes back from its tag, whatever dots and digits the name has", () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z0-9][a-z0-9._-]{0,40}$/), fc.nat(), (name, takenAt) => {
        assert.deepEqual(parseTag(tag(name, takenAt)), { name, takenAt, diskCount: 2, guest: "frozen" });
      }),
    );
  });

  it("is not mistaken for someone else's", () => {
    for (const other of ["monday", "keelson-x", "keelson-x.0a.2.frozen", "keelson-x.a.2.warm"])
      assert.equal(parseTag(other), undefined);
  });

  it("is refused if a command or a file name could misread it", () => {
    for (const name of ["", "-rf", ".x", "a b", "a/b", "a\n", "é", "x".repeat(64)])
      assert.throws(() => checkSnapshotName(name), /cannot name a snapshot/);
  });
});

describe("choosing a snapshot", () => {
  const found = survey(
    disk("root", { tags: [tag("b", 3), "mine"] }),
    disk("db", { tags: [tag("b", 3), tag("b", 1), tag("a", 2)] }),
  );

  it("takes the newest, of all or of that name, with the disks that have it", () => {
    assert.deepEqual(
      [undefined, "b", "a"]
        .map((name) => chooseSnapshot(found, "web", name))
        .map(({ takenAt, disks }) => [takenAt, disks.length]),
      [
        [3, 2],
        [3, 2],
        [2, 1],
      ],
    );
  });

  it("says why it cannot", () => {
    assert.throws(() => chooseSnapshot(found, "web", "mine"), /was taken by hand/);
    assert.throws(
      () => chooseSnapshot(found, "web", "before-upgrade"),
      /no snapshot named before-upgrade. Use one of: b, a/,
    );
    assert.throws(() => chooseSnapshot(survey(disk("root")), "web", undefined), /no snapshot that Keelson took/);
    const covered = survey(disk("root", { tags: [tag("a", 1)], buried: [tag("a", 1)] }));
    assert.throws(() => chooseSnapshot(covered, "web", "a"), /lies beneath \/pool\/root/);
  });
});

describe("the disks of a new snapshot", () => {
  const found = survey(disk("root"), disk("lv", { obstacle: "is raw" }), disk("new", { inUse: false }));

  it("leave out one that cannot be taken only by name", () => {
    assert.throws(() => disksToTake(found, "web", []), /the data disk lv of web, \/pool\/lv, is raw.*--without lv$/);
    assert.deepEqual(disksToTake(found, "web", ["lv"]), [found.disks[0]]);
    assert.throws(() => disksToTake(found, "web", ["lv", "rot"]), /no disk named rot. Did you mean root\?/);
    assert.throws(() => disksToTake(found, "web", ["lv", "root"]), /leaves web no disk/);
  });
});

describe("reverting a member of a cluster", () => {
  const clusters = {
    ha: { controllers: ["c1", "c2", "c3"], workers: ["w"] },
    one: { controllers: ["c"], workers: [] },
  };
  const judge = (name: string, then?: number) => refuseRevertOfController(name, membershipOf(name, clusters), then);

  it("is refused for one controller of several, now or then", () => {
    assert.throws(() => judge("c2"), /c2 is one of 3 controllers of ha.*etcd would forget.*keelson restore/);
    assert.throws(() => judge("c", 3), /was one of 3 controllers/);
  });

  it("is allowed for a worker, an only controller and any other machine", () => {
    assert.deepEqual([judge("w"), judge("c", 1), judge("web")], [undefined, undefined, undefined]);
  });
});

describe("the snapshots in a qcow2 file", () => {
  function header(change: (bytes: Buffer) => unknown = () => 0) {
    const bytes = Buffer.alloc(80);
    bytes.write("514649fb00000003", "hex");
    change(bytes);
    return parseQcow2Header(bytes);
  }
  function entry(id: string, name: string, extra: number) {
    const bytes = Buffer.alloc(Math.ceil((40 + extra + id.length + Buffer.byteLength(name)) / 8) * 8);
    bytes.writeUInt16BE(id.length, 12);
    bytes.writeUInt16BE(Buffer.byteLength(name), 14);
    bytes.writeUInt32BE(extra, 36);
    bytes.write(id + name, 40 + extra);
    return bytes;
  }

  it("are read past extra data and padding, and never from a table that is cut short", () => {
    const table = Buffer.concat([entry("1", "première", 24), entry("12", "b", 16)]);
    assert.deepEqual(parseQcow2Snapshots(table, 2), ["première", "b"]);
    assert.throws(() => parseQcow2Snapshots(table, 3), /cut short/);
    assert.throws(() => parseQcow2Snapshots(table.subarray(0, 66), 1), /cut short/);
  });

  it("cannot be taken in an old, encrypted or split file", () => {
    assert.equal(header()!.obstacle, undefined);
    assert.match(header((bytes) => bytes.writeUInt32BE(2, 4))!.obstacle!, /old qcow2 format/);
    assert.match(header((bytes) => bytes.writeUInt32BE(2, 32))!.obstacle!, /encrypted/);
    assert.match(header((bytes) => bytes.writeUInt8(4, 79))!.obstacle!, /raw file/);
    assert.equal(
      header((bytes) => bytes.write("KDMV")),
      undefined,
    );
  });

  it("have their guests' records in the domain, as text, beside other metadata", () => {
    const domain = parseXml('<domain><metadata><a:b xmlns:a="urn:a"/></metadata></domain>');
    const records: any = { tag: { settings: { mounts: ["/dev/x /srv/<a> & 'b'"] } } };
    setRecords(domain, records);
    assert.deepEqual(recordsOf(parseXml(formatXml(domain))), records);
    setRecords(domain, {});
    assert.match(formatXml(domain), /<metadata><a:b xmlns:a="urn:a"\/>\s*<\/metadata>/);
  });
});

describe("the snapshots on a datastore", () => {
  it("are the files with Keelson's own names, notes last", () => {
    const ours = ["d-keelson-snapshot-a1.json", "d-keelson-snapshot-a1.vmdk", "d-keelson-snapshot-a1-flat.vmdk"];
    const others = ["d.vmdk", "d-snapshot-a1.vmdk", "d-keelson-snapshot-a1-copy.vmdk", "d2-keelson-snapshot-a1.vmdk"];
    assert.deepEqual(
      [...copiesAmong("/f/d.vmdk", [...ours, ...others])],
      [["a1", [ours[1], ours[2], ours[0]].map((name) => `/f/${name}`)]],
    );
  });

  it("are told from ESXi's own, which are read from a tree", () => {
    const node = (dashes: string, name: string, id: number) =>
      `${dashes}Snapshot Name        : ${name}\n${dashes}Snapshot Id        : ${id}\n${dashes}Snapshot Desciption  : a\nb\n`;
    const output = `Get Snapshot:\n|-ROOT\n${node("--", "a: b", 7)}--|-CHILD\n${node("----", "", 12)}`;
    assert.deepEqual(parseSnapshotTree(output), [
      { name: "a: b", id: 7 },
      { name: "", id: 12 },
    ]);
    assert.deepEqual([parseSnapshotTree("Get Snapshot:\n"), parseSnapshotTree("")], [[], undefined]);
  });

  it("are named in batches that keep their order", () => {
    const paths = Array.from({ length: 50 }, (_, index) => String(index));
    assert.deepEqual([inBatches(paths).length, inBatches(paths).flat(), inBatches([])], [3, paths, []]);
  });
});
