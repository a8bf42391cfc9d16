// lab: about 240 s
import assert from "node:assert/strict";
import { ACCOUNT, LabAws, REGION } from "../lab/aws";
import { serveCharts } from "../lab/aws/charts";
import { inventory } from "../lab/aws/inventory";
import { realAwsCli } from "../lab/aws/real-cli";
import { checkout, KubeApi, kubernetes, LabProject, scratch, succeeded } from "../lab/support";

/** It runs in a namespace that has only loopback. The emulators have no nodes, so the steps that need them are left out. */
describe("npm run test:eks, against the emulators", () => {
  let aws: LabAws, api: KubeApi, project: LabProject;
  let calls = 0;

  before(async () => {
    [aws, api] = await Promise.all([LabAws.start(), KubeApi.start({ controllers: true })]);
    aws.gaps.unshift((service, message, next) => {
      calls++;
      const isCreation = service === "eks" && message.method === "POST" && message.url === "/clusters";
      if (isCreation) aws.apiServers.set(JSON.parse(message.body).name, api);
      return next(message);
    });
    const options = await aws.projectOptions();
    const env = {
      ...options.env,
      npm_config_update_notifier: "false",
      TMPDIR: scratch("tmp"),
      KEELSON_EKS_ACCOUNT: ACCOUNT,
      KEELSON_EKS_REGION: REGION,
      KEELSON_EKS_CHART_MIRROR: await serveCharts(aws.host),
    };
    const path = [await realAwsCli(options), ...Object.values(options.plugins!), await kubernetes()];
    project = await LabProject.create({ ...options, path, env });
  });
  after(() => Promise.all([aws?.host.stop(), api?.stop()]));

  const run = (input: string, env = {}) =>
    project.run(["npm", "run", "--silent", "test:eks", "--", "--grep=on its nodes", "--invert"], {
      cwd: checkout,
      input,
      env,
    });

  it("states the cost, and calls nothing without a yes", async () => {
    const { code, output } = await run("");
    assert.notEqual(code, 0);
    assert.match(output, /\$0\.27 an hour[^]*The answer was not yes/);
    assert.equal(calls, 0);
  });

  it("makes nothing in another account than the one that was named", async () => {
    const { output } = await run("yes\n", { KEELSON_EKS_ACCOUNT: "444455556666" });
    assert.match(output, /credentials are for another account/);
    assert.equal(calls, 1);
  });

  it("brings up a cluster, edits a tag, destroys it and finds nothing left", async () => {
    const empty = await inventory(aws);
    assert.match(succeeded(await run("yes\n")).output, /6 passing/);
    assert.deepEqual(await inventory(aws), empty);
  });
});
