// lab: about 240 s
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { elements, LabAws } from "../lab/aws";
import { inventory } from "../lab/aws/inventory";
import { checkout, LabProject, local, scratch, succeeded, type Update } from "../lab/support";

/** The commit of 0.1.0. */
const RELEASED = "737f49e";

describe("EKS node groups, with the real engine and Terraform's provider against emulators", () => {
  let aws: LabAws;
  let project: LabProject;
  let emptyAccount: string[];
  /** Each call by which nodes start, end or are replaced, such as `update-version gpu`. */
  const nodeCalls: string[] = [];

  const edit = (change: (cluster: any, config: any) => unknown) =>
    project.edit((config) => void change(config["keelson:clusters"].prod, config));
  const losses = ({ warnings }: Update) => warnings.flatMap((text) => /This \w+ every node.*/.exec(text) ?? []).sort();
  const described = async (name: string) => {
    const { nodegroups } = await aws.describe("/clusters/prod/node-groups");
    const awsName = nodegroups.find((each: string) => each.startsWith(`prod-ng-${name}-`));
    return (await aws.describe(`/clusters/prod/node-groups/${awsName}`)).nodegroup;
  };
  const templateOf = async (name: string) => {
    const { id, version } = (await described(name)).launchTemplate;
    const request = { LaunchTemplateId: id, "LaunchTemplateVersion.1": version };
    return aws.ministack.query("ec2", { Action: "DescribeLaunchTemplateVersions", ...request });
  };

  before(async () => {
    aws = await LabAws.start();
    emptyAccount = await inventory(aws);
    aws.gaps.push((service, message, next) => {
      const [, name, action] = /node-groups(?:\/prod-ng-(\w+)-\w+)?(?:\/(.*))?$/.exec(message.url) ?? [];
      const made = /"nodegroupName":"prod-ng-(\w+)-/.exec(message.body)?.[1];
      if (made || action === "update-version" || (name && message.method === "DELETE"))
        nodeCalls.push(made ? `create ${made}` : `${action ?? "delete"} ${name}`);
      return next(message);
    });
    const old = scratch("released");
    await local.run(["git", "archive", "--output", join(old, "source.tar"), RELEASED], { cwd: checkout });
    await local.run(["tar", "-xf", "source.tar"], { cwd: old });
    symlinkSync(join(checkout, "node_modules"), join(old, "node_modules"));
    const program = `module.exports = require(${JSON.stringify(join(old, "index"))});\n`;
    project = await LabProject.create({ ...(await aws.projectOptions()), program });
    const prod = {
      kind: "eks",
      version: "1.35",
      manageKubernetes: false,
      tags: { team: "shop" },
      vpc: { cidr: "10.20.0.0/16", zones: 2, nat: "single" },
      nodeGroups: {
        general: { instanceTypes: ["m7i.large"], min: 2, max: 4 },
        gpu: { instanceTypes: ["g6.xlarge"], min: 1, max: 2 },
      },
    };
    project.configure({ "aws:region": "eu-west-1", "keelson:clusters": { prod } });
    succeeded(await project.up());
    project.write("index.ts", `module.exports = require("./keelson/index");\n`);
    assert.deepEqual(nodeCalls.splice(0).sort(), ["create general", "create gpu"]);
  });
  after(() => aws?.host.stop());

  it("replaces no node of what 0.1.0 deployed, though its tags change and a group has GPUs", async () => {
    edit((cluster) => (cluster.tags = { team: "games" }));
    const preview = succeeded(await project.preview());
    assert.deepEqual(losses(preview), []);
    assert.match(preview.warnings.join(), /The group gpu runs an image with no drivers/);
    const up = succeeded(await project.up());
    assert.deepEqual(
      up.changed.filter(({ op, type }) => op !== "update" && type.startsWith("aws:")),
      [],
    );
    assert.deepEqual(nodeCalls, []);
    const { amiType, tags, launchTemplate } = await described("gpu");
    assert.deepEqual([amiType, tags.team, launchTemplate.version], ["AL2023_x86_64_STANDARD", "games", "1"]);
  });

  it("says which nodes new settings replace, replaces those, and then has nothing to do", async () => {
    edit((cluster) => {
      const small = { instanceTypes: ["m7i.large"], min: 1, max: 1 };
      cluster.nodeRules = [{ from: "10.50.0.0/16", ports: "30000-32767" }];
      Object.assign(cluster.nodeGroups.general, { kubelet: { maxPods: 20 }, repair: true, maxUnavailable: 1 });
      Object.assign(cluster.nodeGroups.gpu, { os: "al2023", zones: ["eu-west-1b"], policyArns: [] });
      cluster.nodeGroups.games = { ...small, os: "bottlerocket", public: true, kubelet: { maxPods: 9 } };
      cluster.nodeGroups.mine = { ...small, os: "ami-0123abcd", userData: "#!/bin/sh\ntrue\n" };
    });
    const [general, gpu, ...others] = losses(succeeded(await project.preview()));
    assert.match(general!, /general \(2 now\), to change its kubelet settings or user data\..* 1 at a time/);
    assert.match(gpu!, /gpu \(1 now\), to change its operating system or drivers, subnets, role\./);
    assert.deepEqual(others, []);

    succeeded(await project.up());
    const calls = nodeCalls.splice(0);
    assert.deepEqual(calls.toSorted(), [
      "create games",
      "create gpu",
      "create mine",
      "delete gpu",
      "update-version general",
    ]);
    assert.equal(calls.at(-1), "delete gpu");
    assert.equal((await described("general")).nodeRepairConfig.enabled, true);
    assert.equal((await described("gpu")).amiType, "AL2023_x86_64_NVIDIA");
    assert.match(await templateOf("gpu"), /<key>team<\/key>\s*<value>games</);
    assert.match(atob(elements(await templateOf("mine"), "userData")[0]!), /"apiServerEndpoint":"https:.*"cidr":"\d/);
    const again = succeeded(await project.preview("--refresh"));
    assert.deepEqual([again.changed.filter(({ op }) => op !== "refresh"), losses(again)], [[], []]);
  });

  it("takes the settings out again, and leaves nothing after destroy", async () => {
    edit((cluster) => {
      delete cluster.nodeRules;
      cluster.nodeGroups = {
        general: { instanceTypes: ["m7i.large"], min: 2, max: 4 },
        gpu: { ...cluster.nodeGroups.gpu, os: undefined, devicePlugin: false },
      };
    });
    succeeded(await project.up());
    assert.deepEqual(nodeCalls.splice(0).sort(), ["delete games", "delete mine", "update-version general"]);
    assert.equal((await described("general")).nodeRepairConfig.enabled, false);
    assert.deepEqual((await described("gpu")).labels, {});
    const again = succeeded(await project.preview());
    assert.deepEqual([again.changed, losses(again)], [[], []]);
    succeeded(await project.destroy());
    assert.deepEqual(await inventory(aws), emptyAccount);
  });
});
