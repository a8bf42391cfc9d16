// lab: about 550 s
import assert from "node:assert/strict";
import { exampleConfig } from "../support/stacks";
import { elements, LabAws } from "../lab/aws";
import { serveCharts } from "../lab/aws/charts";
import { inventory } from "../lab/aws/inventory";
import { assertOrder } from "../lab/aws/order";
import { KubeApi, LabProject, succeeded } from "../lab/support";

const clustersOf = (example: string) => exampleConfig(example)["keelson:clusters"];

/** What makes five of the examples their pattern, on the cluster of eks-private.yaml, with Pod Identity besides. */
function combined() {
  const { closed } = clustersOf("eks-private");
  const { nodeGroups, addons } = clustersOf("eks-karpenter").elastic;
  const { gitops, identities } = clustersOf("eks-gitops").delivery;
  const { networkPolicy, manifests } = clustersOf("eks-network-policy").fenced;
  const { sso } = clustersOf("eks-sso").teams;
  const { "cluster-autoscaler": _autoscaler, ...controllers } = closed.addons;
  return {
    ...closed,
    nodeGroups,
    gitops,
    identities,
    networkPolicy,
    manifests,
    sso,
    identityMode: "pod-identity",
    addons: { ...controllers, ...addons, "argo-cd": {} },
  };
}

/** eks-blue-green.yaml, with the compute and add-ons of eks-fargate.yaml on blue. */
function blueOnFargate() {
  const { blue, green } = clustersOf("eks-blue-green");
  const { fargate, addons } = clustersOf("eks-fargate").serverless;
  return { blue: { ...blue, nodeGroups: {}, fargate, addons: { ...blue.addons, ...addons } }, green };
}

const labels = { "app.kubernetes.io/name": "argocd-application-controller" };
const OUTSIDE_THE_STACK = [
  {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name: "from-git", finalizers: ["example.com/draining"] },
  },
  {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: { name: "shop", namespace: "argocd", finalizers: ["resources-finalizer.argocd.argoproj.io"] },
  },
  {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: "controller", labels },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: "controller", image: "none" }] } },
    },
  },
];

describe("the EKS patterns, with the real engine and providers against emulators", () => {
  let aws: LabAws;
  let project: LabProject;
  let emptyAccount: string[];
  let clusters: any;
  const api = (cluster: string) => aws.apiServers.get(cluster)!;
  const configure = () =>
    project.configure({
      "aws:region": "eu-west-1",
      "keelson:secrets": { gitToken: "lab-token" },
      "keelson:clusters": clusters,
    });

  before(async () => {
    aws = await LabAws.start();
    emptyAccount = await inventory(aws);
    await aws.addGroups("Platform", "Shop Developers", "Support");
    clusters = { closed: combined(), ...blueOnFargate() };
    // The third zone would only repeat the second.
    for (const { vpc } of Object.values<any>(clusters)) vpc.zones = 2;
    const chartMirror = await serveCharts(aws.host);
    for (const [name, cluster] of Object.entries<any>(clusters)) {
      cluster.chartMirror = chartMirror;
      aws.apiServers.set(name, await KubeApi.start({ controllers: true }));
    }
    project = await LabProject.create(await aws.projectOptions());
    configure();
  });
  after(() => Promise.all([aws?.host.stop(), ...[...(aws?.apiServers.values() ?? [])].map((server) => server.stop())]));

  it("come up in one run", async () => {
    const up = succeeded(await project.up());
    assertOrder(up, /fargateProfile:/, /:Addon::blue-coredns/);
    const outputs = (await project.outputs()).clusters;

    const { fargateProfileNames } = await aws.describe("/clusters/blue/fargate-profiles");
    assert.equal(fargateProfileNames.length, 2);
    assert.equal(
      (await api("blue").get("namespace", "aws-observability")).metadata.labels["aws-observability"],
      "enabled",
    );

    const endpoints = await aws.ministack.query("ec2", { Action: "DescribeVpcEndpoints" });
    for (const service of ["s3", "sqs", "eks-auth"])
      assert.ok(elements(endpoints, "serviceName").includes(`com.amazonaws.eu-west-1.${service}`));
    assert.equal((await api("closed").get("nodepools")).items.length, 2);
    assert.equal((await api("closed").get("networkpolicies", "-n", "shop")).items.length, 3);
    assert.equal(
      (await api("closed").get("secret", "in-cluster", "-n", "argocd")).metadata.annotations.aws_vpc_id,
      outputs.closed.vpcId,
    );
    const { accessEntries } = await aws.describe("/clusters/closed/access-entries");
    assert.equal(accessEntries.filter((arn: string) => arn.includes("AWSReservedSSO_closed-")).length, 3);

    assert.deepEqual([outputs.blue.vpcId, outputs.blue.zoneId], [outputs.green.vpcId, outputs.green.zoneId]);
    assert.doesNotMatch(JSON.stringify(await project.exportState()), /lab-token/);
  });

  it("plan again, after a refresh, with no change but a weight", async () => {
    clusters.green.traffic.weight = 100;
    configure();
    const { changed } = succeeded(await project.preview("--refresh"));
    assert.deepEqual(
      changed.map(({ op, name }) => [op, name]),
      [["update", "green/Ingress.networking.k8s.io/shop/shop.apps.example.com"]],
    );
  });

  it("warn that a new tag replaces Karpenter's nodes", async () => {
    clusters.closed.tags = { ...clusters.closed.tags, owner: "games" };
    configure();
    const { output } = succeeded(await project.preview());
    assert.match(output, /Karpenter will replace every node of the class default, to change its tags\./);
  });

  it("lose all but green in one run, which touches nothing of green but its weight", async () => {
    const items = OUTSIDE_THE_STACK;
    await api("closed").kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    clusters = { green: clusters.green };
    configure();
    const running = project.start("up");

    // The test plays Karpenter, which must still be installed, with Argo CD stopped, while the other pool drains.
    const pool = (name: string) => api("closed").get("nodepool", name);
    await running.until("the other pool's deletion", async () => (await pool("from-git")).metadata.deletionTimestamp);
    assert.equal((await api("closed").get("statefulset", "controller")).spec.replicas, 0);
    assert.equal((await pool("general")).metadata.deletionTimestamp, undefined);
    await api("closed").kubectl([
      "patch",
      "nodepool",
      "from-git",
      "--type=merge",
      '--patch={"metadata":{"finalizers":[]}}',
    ]);

    const up = succeeded(await running.update);
    assertOrder(
      up,
      /Teardown::closed/,
      /:NodePool::/,
      /:EC2NodeClass::/,
      /Release::closed\/karpenter$/,
      /nodeGroup:\S+closed/,
    );
    assertOrder(up, /nodeGroup:\S+closed/, /vpcEndpoint:/);
    const kept = up.changed.filter(({ name }) => /^(green|shop|apps\.example)/.test(name));
    assert.deepEqual(
      kept.map(({ op, type }) => `${op} ${type}`),
      ["update kubernetes:networking.k8s.io/v1:Ingress"],
    );
    const { annotations } = (await api("green").get("ingress", "shop.apps.example.com", "-n", "shop")).metadata;
    assert.equal(annotations["external-dns.alpha.kubernetes.io/aws-weight"], "100");
  });

  it("leave nothing after a destroy", async () => {
    succeeded(await project.destroy());
    assert.deepEqual(await inventory(aws), emptyAccount);
  });
});
