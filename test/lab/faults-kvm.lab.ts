// lab: about 70 s
import assert from "node:assert/strict";
import type { Program } from "../support/driven";
import { LabNetwork, scratch, Server } from "./support";
import { blankImage, holdings, POOL } from "./support/kvm";
import { DrivenKvm, kvmProgram } from "./support/kvm-driven";
import { removeFinishedMachine, sweep, type Trial } from "./support/sweep";

describe("KVM when any run of virsh fails, loses its answer, or is the plugin's last", () => {
  let network: LabNetwork, rack: Server, image: string, empty: unknown;
  const whole = { network: {}, disk: {} };
  const phases: Record<string, () => Promise<[from: Program, to: Program]>> = {
    create: async () => [{}, await kvmProgram(image, whole)],
    update: async () => [
      await kvmProgram(image, { machine: { power: "off" } }),
      await kvmProgram(image, { disk: {}, machine: { cpus: 2, autostart: false, stageRestarts: true } }),
    ],
    rebuild: async () => [await kvmProgram(image), await kvmProgram(image, { machine: { generation: 2 } })],
    delete: async () => [await kvmProgram(image, whole), {}],
  };

  /** The server, without what differs between two clean runs: nonces, keys and the numbers of what runs. */
  async function outcome() {
    const { files, ...rest } = await holdings(rack);
    const details = await rack.run(`for vm in $(virsh -q list --all --name); do
        virsh dumpxml --inactive "$vm" | grep -v keelson:owner; virsh dominfo "$vm" | grep -E 'State|Autostart'
      done; virsh net-list --all; virsh pool-list --all; stat -c %s ${POOL}/*.img ${POOL}/*.iso 2>/dev/null || true`);
    return { ...rest, details, files: files.map((file) => file.replace(/\.pool\.\w+\./, ".pool.")) };
  }

  async function run([from, to]: [Program, Program], { at, kind, recover, last }: Trial) {
    const stack = new DrivenKvm(rack);
    await stack.up(from);
    const { runs, error } = await stack.disturbed(at, kind, () => stack.up(to));
    assert.ok(at > 0 || error === undefined, error);
    if (recover) await stack.up(to);
    const reached = await outcome();
    await stack.destroy();
    if (last) await removeFinishedMachine(stack, to);
    assert.deepEqual(await holdings(rack), empty);
    return { commands: runs, reached };
  }

  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    [image, empty] = [await blankImage(), await holdings(rack)];
  });
  after(() => network.stop());

  for (const [name, programs] of Object.entries(phases)) {
    it(`finishes an interrupted ${name} at the next run, and destroy leaves nothing`, async () => {
      const phase = await programs();
      await sweep(name, 2, (trial) => run(phase, trial));
    });
  }
});
