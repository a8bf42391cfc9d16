import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMISSION } from "../../../core/resources/kubernetes";
import { runningAs } from "./running";
import { deployed, TYPES } from "./support";

/** A stack file with tags, a GPU group and a Neuron group, and the inputs that 0.1.0 declared for it. */
const released = JSON.parse(readFileSync(join(__dirname, "../../fixtures/eks/nodes.0.1.0.json"), "utf8"));
const stored = Object.entries<any>(released.inputs).map(([urn, inputs]) => {
  const [types, name] = urn.split("::").slice(2);
  return { type: types!.split("$").at(-1)!, name: name!, inputs };
});

function previewed(change: (cluster: any, config: any) => unknown, answers = runningAs(stored)) {
  const config = structuredClone(released.config);
  change(config["keelson:clusters"].prod, config);
  const arn = stored.find(({ type }) => type === TYPES.cluster)!.inputs.encryptionConfigKeyArn;
  const outputs = ({ type }: any) => (type === "aws:kms/key:Key" ? { arn } : undefined);
  return deployed(config, answers, { preview: true, outputs });
}

const losses = ({ warnings }: { warnings: string[] }) => warnings.filter((text) => /every node/.test(text)).sort();
const instanceTags = (run: any, group: string) =>
  run.one(TYPES.template, `prod-ng-${group}`).inputs.tagSpecifications[0].tags;

describe("node groups that 0.1.0 deployed", () => {
  it("keep every input, as do their cluster and network, and the GPU's owner is told how to get drivers", async () => {
    const run = await previewed(() => {});
    const now = run.resources.filter(({ type }: any) => /^(aws:(ec2|vpc|eks\/nodeGroup)|eks:index)/.test(type));
    assert.deepEqual(Object.fromEntries(now.map(({ urn, inputs }: any) => [urn, inputs])), released.inputs);
    assert.deepEqual(losses(run), []);
    assert.match(run.warnings.join("\n"), /The group gpu runs an image with no drivers.*Set `os: al2023`/);
  });

  it("keep their launch templates' data when tags and default tags are added, changed and removed", async () => {
    const run = await previewed((cluster, config) => {
      cluster.tags = { cost: "42" };
      config["aws:defaultTags"].tags.owner = "games";
    });
    for (const { name, inputs } of stored.filter(({ type }) => type === TYPES.template)) {
      const { tags, ...data } = run.one(TYPES.template, name).inputs;
      assert.deepEqual({ ...data, tags: inputs.tags }, inputs);
      assert.deepEqual(tags, { cost: "42", owner: "games", "keelson:cluster": "prod" });
    }
    assert.deepEqual(losses(run), []);
  });

  it("keep their instance tags too when an override gave them another image", async () => {
    const override = (cluster: any) =>
      (cluster.overrides = [{ type: TYPES.nodeGroup, set: { amiType: "AL2_x86_64" } }]);
    const { resources } = await previewed(override);
    const run = await previewed((cluster) => (override(cluster), (cluster.tags.team = "games")), runningAs(resources));
    assert.deepEqual([instanceTags(run, "general").team, losses(run)], ["shop", []]);
  });

  it("take new tags with their next image", async () => {
    const run = await previewed(({ tags, nodeGroups }) => {
      tags.team = "games";
      nodeGroups.neuron.releaseVersion = "1.35.10-20261001";
      nodeGroups.gpu.os = "al2023";
    });
    assert.deepEqual(
      ["general", "gpu", "neuron"].map((group) => instanceTags(run, group).team),
      ["shop", "games", "games"],
    );
    assert.equal(run.one(TYPES.nodeGroup, "prod-ng-gpu").inputs.amiType, "AL2023_x86_64_NVIDIA");
  });

  it("are still declared when someone has deleted a launch template, but not after a passing fault", async () => {
    const failing = (details: string) => ({
      ...runningAs(stored),
      getLaunchTemplate(): never {
        throw Object.assign(new Error(details), { details });
      },
    });
    assert.deepEqual(losses(await previewed(() => {}, failing("no matching EC2 Launch Template found"))), []);
    await assert.rejects(
      previewed(() => {}, failing("RequestLimitExceeded")),
      /RequestLimitExceeded/,
    );
  });
});

