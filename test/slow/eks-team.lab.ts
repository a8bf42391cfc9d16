// lab: about 300 s
import assert from "node:assert/strict";
import { join } from "node:path";
import { ACCOUNT, elements, LabAws } from "../lab/aws";
import { serveCharts } from "../lab/aws/charts";
import { inventory } from "../lab/aws/inventory";
import { leftoversOf } from "../lab/aws/leftover-gaps";
import { assertOrder } from "../lab/aws/order";
import { checkout, KubeApi, LabProject, succeeded } from "../lab/support";
import { stepsOf } from "../lab/support/kvm";

const CLUSTER = "aws:eks/cluster:Cluster";

describe("eks-team.yaml, with the real engine and providers against emulators", () => {
  let aws: LabAws, api: KubeApi, project: LabProject;
  let emptyAccount: string[];
  const edit = (change: (cluster: any) => void) => project.edit((config) => change(config["keelson:clusters"].prod));

  /** The running node groups, by their names in the stack. */
  async function nodeGroups() {
    const { nodegroups } = await aws.describe("/clusters/prod/node-groups");
    const all = await Promise.all(nodegroups.map((name: string) => aws.describe(`/clusters/prod/node-groups/${name}`)));
    return Object.fromEntries<any>(all.map(({ nodegroup }) => [nodegroup.tags["keelson:node-group"], nodegroup]));
  }

  async function policiesOf(roleArn: string) {
    const RoleName = roleArn.split("/").at(-1)!;
    return elements(await aws.ministack.query("iam", { Action: "ListAttachedRolePolicies", RoleName }), "PolicyArn");
  }

  before(async () => {
    [aws, api] = await Promise.all([LabAws.start(), KubeApi.start({ controllers: true })]);
    const chartMirror = await serveCharts(aws.host);
    emptyAccount = await inventory(aws);
    aws.apiServers.set("prod", api);
    project = await LabProject.create(await aws.projectOptions());
    project.example("eks-team.yaml", (config) => (config["keelson:clusters"].prod.chartMirror = chartMirror));
  });
  after(() => Promise.all([aws?.host.stop(), api?.stop()]));

  it("makes nothing while an override matches nothing, even with no preview", async () => {
    edit((cluster) =>
      cluster.overrides.push({ type: "aws:eks/nodeGroup:NodeGroup", name: "gpus", set: { diskSize: 1 } }),
    );
    const { code, output } = await project.up();
    edit((cluster) => cluster.overrides.pop());
    assert.notEqual(code, 0);
    assert.match(output, /overrides\[1\]\.name = "gpus"\s+matches nothing[^]*prod-ng-gpu/);
    assert.deepEqual(await inventory(aws), emptyAccount);
  });

  it("comes up with its access entries, managed add-ons, overrides and fleet", async () => {
    const created = stepsOf(succeeded(await project.up()));
    for (const rule of ["prod-nodes-8081-8082", "prod-nodes-tcp-30000-32767-from-10.50.0.0/16"])
      assert.ok(created.includes(`create SecurityGroupIngressRule ${rule}`), rule);

    const oncall = encodeURIComponent(`arn:aws:iam::${ACCOUNT}:role/oncall`);
    const { accessEntry } = await aws.describe(`/clusters/prod/access-entries/${oncall}`);
    assert.deepEqual(accessEntry.kubernetesGroups, ["oncall"]);

    const roleOf = async (name: string) =>
      (await aws.describe(`/clusters/prod/addons/${name}`)).addon.serviceAccountRoleArn;
    assert.deepEqual(await policiesOf(await roleOf("aws-efs-csi-driver")), [
      "arn:aws:iam::aws:policy/service-role/AmazonEFSCSIDriverPolicy",
    ]);
    assert.deepEqual(await policiesOf(await roleOf("aws-ebs-csi-driver")), [
      "arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicyV2",
    ]);
    assert.ok(!(await roleOf("snapshot-controller")));

    const { general, gpu } = await nodeGroups();
    for (const group of [general, gpu]) assert.equal(group.updateConfig.maxUnavailablePercentage, 50);
    assert.deepEqual([general.amiType, general.nodeRepairConfig.enabled], ["BOTTLEROCKET_x86_64", true]);
    assert.deepEqual(
      [gpu.amiType, gpu.subnets.length, gpu.labels["keelson/device-plugin"]],
      ["AL2023_x86_64_NVIDIA", 1, "nvidia"],
    );
    assert.notEqual(gpu.nodeRole, general.nodeRole);
    assert.ok(await api.get("daemonset", "keelson-nvidia-device-plugin", "-n", "kube-system"));
    assert.equal((await api.get("fleets.agones.dev", "arena", "-n", "game-servers")).spec.replicas, 2);
  });

  it("has an empty preview, even after a refresh", async () => {
    const preview = succeeded(await project.preview("--refresh"));
    assert.deepEqual(stepsOf(preview), []);
    assert.doesNotMatch(preview.output, /replaces every node/);
  });

  it("lets policies judge an override of the cluster that the eks plugin declares", async () => {
    const open = { type: CLUSTER, set: { vpcConfig: { publicAccessCidrs: ["0.0.0.0/0"] } } };
    edit((cluster) => cluster.overrides.push(open));
    const { code, output } = await project.preview(`--policy-pack=${join(checkout, "policies")}`);
    edit((cluster) => cluster.overrides.pop());
    assert.notEqual(code, 0);
    assert.match(output, /eks-endpoint-restricted[^]*0\.0\.0\.0\/0/);
  });

  it("edits a tag and overrides the cluster, with no node replaced", async () => {
    const identityOf = ({ nodegroupName, launchTemplate }: any) => ({ nodegroupName, launchTemplate });
    const before = Object.values(await nodeGroups()).map(identityOf);
    edit((cluster) => {
      cluster.tags = { team: "games" };
      cluster.overrides.push({
        type: CLUSTER,
        set: { upgradePolicy: { supportType: "STANDARD" }, tags: { Name: null } },
      });
    });
    const up = succeeded(await project.up());
    assert.doesNotMatch(up.output, /replaces every node/);
    // EKS's own security group gets each tag as a resource.
    assert.deepEqual(
      stepsOf(up).filter((step) => !step.startsWith("update ") && !/^create Tag /.test(step)),
      [],
    );
    const groups = Object.values(await nodeGroups());
    assert.deepEqual(groups.map(identityOf), before);
    for (const { tags } of groups) assert.equal(tags.team, "games");
    const { cluster } = await aws.describe("/clusters/prod");
    assert.deepEqual([cluster.upgradePolicy, cluster.tags.team], [{ supportType: "STANDARD" }, "games"]);
    assert.equal(cluster.tags.Name, undefined);
  });

  it("stops an upgrade that an insight blocks, and then upgrades in order", async () => {
    const insight = { id: "1", name: "Deprecated APIs", kubernetesVersion: "1.36" };
    aws.insights.push({ ...insight, recommendation: "Update the manifests.", insightStatus: { status: "ERROR" } });
    edit((cluster) => (cluster.version = "1.36"));
    const stopped = await project.preview();
    aws.insights.length = 0;
    assert.notEqual(stopped.code, 0);
    assert.match(stopped.output, /not ready for 1\.36:[^]*Update the manifests[^]*forceUpgrade: "1\.36"/);

    const up = succeeded(await project.up("--skip-preview=false"));
    for (const group of ["general", "gpu"])
      assert.match(
        up.output,
        new RegExp(`replaces every node of the group ${group}.*Kubernetes version.*50% at a time`),
      );
    assert.deepEqual(Object.keys(up.changes), ["update"]);
    assertOrder(up, /-eksCluster$/, /:Addon::prod-(vpc-cni|kube-proxy)/, /nodeGroup:/);
    for (const group of Object.values(await nodeGroups())) assert.equal(group.version, "1.36");
    assert.match((await aws.describe("/clusters/prod/addons/snapshot-controller")).addon.addonVersion, /^v1\.36\./);
    assert.deepEqual(stepsOf(succeeded(await project.preview())), []);
  });

  it("is destroyed with nothing left, though the CNI leaks an interface and EKS makes the log group again", async () => {
    const { securityGroups, privateSubnetIds } = (await project.outputs()).clusters.prod;
    const { interfaces, remadeLogGroups } = leftoversOf(aws);
    const leaked = {
      "subnet-id": privateSubnetIds[2],
      status: "available",
      description: "aws-K8S-i-0123456789abcdef0",
    };
    interfaces.set("eni-leaked", { ...leaked, "group-id": securityGroups.nodes });
    interfaces.set("eni-of-another-cluster", { ...leaked, "group-id": "sg-0123456789abcdef0" });
    remadeLogGroups.add("/aws/eks/prod/cluster");

    const destroy = succeeded(await project.destroy());
    assertOrder(destroy, /nodeGroup:/, /-eksCluster$/, /LogGroup::prod$/, /:Sweeper::/, /SecurityGroup::prod-nodes$/);
    assertOrder(destroy, /-eksCluster$/, /Role::prod-control-plane$/);
    assert.deepEqual([[...interfaces.keys()], [...remadeLogGroups]], [["eni-of-another-cluster"], []]);
    assert.deepEqual(await inventory(aws), emptyAccount);
  });
});
