import assert from "node:assert/strict";
import { nodeClass, type NodeClassSettings, nodePool } from "../../../core/eks/workloads/node-pools";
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

  it("says nothing of the same class, of another kind, or of what is not yet known", async () => {
    const pool = { capacity: ["spot"], arch: ["amd64"], cpuLimit: 4, labels: {}, taints: [] };
    assert.deepEqual(await warningsOf(nodeClass(usual), nodeClass(usual)), []);
    assert.deepEqual(await warningsOf(nodeClass(usual), nodePool("default", pool)), []);
    assert.deepEqual(await warningsOf(nodeClass(usual), undefined), []);
  });
});