describe("a preview", () => {
  const inTurn = "Nodes are drained and replaced 33% at a time.";
  const anew = "A new group starts, and then the old one is drained and deleted.";
  const cases: [settings: object, what: string, how: string][] = [
    [{ disk: "100GiB" }, "disk", inTurn],
    [{ kubelet: { maxPods: 20 }, maxUnavailable: 2 }, "kubelet settings or user data", inTurn.replace("33%", "2")],
    [{ os: "bottlerocket" }, "operating system or drivers", anew],
    [{ os: "ami-0123abcd" }, "kind of image", anew],
    [{ instanceTypes: ["m8g.large"], capacity: "spot" }, "instance types, capacity", anew],
    [{ zones: ["eu-west-1b"] }, "subnets", anew],
    [{ policyArns: [] }, "role", anew],
  ];
  for (const [settings, what, how] of cases) {
    it(`says that ${JSON.stringify(settings)} replaces the nodes, and says nothing once it has`, async () => {
      const change = ({ nodeGroups }: any) => Object.assign(nodeGroups.general, settings);
      const run = await previewed(change);
      assert.deepEqual(losses(run), [
        `This replaces every node of the group general (2 now), to change its ${what}. ${how}`,
      ]);
      assert.deepEqual(losses(await previewed(change, runningAs(run.resources))), []);
    });
  }

  it("names each group in an upgrade, and one that has left the stack", async () => {
    const run = await previewed((cluster) => ((cluster.version = "1.36"), delete cluster.nodeGroups.neuron));
    assert.deepEqual(losses(run), [
      "This removes every node of the group neuron (0 now). They are drained and deleted.",
      `This replaces every node of the group general (2 now), to change its Kubernetes version. ${inTurn}`,
      `This replaces every node of the group gpu (1 now), to change its Kubernetes version. ${inTurn}`,
    ]);
  });

  const managers: Record<string, (cluster: any) => unknown> = {
    Karpenter: (cluster) => {
      cluster.addons = { karpenter: { nodePools: { small: {}, large: {} } } };
      delete cluster.nodeGroups.neuron;
    },
    "Auto Mode": (cluster) => ((cluster.autoMode = true), delete cluster.nodeGroups),
  };
  for (const [manager, add] of Object.entries(managers)) {
    it(`says that an upgrade, and only that, replaces the nodes of ${manager}`, async () => {
      const said = async (change: (cluster: any) => unknown) =>
        losses(await previewed(change)).filter((text) => text.startsWith(manager));
      assert.deepEqual(await said(add), []);
      assert.match((await said((cluster) => (add(cluster), (cluster.version = "1.36")))).join(), /Kubernetes version/);
    });
  }

  it("is given each of Karpenter's pools to compare", async () => {
    const { all } = await previewed(managers.Karpenter!);
    const samples = all(ADMISSION).flatMap(({ inputs }: any) => inputs.samples);
    assert.deepEqual(samples.map(({ metadata }: any) => metadata.name).sort(), ["default", "large", "small"]);
  });

  it("judges the result of overrides", async () => {
    const override = { type: TYPES.template, name: "prod-ng-gpu", set: { keyName: "ops" } };
    const change = (cluster: any) => (cluster.overrides = [override]);
    const run = await previewed(change);
    assert.match(losses(run).join(), /^This replaces every node of the group gpu .* SSH key\.[^,]*$/);
    assert.deepEqual(losses(await previewed(change, runningAs(run.resources))), []);
  });

  it("says nothing of changes that are made in place, and turns repair off when it leaves the stack", async () => {
    const inPlace = { min: 3, labels: { a: "b" }, taints: [], repair: true, maxUnavailable: "10%" };
    const run = await previewed((cluster) => {
      Object.assign(cluster.nodeGroups.general, inPlace);
      cluster.nodeRules = [{ from: "10.60.0.0/16", ports: 80 }];
    });
    assert.deepEqual(losses(run), []);
    const after = await previewed(() => {}, runningAs(run.resources));
    const { nodeRepairConfig, tags } = after.one(TYPES.nodeGroup, "prod-ng-general").inputs;
    assert.deepEqual([nodeRepairConfig, tags["keelson:repair"]], [{ enabled: false }, undefined]);
  });

  it("refuses to move a cluster to IPv6", async () => {
    await assert.rejects(
      previewed((cluster) => (cluster.ipFamily = "ipv6")),
      /cannot change serviceCidr \(from the default to that of ipFamily: ipv6\)/,
    );
  });
});
