// lab: about 150 s
import assert from "node:assert/strict";
import { KvmWorld } from "./owner/kvm";
import { runSequences } from "./owner/sequence";
import { LabNetwork, scratch, Server } from "./support";

describe("random histories of file edits, commands and hand actions, against libvirt", () => {
  let network: LabNetwork;
  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    network = await LabNetwork.create();
  });
  after(() => network.stop());

  it("lose bytes only where the file asked and the plan said so, and every refusal names a way on", async () => {
    const rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    const tally = await runSequences(await KvmWorld.on(rack), 8);
    assert.ok(tally.get("token erased as asked"), "nothing was ever erased");
  });
});
