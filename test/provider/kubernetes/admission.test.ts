import assert from "node:assert/strict";
import {
  nodeClass,
  type NodeClassSettings,
  nodePool,
  type NodePoolSettings,
} from "../../../core/eks/workloads/node-pools";
import { admission } from "../../../provider/kubernetes/admission";

describe("the preview of a change to Karpenter's objects", () => {
  const usual = { ami: "al2023@latest", diskMiB: 51200, tags: { team: "games" } };
  async function warningsOf(before: object, after: object | undefined) {
    const warnings: string[] = [];
    const proposal = { news: { samples: after && [after] }, unknown: new Set() };
    const context = { warn: (text: string) => warnings.push(text) };
    await admission.foresee!(proposal as never, { samples: [before] } as never, context as never);
    return warnings;
  }

  const changes: [Partial<NodeClassSettings>, string][] = [
    [{ tags: { team: "web" } }, "tags"],
    [{ tags: {} }, "tags"],
    [{ diskMiB: 102400, prefixes: true }, "disk, kubelet settings"],
    [{ ami: "al2023@v20260901" }, "image"],
  ];
  for (const [change, words] of changes) {
    it(`says that ${JSON.stringify(change)} replaces its nodes`, async () => {
      const [warning, ...more] = await warningsOf(nodeClass(usual), nodeClass({ ...usual, ...change }));
      assert.match(warning!, new RegExp(`^Karpenter will replace every node of the class default, .* its ${words}\\.`));
      assert.deepEqual(more, []);
    });
  }

  const pool = { capacity: ["spot"], arch: ["amd64"], cpuLimit: 4, labels: {}, taints: [] };
  const ofPools: [Partial<NodePoolSettings>, RegExp][] = [
    [{ labels: { team: "web" }, arch: ["arm64"] }, /every node of the pool gpu, to change its labels\./],
    [{ taints: [{ key: "gpu", effect: "NoSchedule" }] }, /every node of the pool gpu, to change its taints\./],
    [{ capacity: ["on-demand"] }, /each node of the pool gpu that no longer fits its choice of instances\./],
    [{ instanceTypes: ["g6.xlarge"] }, /each node of the pool gpu that no longer fits/],
    [{ cpuLimit: 8 }, /^$/],
  ];
  for (const [change, words] of ofPools) {
    it(`says what a pool's ${JSON.stringify(change)} does to its nodes`, async () => {
      assert.match((await warningsOf(nodePool("gpu", pool), nodePool("gpu", { ...pool, ...change }))).join(), words);
    });
  }

  it("says nothing of the same class, of another kind or pool, or of what is not yet known", async () => {
    assert.deepEqual(await warningsOf(nodePool("a", pool), nodePool("b", { ...pool, labels: { a: "b" } })), []);
    assert.deepEqual(await warningsOf(nodeClass(usual), nodeClass(usual)), []);
    assert.deepEqual(await warningsOf(nodeClass(usual), nodePool("default", pool)), []);
    assert.deepEqual(await warningsOf(nodeClass(usual), undefined), []);
  });
});
