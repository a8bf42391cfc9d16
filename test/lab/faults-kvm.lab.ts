// lab: about 70 s
import fc from "fast-check";
import assert from "node:assert/strict";
import type { Program } from "../support/driven";
import { LabNetwork, scratch, Server } from "./support";
import { blankImage, holdings, POOL } from "./support/kvm";
import { DrivenKvm, type Fault, kvmProgram } from "./support/kvm-driven";

const everything = process.env.KEELSON_FAULTS === "all";
const seed = Number(process.env.KEELSON_FAULTS_SEED ?? 20261225);
const SAMPLE_PER_PHASE = 2;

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

  async function run([from, to]: [Program, Program], at: number, kind: Fault, recover: boolean) {
    const stack = new DrivenKvm(rack);
    await stack.up(from);
    const { runs, error } = await stack.disturbed(at, kind, () => stack.up(to));
    assert.ok(at > 0 || error === undefined, error);
    if (recover) await stack.up(to);
    const reached = await outcome();
    await stack.destroy();
    assert.deepEqual(await holdings(rack), empty);
    return { runs, reached };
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
      const clean = await run(phase, 0, "fail", true);
      const places = Array.from({ length: clean.runs }, (_, index) => index + 1);
      const all = places.flatMap((at) =>
        (["fail", "drop", "kill"] as const).map((kind) => ({ at, kind, recover: true })),
      );
      // The hardest destroy follows straight after a create that the state knows nothing of.
      if (name === "create") all.push(...places.map((at) => ({ at, kind: "drop" as const, recover: false })));
      const count = { minLength: SAMPLE_PER_PHASE, maxLength: SAMPLE_PER_PHASE };
      const cases = everything ? all : fc.sample(fc.subarray(all, count), { seed, numRuns: 1 })[0]!;

      for (const { at, kind, recover } of cases) {
        try {
          const { reached } = await run(phase, at, kind, recover);
          if (recover) assert.deepEqual(reached, clean.reached);
        } catch (error: any) {
          assert.fail(`${kind} at run ${at} of ${clean.runs}${recover ? "" : ", then destroy"}: ${error.message}`);
        }
      }
      console.log(`      ${name}: ${cases.length} cases passed; there are ${all.length}`);
    });
  }
});
