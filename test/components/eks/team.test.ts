import { deployed, example } from "../../stack/eks/support";
import { assertTwins } from "../../support/twins";

describe("the twin of eks-team.yaml", () => {
  it("declares the same resources and inputs as the stack file", async () => {
    await assertTwins("eks-team", await deployed(example("eks-team")), [/agones/]);
  });
});
