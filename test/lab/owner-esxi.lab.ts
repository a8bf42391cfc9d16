// lab: about 60 s
import assert from "node:assert/strict";
import { EsxiWorld } from "./owner/esxi";
import { runSequences } from "./owner/sequence";
import { debian } from "./support";

describe("random histories of file edits, commands and hand actions, against the ESXi simulator", () => {
  const world = new EsxiWorld();
  before(() => debian(["busybox"]));
  after(() => world.esxi.stop());

  it("lose bytes only where the file asked and the plan said so, and every refusal names a way on", async () => {
    const tally = await runSequences(world, 14);
    assert.ok(tally.get("token erased as asked"), "nothing was ever erased");
  });
});
