import assert from "node:assert/strict";
import { SWEEPER } from "../../../core/resources/eks";
import { deployed, example, runningCluster, TYPES } from "./support";

const LOG_GROUP = "aws:cloudwatch/logGroup:LogGroup";
const bare = (settings = {}) => example("eks", (cluster) => Object.assign(cluster, { addons: {} }, settings));

describe("what AWS leaves behind a cluster", () => {
  it("is swept up after the cluster and its log group, and before the nodes' subnets and security group", async () => {
    const run = await deployed({ ...bare(), "aws:profile": "ops" });
    const [sweeper, nodes] = [run.one(SWEEPER), run.one("aws:ec2/securityGroup:SecurityGroup", "prod-nodes")];
    for (const held of [nodes, ...run.all(TYPES.subnet)]) run.assertOrder(held, sweeper);
    run.assertOrder(sweeper, run.one(LOG_GROUP), run.one(TYPES.cluster), run.one(TYPES.nodeGroup));
    assert.deepEqual([sweeper.inputs.securityGroupId, sweeper.inputs.profile], ["prod-nodes-id", "ops"]);
  });

  it("is swept up before the security group of public nodes too", async () => {
    const group = { instanceTypes: ["m7i.large"], min: 1, max: 2 };
    const run = await deployed(bare({ nodeGroups: { general: group, games: { ...group, public: true } } }));
    run.assertOrder(run.one("aws:ec2/securityGroup:SecurityGroup", "prod-public-nodes"), run.one(SWEEPER));
  });

  it("is taken over by the next cluster, if it is the log group of that name", async () => {
    const imported = async (...logGroupNames: string[]) =>
      (await deployed(bare(), { getLogGroups: () => ({ logGroupNames }) })).one(LOG_GROUP).request.getImportid();
    assert.equal(await imported("/aws/eks/prod/cluster"), "/aws/eks/prod/cluster");
    assert.equal(await imported("/aws/eks/prod/cluster-old"), "");
  });
});

describe("a running control plane in an existing VPC", () => {
  const id = "vpc-0123456789abcdef0";
  // The last letter of an id is its zone.
  const [a, b, c, secondA] = ["0000000a", "0000000b", "0000000c", "1111111a"].map((digits) => `subnet-${digits}`);
  const getSubnet = (args: any) => ({ vpcId: id, availabilityZone: `eu-west-1${args.id.at(-1)}` });
  const given = (...privateSubnets: unknown[]) =>
    deployed(bare({ vpc: { id, privateSubnets } }), {
      ...runningCluster({ vpcConfig: { subnetIds: [a, b] } }),
      getSubnet,
    });

  it("takes new subnets of its own zones, and leaves one in a new zone to the nodes", async () => {
    const run = await given(a, b, c, secondA);
    assert.deepEqual(run.one(TYPES.cluster).inputs.subnetIds, [a, b, secondA]);
    assert.deepEqual(run.one(TYPES.nodeGroup).inputs.subnetIds, [a, b, c, secondA]);
  });

  it("refuses to lose a zone", async () => {
    await assert.rejects(given(a, c), /control plane in eu-west-1b, which EKS cannot change. Keep a subnet there/);
  });
});
