import assert from "node:assert/strict";
import { Deployment } from "../../../components/deployment";
import { createEks } from "../../../components/eks";
import { ACCOUNT } from "../../../testing/aws";
import { mocked } from "../../support/mocks";
import { assertRefused, deployed, example, type Run, runningCluster, TYPES } from "./support";

const stack = (settings = {}) =>
  example("eks", (cluster) => {
    delete cluster.nodeGroups;
    Object.assign(cluster, { autoMode: true, addons: { "argo-cd": {} } }, settings);
  });

const policiesOf = (run: Run, role: string) =>
  run
    .all(TYPES.attachment)
    .filter(({ name }: any) => name.startsWith(`${role}/`))
    .map(({ inputs }: any) => inputs.policyArn.split("/").at(-1))
    .sort();

describe("Auto Mode", () => {
  let run: Run;
  before(async () => void (run = await deployed(stack({ coreAddons: { "snapshot-controller": {} } }))));

  it("has EKS run the nodes, in every zone, with no node group and none of the usual add-ons", () => {
    const { autoMode, subnetIds } = run.one(TYPES.cluster).inputs;
    const nodeRoleArn = `arn:aws:iam::${ACCOUNT}:role/prod-auto-node-0a1b2c3`;
    const computeConfig = { nodePools: ["general-purpose", "system"], nodeRoleArn };
    assert.deepEqual(autoMode, { enabled: true, createNodeRole: false, computeConfig });
    assert.equal(subnetIds.length, 3);
    assert.deepEqual(run.all(TYPES.nodeGroup), []);
    assert.equal(run.one(TYPES.addon).inputs.addonName, "snapshot-controller");
    assert.deepEqual(run.warnings, []);
  });

  it("gives the roles the policies that AWS requires, before the cluster", () => {
    const named = (...names: string[]) => names.map((name) => `AmazonEKS${name}Policy`);
    assert.deepEqual(
      policiesOf(run, "prod-control-plane"),
      named("BlockStorage", "Cluster", "Compute", "LoadBalancing", "Networking"),
    );
    assert.deepEqual(policiesOf(run, "prod-auto-node"), [
      "AmazonEC2ContainerRegistryPullOnly",
      ...named("WorkerNodeMinimal"),
    ]);
    for (const attachment of run.all(TYPES.attachment).filter(({ name }: any) => /auto-node|control-plane/.test(name)))
      run.assertOrder(attachment, run.one(TYPES.cluster));
  });

  it("has classes for its own volumes and load balancers, and installs nothing without the way out", () => {
    assert.equal(run.objects("StorageClass")[0].inputs.provisioner, "ebs.csi.eks.amazonaws.com");
    assert.equal(run.objects("IngressClass")[0].inputs.spec.controller, "eks.amazonaws.com/alb");
    for (const nat of run.all(TYPES.nat)) run.assertOrder(nat, run.one(TYPES.provider));
  });

  it("turns network policy on, and lets closed namespaces reach the nodes' DNS", async () => {
    const closed = await deployed(stack({ serviceCidr: "172.16.0.0/20", networkPolicy: { defaultDeny: ["shop"] } }));
    assert.deepEqual(closed.objects("ConfigMap")[0].inputs.data, { "enable-network-policy-controller": "true" });
    const dns = closed.objects("NetworkPolicy").find(({ inputs }: any) => inputs.metadata.name === "allow-dns");
    assert.deepEqual(dns.inputs.spec.egress[0].to, [{ ipBlock: { cidr: "172.16.0.0/20" } }]);
  });

  it("keeps a running control plane's zones when it is turned on", async () => {
    const later = await deployed(stack(), runningCluster({ vpcConfig: { subnetIds: ["subnet-a", "subnet-b"] } }));
    assert.equal(later.one(TYPES.cluster).inputs.subnetIds.length, 2);
  });

  it("is turned off in so many words, which the provider needs, and with a warning", async () => {
    const off = await deployed(example("eks"), runningCluster({ computeConfigs: [{ enabled: true }] }));
    const [transform] = off.one(TYPES.cluster).transforms;
    const { props } = transform({
      type: "aws:eks/cluster:Cluster",
      props: { kubernetesNetworkConfig: { ipFamily: "ipv4" } },
    });
    assert.deepEqual(props, {
      computeConfig: { enabled: false },
      storageConfig: { blockStorage: { enabled: false } },
      kubernetesNetworkConfig: { ipFamily: "ipv4", elasticLoadBalancing: { enabled: false } },
    });
    assert.match(off.warnings.join(), /turning Auto Mode off deletes its nodes and load balancers/);
  });

  it("is off when it is false", async () => {
    const off = await deployed(example("eks", (cluster) => (cluster.autoMode = false)));
    assert.equal(off.one(TYPES.cluster).inputs.autoMode, undefined);
  });

  it("is the same from TypeScript", async () => {
    const config = stack({ autoMode: { nodePools: ["general-purpose"] } });
    const { kind: _, ...settings } = config["keelson:clusters"].prod;
    const program = await mocked(
      async () => void (await createEks("prod", { ...settings, deployment: new Deployment("keelson") })),
    );
    const declared = ({ resources }: any) => Object.fromEntries(resources.map(({ urn, inputs }: any) => [urn, inputs]));
    assert.deepEqual(declared(program), declared(await deployed(config)));
    assert.deepEqual(program.one(TYPES.cluster).inputs.autoMode.computeConfig.nodePools, ["general-purpose"]);
  });

  // prettier-ignore
  const refused: [string, object, RegExp][] = [
    ["node groups", { nodeGroups: { a: { instanceTypes: ["m7i.large"], min: 1, max: 2 } } }, /nodeGroups: cannot go with autoMode/],
    ["Fargate", { fargate: { profiles: { a: { namespaces: ["apps"] } } } }, /fargate: cannot go with autoMode/],
    ["Karpenter", { addons: { karpenter: {} } }, /karpenter/],
    ["Cluster Autoscaler", { addons: { "cluster-autoscaler": {} } }, /cluster-autoscaler/],
    ["an add-on whose work it does", { coreAddons: { "vpc-cni": {} } }, /Auto Mode does this add-on's work/],
    ["an add-on with only the tainted pool", { autoMode: { nodePools: ["system"] } }, /argo-cd: has nowhere to run/],
    ["a pool that EKS lacks", { autoMode: { nodePools: ["gpu"] } }, /nodePools\[0\]: not one of the choices/],
  ];
  for (const [what, settings, pattern] of refused) it(`refuses ${what}`, () => assertRefused(stack(settings), pattern));
});
