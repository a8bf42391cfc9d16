// lab: about 120 s
import assert from "node:assert/strict";
import { ACCOUNT, elements, LabAws, REGION } from "../lab/aws";
import { inventory } from "../lab/aws/inventory";
import { LabProject, succeeded } from "../lab/support";
import { stepsOf } from "../lab/support/kvm";

const ONCALL = `arn:aws:iam::${ACCOUNT}:role/oncall`;
const ENTRY = `/clusters/auto/access-entries/${encodeURIComponent(ONCALL)}`;
const LOG_GROUP = "/aws/eks/auto/cluster";

describe("a cluster in Auto Mode, in a VPC that exists", () => {
  let aws: LabAws, project: LabProject;
  let withoutCluster: string[];
  const subnets: string[] = [];
  const edit = (change: (cluster: any) => void) => project.edit((config) => change(config["keelson:clusters"].auto));
  const running = async () => (await aws.describe("/clusters/auto")).cluster;
  const logs = (action: string, body: object) =>
    aws.ministack.json("logs", "POST", "/", body, `Logs_20140328.${action}`);
  const retention = async () =>
    (await logs("DescribeLogGroups", { logGroupNamePrefix: LOG_GROUP })).logGroups[0].retentionInDays;

  before(async () => {
    aws = await LabAws.start();
    const make = async (id: string, request: Record<string, string>) =>
      elements(await aws.ministack.query("ec2", request), id)[0]!;
    const VpcId = await make("vpcId", { Action: "CreateVpc", CidrBlock: "10.9.0.0/16" });
    for (const [index, letter] of [..."abc"].entries()) {
      const place = { CidrBlock: `10.9.${index}.0/24`, AvailabilityZone: REGION + letter };
      subnets.push(await make("subnetId", { Action: "CreateSubnet", VpcId, ...place }));
    }
    withoutCluster = await inventory(aws);
    project = await LabProject.create(await aws.projectOptions());
    const vpc = { id: VpcId, privateSubnets: subnets.slice(0, 2) };
    const endpoint = { publicCidrs: ["203.0.113.0/24"] };
    project.configure({
      "aws:region": REGION,
      "keelson:clusters": {
        auto: { kind: "eks", version: "1.35", vpc, endpoint, autoMode: true, manageKubernetes: false },
      },
    });
  });
  after(() => aws?.host.stop());

  it("comes up with no node group or add-on, and takes over the log group that an earlier cluster left", async () => {
    await logs("CreateLogGroup", { logGroupName: LOG_GROUP });
    edit((cluster) => (cluster.access = [{ principal: ONCALL, groups: ["oncall"] }]));
    succeeded(await project.up());
    const { computeConfig } = await running();
    assert.deepEqual(computeConfig.nodePools.toSorted(), ["general-purpose", "system"]);
    assert.match(computeConfig.nodeRoleArn, /role\/auto-auto-node-/);
    assert.deepEqual((await aws.describe("/clusters/auto/addons")).addons, []);
    assert.equal(await retention(), 90);
    assert.deepEqual(stepsOf(succeeded(await project.preview("--refresh"))), []);
  });

  it("keeps the control plane's zones when a subnet comes in another, and changes pools, tags, access and add-ons in place", async () => {
    edit((cluster) => {
      cluster.vpc.privateSubnets = subnets;
      cluster.autoMode = { nodePools: ["general-purpose"] };
      cluster.access = [{ principal: ONCALL, groups: ["audit"], policy: "AmazonEKSAdminPolicy", namespaces: ["shop"] }];
      cluster.tags = { team: "shop" };
      cluster.coreAddons = { "aws-efs-csi-driver": {} };
      cluster.overrides = [{ type: "aws:cloudwatch/logGroup:LogGroup", set: { retentionInDays: 7 } }];
    });
    assert.deepEqual(Object.keys(succeeded(await project.up()).changes).sort(), ["create", "update"]);
    const { computeConfig, resourcesVpcConfig } = await running();
    assert.deepEqual(resourcesVpcConfig.subnetIds.toSorted(), subnets.slice(0, 2).toSorted());
    assert.deepEqual(computeConfig.nodePools, ["general-purpose"]);
    assert.deepEqual((await aws.describe(ENTRY)).accessEntry.kubernetesGroups, ["audit"]);
    const [{ accessScope }] = (await aws.describe(`${ENTRY}/access-policies`)).associatedAccessPolicies;
    assert.deepEqual([accessScope.namespaces, await retention()], [["shop"], 7]);
    assert.deepEqual(stepsOf(succeeded(await project.preview())), []);
  });

  it("goes over to a node group without replacing the cluster, and loses what leaves the file", async () => {
    const { identity } = await running();
    edit((cluster) => {
      for (const key of ["autoMode", "access", "coreAddons", "overrides"]) delete cluster[key];
      cluster.nodeGroups = { general: { instanceTypes: ["m7i.large"], min: 2, max: 3 } };
    });
    const up = succeeded(await project.up());
    assert.match(up.output, /turning Auto Mode off deletes its nodes and load balancers/);
    const after = await running();
    assert.deepEqual([after.identity, after.computeConfig.enabled], [identity, false]);
    assert.deepEqual(
      [await aws.describe(ENTRY), await aws.describe("/clusters/auto/addons/aws-efs-csi-driver"), await retention()],
      [undefined, undefined, 90],
    );
    assert.deepEqual(stepsOf(succeeded(await project.preview())), []);
  });

  it("leaves the VPC as it was", async () => {
    succeeded(await project.destroy());
    assert.deepEqual(await inventory(aws), withoutCluster);
  });
});
