// lab: about 250 s
import assert from "node:assert/strict";
import { runSequences } from "../lab/owner/sequence";
import { TwoHostWorld } from "../lab/owner/two-hosts";
import { LabNetwork, scratch, Server } from "../lab/support";

describe("random histories in which machines move between two libvirt servers", () => {
  let network: LabNetwork;
  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    network = await LabNetwork.create();
  });
  after(() => network.stop());

  it("lose bytes only where the file asked and the plan said so, and every refusal names a way on", async () => {
    const [rack, annex] = await Promise.all([
      Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true }),
      Server.start(network, { name: "annex", address: "192.0.2.3", kvm: true }),
    ]);
    const tally = await runSequences(await TwoHostWorld.on(rack, annex), 10);
    assert.ok(tally.get("machine moved to another host"), "no machine ever moved");
  });
});
