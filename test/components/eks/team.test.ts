import assert from "node:assert/strict";
import { deployed, example } from "../../stack/eks/support";
import { mocked, type Registered } from "../../support/mocks";
import { loadTwin } from "../../support/twins";

const declared = ({ resources }: { resources: Registered[] }) =>
  Object.fromEntries(
    resources.map(({ urn, inputs, secretInputs, provider }) => [urn, [inputs, secretInputs, provider]]),
  );

describe("the twin of eks-team.yaml", () => {
  it("declares the same resources and inputs as the stack file, and both warn that no group is public", async () => {
    const [twin, file] = [await mocked(loadTwin("eks-team")), await deployed(example("eks-team"))];
    assert.deepEqual(declared(twin), declared(file));
    for (const { warnings } of [twin, file]) {
      assert.equal(warnings.length, 1);
      assert.match(warnings[0], /no node group is public/);
    }
  });
});
