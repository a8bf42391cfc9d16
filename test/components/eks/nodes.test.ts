import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import { Deployment } from "../../../components/deployment";
import { createEks, EksCluster, EksNetwork, planSubnets } from "../../../components/eks";
import { offlineSurvey } from "../../../core/eks/survey";
import { runningAs } from "../../stack/eks/running";
import { deployed, TYPES } from "../../stack/eks/support";
import { mocked } from "../../support/mocks";

const settings = (wrap: (value: any) => any): any => ({
  version: "1.35",
  vpc: { cidr: "10.20.0.0/16" },
  endpoint: { publicCidrs: ["203.0.113.0/24"] },
  prefixDelegation: true,
  nodeRules: [{ from: "10.50.0.0/16", ports: "30000-32767" }],
  nodeGroups: {
    games: {
      instanceTypes: ["g6.xlarge"],
      min: 1,
      max: 2,
      public: true,
      zones: ["eu-west-1b"],
      policyArns: [],
      os: { image: wrap("ami-0123abcd") },
      kubelet: { maxPods: wrap(40), kubeReserved: { cpu: wrap("1") }, imageGCHighThresholdPercent: wrap(90) },
      userData: wrap("#!/bin/sh\ntrue\n"),
      repair: wrap(true),
      maxUnavailable: wrap("10%"),
    },
  },
  addons: { agones: {} },
});

const inputsOf = ({ resources }: any) => Object.fromEntries(resources.map(({ urn, inputs }: any) => [urn, inputs]));

describe("node groups in a program", () => {
  it("are those of the stack file, though their values are Outputs", async () => {
    const clusters = { prod: { kind: "eks", ...settings((value) => value) } };
    const file = await deployed({ "aws:region": "eu-west-1", "keelson:clusters": clusters });
    const program = await mocked(async () => {
      await createEks("prod", { ...settings(pulumi.output), deployment: new Deployment("keelson") });
    });
    assert.deepEqual(inputsOf(program), inputsOf(file));
  });

  it("keep a secret tag secret, and the nodes as they are, when it changes", async () => {
    const run = (team: string, answers: Record<string, (args: any) => object> = {}) => {
      const args = { ...settings((value) => value), addons: {}, tags: { team: pulumi.secret(team) } };
      const program = async () => void (await createEks("prod", { ...args, deployment: new Deployment("keelson") }));
      return mocked(program, { call: (token, given) => answers[token.split(":").at(-1)!]?.(given) });
    };
    const { inputs, secretInputs } = (await run("new", runningAs((await run("old")).resources))).one(TYPES.template);
    assert.equal(inputs.tagSpecifications[0].tags.team, "old");
    assert.ok(secretInputs.includes("tagSpecifications"));
  });

  const fromParts = (group: object, network: object = {}) =>
    mocked(() => {
      const survey = offlineSurvey("eu-west-1");
      const cidr = "10.20.0.0/16";
      const vpc = new EksNetwork("prod", {
        cidr,
        zones: planSubnets(cidr, 2, survey.zones),
        nat: "single",
        ...network,
      });
      new EksCluster("prod", {
        survey,
        vpc,
        version: "1.35",
        coreAddons: {},
        logs: { types: [], retentionDays: 7 },
        endpoint: { publicCidrs: [], privateCidrs: [] },
        nodeGroups: { a: { instanceTypes: pulumi.output(["g6.xlarge"]), min: 1, max: 1, desired: 1, ...group } },
      });
    });

  it("from the parts choose their image once the instance types are known", async () => {
    const run = await fromParts({ public: true }, { publicNodes: true });
    const { amiType, labels } = run.one(TYPES.nodeGroup).inputs;
    assert.deepEqual(
      [amiType, Object.keys(labels)],
      ["AL2023_x86_64_NVIDIA", ["keelson/device-plugin", "keelson/public"]],
    );
  });

  it("from the parts are held to the same rules", async () => {
    await assert.rejects(fromParts({ public: true }), /no public address[^]*set `publicNodes`/);
    await assert.rejects(fromParts({ zones: ["eu-west-1c"] }), /zones\[0\][^]*no private subnet there/);
    await assert.rejects(fromParts({ os: "ubuntu" }), /not a system that Keelson knows/);
    await assert.rejects(fromParts({ kubelet: { maxPods: pulumi.output(0) } }), /kubelet/);
    await assert.rejects(fromParts({ os: "bottlerocket", userData: pulumi.output("#!/bin/sh") }), /not the TOML/);
  });
});
