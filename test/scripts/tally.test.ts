import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { temporaryFolder } from "../support/folders";

describe("the test runner's closing line", () => {
  const folder = temporaryFolder();

  it("counts failed tests, crashed files, empty files and failed checks", () => {
    const files = [
      folder.write("mixed.js", "it('a', () => {}); it('b', () => { throw new Error('no'); });"),
      folder.write("crash.js", "it('c', () => {}); it('d', () => process.kill(process.pid, 'SIGKILL'));"),
      folder.write("empty.js", ""),
    ];
    const script = `const tally = new (require(${JSON.stringify(join(__dirname, "../../scripts/jobs"))}).Tally)();
      const runs = ${JSON.stringify(files)}.map((file) => tally.mocha(file, ["--no-config", file]));
      Promise.all([...runs, tally.check("lint", ["false"])]).then(() => tally.close());`;
    const { status, stdout } = spawnSync(process.execPath, ["-e", script], { encoding: "utf8" });
    assert.equal(stdout.trimEnd().split("\n").at(-1), "2 passed, 4 failed");
    assert.equal(status, 1);
  });
});
