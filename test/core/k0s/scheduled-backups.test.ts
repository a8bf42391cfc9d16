import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { renderBackupScript } from "../../../core/k0s/backup-timer";
import { isOverdue, latestOf, newestAgeOf, parseBackupListing } from "../../../core/k0s/scheduled-backups";
import { FIND_BINARY } from "../../../core/k0s/service";
import { temporaryFolder } from "../../support/folders";

const MAKER = { stack: "lab", cluster: "home", machine: "a", clusterId: "0123abcd99" };
const HOUR = 3600;
const nameAt = (hoursAgo: number, prefix = "lab.home.a.0123abcd.") =>
  `${prefix}${new Date(Date.now() - hoursAgo * HOUR * 1000).toISOString().replace(/[-:]|\.\d+/g, "")}.tar.gz`;

describe("the script of a controller's backup timer", () => {
  const folder = temporaryFolder();

  /** Runs it over these files, with a shell line in the place of k0s. */
  function tick(files: string[], k0s = "echo data | gzip", keep = 2) {
    const root = folder.path;
    const path = join(root, "it's $(touch x) 100% *");
    mkdirSync(path, { recursive: true });
    for (const name of files) writeFileSync(join(path, name), "");
    const source = renderBackupScript({ ...MAKER, everySeconds: 6 * HOUR, keep, path });
    const ours = source.replace(FIND_BINARY, () => `fake() { ${k0s}; }; k0s=fake`);
    const { status } = spawnSync("sh", ["-c", ours], { cwd: root });
    assert.equal(readdirSync(root).length, 1);
    const left = readdirSync(path);
    const added = left.filter((name) => !files.includes(name));
    return { status, path, added, gone: files.filter((name) => !left.includes(name)) };
  }

  it("takes a first backup that only its owner can read", () => {
    const { status, added, path } = tick([]);
    assert.equal(status, 0);
    assert.match(added.join(), /^lab\.home\.a\.0123abcd\.\d{8}T\d{6}Z\.tar\.gz$/);
    assert.equal(statSync(join(path, added[0]!)).mode & 0o777, 0o600);
  });

  it("takes none while the newest is young, and still keeps to the number", () => {
    const files = [nameAt(5.9), nameAt(12), nameAt(18)];
    const { added, gone } = tick(files);
    assert.deepEqual([added, gone], [[], [files[2]]]);
  });

  it("takes one that is due, and deletes only its own oldest", () => {
    const own = [nameAt(6), nameAt(12)];
    const others = ["lab.home.b.0123abcd.", "lab.home.a.ffffffff.", "dev.home.a.0123abcd."].map((each) =>
      nameAt(99, each),
    );
    const { added, gone } = tick([...own, ...others, "notes.txt", `${nameAt(99)}.gpg`]);
    assert.deepEqual([added.length, gone], [1, [own[1]]]);
  });

  it("is not put off by backups from a clock that ran ahead, and keeps them", () => {
    const { added, gone } = tick([nameAt(-100), nameAt(-200)], undefined, 1);
    assert.deepEqual([added.length, gone], [1, []]);
  });

  for (const [what, k0s] of [
    ["fails", "echo data | gzip; false"],
    ["stops short", "echo data | gzip | head -c 12"],
    ["gives nothing", "true"],
  ]) {
    it(`fails, adds nothing and deletes nothing when k0s ${what}`, () => {
      const { status, added, gone } = tick([nameAt(7), nameAt(14), nameAt(21)], k0s);
      assert.notEqual(status, 0);
      assert.deepEqual([added, gone], [[], []]);
    });
  }
});

describe("a controller's list of backups", () => {
  const names = [nameAt(1, "lab.home-2.a.0123abcd."), nameAt(2, "lab.home.a.ffffffff."), nameAt(3), nameAt(-5)];
  const strays = ["../x.y.z.w.20200101T000000Z.tar.gz", "a.b.c.d.20201301T000000Z.tar.gz", "notes Z.tar.gz"];
  const now = Math.ceil(Date.now() / 1000);
  const backups = parseBackupListing([now, ...[...strays, ...names].map((name) => `12 ${name}`)].join("\n"));

  it("leaves out other files, and is sorted by the time in the names", () => {
    assert.deepEqual(
      backups.map(({ name }) => name),
      [names[3], ...names.slice(0, 3)],
    );
  });

  it("gives as the latest one of this cluster's name, though from its earlier life", () => {
    assert.equal(latestOf(MAKER, backups)?.name, names[1]);
    assert.equal(latestOf({ ...MAKER, stack: "dev" }, backups), undefined);
  });

  it("is overdue by the running cluster's own backups alone", () => {
    const age = newestAgeOf(MAKER, backups);
    assert.deepEqual(
      [3, 2.8, 2.7].map((hours) => isOverdue(age, hours * HOUR)),
      [false, false, true],
    );
    assert.ok(isOverdue(newestAgeOf({ ...MAKER, machine: "b" }, backups), 24 * HOUR));
  });
});
