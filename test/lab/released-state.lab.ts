// lab: about 40 s
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SWEEPER } from "../../core/resources/eks";
import { RELEASE_CLAIM, RELEASE_RECEIPT } from "../../core/resources/kubernetes";
import { LabAws } from "./aws";
import { serveCharts } from "./aws/charts";
import { Host, LabProject, succeeded } from "./support";
import { stepsOf } from "./support/kvm";
import { RELEASED_STATES } from "./support/released-state";

describe("the state, stack file and lock file that a release stored", () => {
  let host: Host, aws: LabAws;
  before(async () => {
    [host, aws] = await Promise.all([Host.create("laptop"), LabAws.start()]);
    await serveCharts(aws.host);
  });
  after(() => Promise.all([host.stop(), aws.host.stop()]));

  for (const name of readdirSync(RELEASED_STATES)) {
    it(`${name} previews with the same URNs and no change but receipts and sweepers, though no host is there`, async () => {
      const { files, state } = JSON.parse(readFileSync(join(RELEASED_STATES, name), "utf8"));
      const offline = { on: host, plugins: { command: join(__dirname, "command") } };
      const project = await LabProject.create(name.startsWith("eks") ? await aws.projectOptions() : offline);
      for (const [path, text] of Object.entries<string>(files)) project.write(path, text);
      await project.importState(state);

      const preview = succeeded(await project.preview("--show-sames"));
      const stored: { urn: string; type: string }[] = state.deployment.resources;
      const receipts = stored
        .filter(({ type }) => type === RELEASE_CLAIM)
        .map(({ urn }) => ({ urn: urn.replace(RELEASE_CLAIM, RELEASE_RECEIPT) }))
        .filter((receipt) => !stored.some(({ urn }) => urn === receipt.urn));
      const sweepers = stored
        .filter(({ type }) => type === "keelson:eks:ControlPlane")
        .flatMap(({ urn }) => [
          { urn: urn.replace(/::([^:]+)$/, (_, cluster) => `$${SWEEPER}::${cluster}`) },
          { urn: urn.replace(/::([^:]+)$/, (_, cluster) => `$pulumi:providers:keelson::${cluster}/sweeper`) },
        ])
        .filter((sweeper) => !stored.some(({ urn }) => urn === sweeper.urn));
      const added = [...receipts, ...sweepers];
      assert.deepEqual(
        stepsOf(preview),
        added.map(({ urn }) => `create ${/([^:]+)::([^:]+)$/.exec(urn)!.slice(1).join(" ")}`).sort(),
      );
      const declared = (resources: { urn: string }[]) =>
        resources.map(({ urn }) => urn).filter((urn) => !/::default(_[\d_]+)?$/.test(urn));
      assert.deepEqual(declared(preview.steps).sort(), declared([...stored, ...added]).sort());
    });
  }
});
