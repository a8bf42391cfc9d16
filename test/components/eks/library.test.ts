import assert from "node:assert/strict";
import { Deployment } from "../../../components/deployment";
import { EksCluster, EksConnection, EksNetwork, surveyEks, WorkloadIdentity } from "../../../components/eks";
import { planSubnets } from "../../../core/eks/subnets";
import { mocked } from "../../support/mocks";

describe("the EKS components, as a library", () => {
  it("make a bare cluster with nothing of Keelson's plugin", async () => {
    const { resources } = await mocked(async () => {
      const settings = { version: "1.35", coreAddons: { coredns: {} } };
      const survey = await surveyEks({ name: "own", ...settings });
      new EksCluster("own", {
        ...settings,
        survey,
        vpc: { vpcId: "vpc-1", privateSubnetIds: ["subnet-a", "subnet-b"], publicSubnetIds: [] },
        endpoint: { publicCidrs: ["203.0.113.0/24"], privateCidrs: [] },
        logs: { types: ["api"], retentionDays: 7 },
        nodeGroups: { small: { instanceTypes: ["t3.medium"], min: 1, max: 1, desired: 1 } },
      });
    });
    assert.ok(resources.some(({ type }: any) => type === "eks:index:Cluster"));
    assert.deepEqual(
      resources.filter(({ custom, type }: any) => custom && type.includes("keelson")),
      [],
    );
  });

  it("make a cluster, and a role with its annotated service account", async () => {
    const { one, waitsFor, outputs } = await mocked(async () => {
      const settings = { version: "1.35", coreAddons: { coredns: {} } };
      const survey = await surveyEks({ name: "own", ...settings });
      const cidr = "10.30.0.0/16";
      const cluster = new EksCluster("own", {
        ...settings,
        survey,
        vpc: new EksNetwork("own", { cidr, zones: planSubnets(cidr, 2, survey.zones), nat: "single" }),
        endpoint: { publicCidrs: ["203.0.113.0/24"], privateCidrs: [] },
        logs: { types: ["api"], retentionDays: 7 },
        nodeGroups: {
          small: {
            instanceTypes: ["t3.medium"],
            min: 1,
            max: 1,
            desired: 1,
            transform: { launchTemplate: (args) => ({ ...args, keyName: "ops" }) },
          },
        },
      });
      const { access } = new EksConnection("own", { cluster, deployment: new Deployment("keelson") });
      return new WorkloadIdentity("reports", {
        cluster: cluster.facts,
        namespace: "default",
        serviceAccount: "reports",
        access,
      }).roleArn;
    });
    const account = one("kubernetes:core/v1:ServiceAccount");
    assert.deepEqual(account.inputs.metadata.annotations, { "eks.amazonaws.com/role-arn": outputs });
    assert.ok(waitsFor(account, one("aws:eks/nodeGroup:NodeGroup")));
    assert.equal(one("aws:ec2/launchTemplate:LaunchTemplate").inputs.keyName, "ops");
  });
});
