import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { Deployment } from "../../../components";
import { createEks } from "../../../components/eks";
import { adoptionRefusal } from "../../../core/eks/adoption/refusal";
import { ADOPTION } from "../../../core/resources/eks-checks";
import { adoption } from "../../../provider/aws/adoption";
import { absent, ACCOUNT, issuerOf } from "../../../testing/aws";
import { mocked } from "../../support/mocks";
import { assertRefused, deployed, type Run, TYPES } from "./support";

const CLUSTER = "aws:eks/cluster:Cluster";
const OIDC = "aws:iam/openIdConnectProvider:OpenIdConnectProvider";
const VPC = { id: "vpc-0123abcd", privateSubnets: ["subnet-0000000a", "subnet-0000000b"] };
const role = (name: string) => `arn:aws:iam::${ACCOUNT}:role/${name}`;

const WEB = {
  version: "1.35",
  releaseVersion: "1.35.2-20260901",
  amiType: "AL2023_x86_64_STANDARD",
  capacityType: "ON_DEMAND",
  instanceTypes: ["m5.large"],
  nodeRoleArn: role("their-nodes"),
  subnetIds: VPC.privateSubnets,
  launchTemplates: [{ id: "lt-1", version: "2" }],
  scalingConfigs: [{ minSize: 2, maxSize: 6, desiredSize: 4 }],
  labels: { tier: "web" },
  taints: [],
  tags: { theirs: "yes" },
};

interface Account {
  cluster?: object;
  groups?: Record<string, object>;
  answers?: Record<string, (args: any) => object>;
}

function answersOf({ cluster, groups = { web: {} }, answers }: Account = {}): Record<string, (args: any) => object> {
  return {
    getClusters: () => ({ names: ["shop", "Other_Shop"] }),
    getCluster: ({ name }) => ({
      name,
      version: "1.35",
      roleArn: role("their-cluster"),
      endpoint: "https://shop.eks.example",
      certificateAuthorities: [{ data: "Q0E=" }],
      identities: [{ oidcs: [{ issuer: issuerOf(name) }] }],
      accessConfigs: [{ authenticationMode: "API_AND_CONFIG_MAP" }],
      kubernetesNetworkConfigs: [{ serviceIpv4Cidr: "10.100.0.0/16", ipFamily: "ipv4" }],
      enabledClusterLogTypes: ["audit"],
      vpcConfig: {
        vpcId: VPC.id,
        subnetIds: VPC.privateSubnets,
        clusterSecurityGroupId: "sg-primary",
        endpointPrivateAccess: false,
        endpointPublicAccess: true,
        publicAccessCidrs: ["0.0.0.0/0"],
      },
      tags: { Name: "eksctl-shop-cluster/ControlPlane" },
      ...cluster,
    }),
    getNodeGroups: () => ({ names: Object.keys(groups) }),
    getNodeGroup: ({ nodeGroupName }) => ({ ...WEB, ...groups[nodeGroupName] }),
    getLaunchTemplate: () => ({
      latestVersion: 2,
      vpcSecurityGroupIds: ["sg-nodes"],
      blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs: [{ volumeSize: 80 }] }],
    }),
    getAddon: ({ addonName }) =>
      addonName === "vpc-cni" ? { addonVersion: "v1.35.1-eksbuild.1", configurationValues: "env: { A: b }" } : absent(),
    getOpenIdConnectProvider: () => ({ tags: {} }),
    getSubnet: ({ id }) => ({ id, vpcId: VPC.id, availabilityZone: id }),
    ...answers,
  };
}

const settings = () => ({
  adopt: true,
  version: "1.35",
  vpc: { ...VPC },
  endpoint: { publicCidrs: ["0.0.0.0/0"] },
  logs: { types: ["audit" as const] },
  defaultStorageClass: false,
  nodeGroups: { web: { instanceTypes: ["m5.large"], min: 2, max: 6, disk: "80GiB", labels: { tier: "web" } } },
});

function config(change: (cluster: any) => void = () => {}) {
  const shop = { kind: "eks", ...settings() };
  change(shop);
  return { "aws:region": "eu-west-1", "keelson:clusters": { shop } };
}

const adopt = (change?: (cluster: any) => void, account?: Account) => deployed(config(change), answersOf(account));
const recordOf = (run: Run) => run.one(ADOPTION, "shop").inputs;
/** What the plugin says at the first `up`, and at one after the cluster was adopted. */
const atFirst = (run: Run) => adoptionRefusal(recordOf(run)) ?? "";
const afterwards = (run: Run) => adoptionRefusal(recordOf(run), recordOf(run)) ?? "";
const imported = (run: Run) => run.resources.filter(({ request }: any) => request.getImportid());
const made = (run: Run) =>
  run.resources.filter(({ type, request }: any) => type.startsWith("aws:") && !request.getImportid());

describe("adopting an EKS cluster", () => {
  it("imports the cluster, its groups and its add-ons, behind the comparison, and makes nothing in AWS", async () => {
    const run = await adopt();
    assert.equal(atFirst(run), "");
    const ids = imported(run).map(({ request }: any) => request.getImportid());
    assert.deepEqual(ids.sort(), ["shop", "shop:vpc-cni", "shop:web"]);
    assert.deepEqual([made(run), run.all(TYPES.cluster), run.all("keelson:eks:Sweeper")], [[], [], []]);
    for (const resource of imported(run)) for (const record of run.all(ADOPTION)) run.assertOrder(record, resource);
    assert.deepEqual(run.one(CLUSTER).inputs.tags, { Name: "eksctl-shop-cluster/ControlPlane" });
    assert.ok(run.one(CLUSTER).ignoreChanges.includes("encryptionConfig"));
    assert.equal(run.one(TYPES.nodeGroup).inputs.scalingConfig.desiredSize, 4);
  });

  it("keeps all of that at destroy, with its load balancers, unless it is told to delete", async () => {
    const retained = (run: Run) => imported(run).map(({ request }: any) => request.getRetainondelete());
    const [kept, deleted] = [await adopt(), await adopt((cluster) => (cluster.adopt = { onDestroy: "delete" }))];
    assert.deepEqual([retained(kept), kept.one(TYPES.teardown).inputs.kubeconfig], [[true, true, true], undefined]);
    assert.deepEqual(retained(deleted), [false, false, false]);
    assert.match(deleted.one(TYPES.teardown).inputs.kubeconfig, /get-token/);
  });

  it("refuses another name for its entry, under which the old one's removal would delete it", async () => {
    const claimOf = async (name?: string) =>
      (await adopt((cluster) => Object.assign(cluster, { name, adopt: "shop" }))).one(ADOPTION, "shop in AWS").inputs;
    const [before, after] = [await claimOf(), await claimOf("store")];
    assert.equal(adoptionRefusal(before, before), undefined);
    assert.match(adoptionRefusal(after, before)!, /was adopted as shop.*`name: shop`/);
  });

  it("says in a preview that a new release replaces an adopted group's nodes", async () => {
    const warningsOf = async (change?: (cluster: any) => void) =>
      (await deployed(config(change), answersOf(), { preview: true })).warnings.filter((text: string) =>
        /replaces/.test(text),
      );
    assert.deepEqual(await warningsOf(), []);
    assert.deepEqual(await warningsOf((cluster) => (cluster.nodeGroups.web.releaseVersion = "1.35.9-20261201")), [
      "This replaces every node of the group web (4 now), to change its release.",
    ]);
  });

  it("uses a name in AWS that Keelson would not give", async () => {
    const run = await adopt((cluster) => (cluster.adopt = { name: "Other_Shop", onDestroy: "delete" }));
    assert.match(run.one(TYPES.teardown).inputs.kubeconfig, /--cluster-name\s+- Other_Shop/);
    assert.equal(run.one(TYPES.nodeGroup).request.getImportid(), "Other_Shop:web");
  });

  it("gives that name to nodes on an image of one's own, and to those who log in by SSO", async () => {
    const run = await adopt((cluster) => {
      cluster.adopt = "Other_Shop";
      cluster.nodeGroups.own = { instanceTypes: ["m7i.large"], min: 1, max: 2, os: "ami-0123abcd" };
      cluster.sso = { permissionSets: { read: { groups: ["Support"], access: "view" } } };
    });
    assert.match(Buffer.from(run.one(TYPES.template).inputs.userData, "base64").toString(), /"name":"Other_Shop"/);
    const { inlinePolicy } = run.one("aws:ssoadmin/permissionSetInlinePolicy:PermissionSetInlinePolicy").inputs;
    assert.match(inlinePolicy, /:cluster\/Other_Shop"/);
  });

  it("lists every difference, and has none once each fix is written", async () => {
    const groups = {
      web: { capacityType: "SPOT", taints: [{ key: "spot", value: "", effect: "PREFER_NO_SCHEDULE" }] },
      "batch-20260101000000000000000001": { amiType: "BOTTLEROCKET_x86_64", launchTemplates: [], diskSize: 40 },
      old: { version: "1.34", releaseVersion: "1.34.1-20260101" },
    };
    const guess: any = {
      version: "1.36",
      // The mocks do not stop at the comparison, as the engine does.
      forceUpgrade: "1.36",
      vpc: { cidr: "10.20.0.0/16" },
      endpoint: { publicCidrs: ["203.0.113.0/24"] },
      serviceCidr: "172.20.0.0/16",
      logs: {},
      defaultStorageClass: true,
      coreAddons: { "vpc-cni": { version: "v1.35.2-eksbuild.1", configuration: { env: {} } } },
      nodeGroups: {
        web: { instanceTypes: ["m7i.large"], min: 1, max: 9, autoscaled: false },
        old: { ...settings().nodeGroups.web },
      },
    };
    const account = { groups, cluster: { deletionProtection: true } };
    const list = atFirst(await adopt((cluster) => Object.assign(cluster, guess), account));
    const fixes = [...list.matchAll(/^ +- ([\w.-]+): .*?Write (.*)$/gm)];
    assert.equal(fixes.length, 20, list);
    for (const [, key = "", fix = ""] of fixes) {
      const parents = key === "nodeGroups" ? [key] : key.split(".").slice(0, -1);
      const written = parse(/`(.*?)`/.exec(fix)![1]!);
      Object.assign(
        parents.reduce((inner, step) => inner[step], guess),
        written,
      );
    }
    const run = await adopt((cluster) => Object.assign(cluster, guess), account);
    assert.equal(atFirst(run), "");
    assert.equal(run.one(TYPES.nodeGroup, "shop/old").inputs.version, "1.34");
    assert.equal(run.one(TYPES.addon).inputs.configurationValues, "env: { A: b }");
  });

  it("takes later differences for edits", async () => {
    const run = await adopt((cluster) => {
      Object.assign(cluster, {
        version: "1.36",
        tags: { team: "shop" },
        endpoint: { publicCidrs: ["203.0.113.0/24"] },
      });
      Object.assign(cluster.nodeGroups.web, { min: 5, repair: true, maxUnavailable: 2 });
    });
    assert.match(atFirst(run), /tags\.team: .* no such tag[^]*web\.repair: it cannot be compared/);
    assert.equal(afterwards(run), "");
    const { version, scalingConfig, nodeRepairConfig, updateConfig, tags } = run.one(TYPES.nodeGroup).inputs;
    assert.deepEqual(
      [version, scalingConfig.desiredSize, nodeRepairConfig, updateConfig, tags],
      ["1.36", 5, { enabled: true }, { maxUnavailable: 2 }, { theirs: "yes", team: "shop" }],
    );
    assert.equal(run.one(TYPES.addon).inputs.addonVersion, "v1.36.1-eksbuild.1");
    assert.equal(run.one(CLUSTER).inputs.vpcConfig.endpointPrivateAccess, true, "nodes would be shut out");
  });

  it("brings its add-ons up in the run after an upgrade that failed halfway", async () => {
    const raise = (cluster: any) => (cluster.version = "1.36");
    const { tags } = (await adopt(raise)).one(CLUSTER).inputs;
    const next = await adopt(raise, { cluster: { version: "1.36", tags } });
    assert.equal(next.one(TYPES.addon).inputs.addonVersion, "v1.36.1-eksbuild.1");
    assert.deepEqual(next.one(CLUSTER).inputs.tags, tags);
    const abandoned = await adopt(undefined, { cluster: { tags } });
    assert.equal(abandoned.one(TYPES.addon).inputs.addonVersion, "v1.35.1-eksbuild.1");
  });

  const lasting: [string, (cluster: any) => void, RegExp, Account?][] = [
    ["other instances", ({ nodeGroups }) => (nodeGroups.web.instanceTypes = ["m7i.large"]), /add a new group/],
    ["another disk", ({ nodeGroups }) => (nodeGroups.web.disk = "100GiB"), /Write `disk: 80GiB`/],
    ["another system", ({ nodeGroups }) => (nodeGroups.web.os = "bottlerocket"), /web\.os: an adopted group keeps/],
    ["kubelet settings", ({ nodeGroups }) => (nodeGroups.web.kubelet = { maxPods: 9 }), /web\.kubelet/],
    ["a group that is not there", (cluster) => (cluster.adopt = { nodeGroups: { web: "wbe" } }), /no group wbe/],
    ["a key", (cluster) => (cluster.kmsKeyArn = `arn:aws:kms:eu-west-1:${ACCOUNT}:key/1`), /AWS has none/],
    ["a self-managed add-on", (cluster) => (cluster.coreAddons = { coredns: {} }), /aws eks create-addon/],
    ["policies that nothing enforces", (cluster) => (cluster.networkPolicy = {}), /A: b.*enableNetworkPolicy: "true"/],
    [
      "access entries that the cluster does not read",
      (cluster) => (cluster.admins = [role("ops")]),
      /admins: the cluster reads only aws-auth/,
      { cluster: { accessConfigs: [{ authenticationMode: "CONFIG_MAP" }] } },
    ],
    [
      "someone else's access entry",
      (cluster) => (cluster.viewers = [role("ops")]),
      /role\/ops: it has an access entry/,
      { answers: { getAccessEntry: () => ({ tags: {} }) } },
    ],
  ];
  for (const [what, change, message, account] of lasting) {
    it(`always refuses ${what}`, async () => assert.match(afterwards(await adopt(change, account)), message));
  }

  it("takes a cluster in Auto Mode, whose pools it compares", async () => {
    const account = { groups: {}, cluster: { computeConfigs: [{ enabled: true, nodePools: ["general-purpose"] }] } };
    const auto = (autoMode: unknown) => (cluster: any) =>
      Object.assign(cluster, { autoMode, nodeGroups: {}, networkPolicy: {} });
    assert.equal(atFirst(await adopt(auto(true), account)), "");
    const both = auto({ nodePools: ["general-purpose", "system"] });
    assert.match(afterwards(await adopt(both, account)), /Write `nodePools: \[ general-purpose \]`/);
  });

  it("compares a group that is adopted later, and refuses to turn to another cluster", async () => {
    const before = recordOf(await adopt());
    const more = (cluster: any) => (cluster.nodeGroups.late = { ...cluster.nodeGroups.web, max: 9 });
    const news = recordOf(await adopt(more, { groups: { web: {}, late: {} } }));
    const diff = (news: object) =>
      adoption.diff!({ olds: before, news, changed: new Set(), unknown: new Set() }, {} as any);
    assert.throws(() => diff(news), /nodeGroups\.late\.max: .* Write `max: 6`/);
    assert.throws(() => diff({ ...before, cluster: "other" }), /cannot turn to other/);
    assert.deepEqual(diff(before), { ignores: ["differences"] });
    await assert.rejects(adoption.create(news, {} as any), /differs from the stack/);
  });

  it("gives a new group the others' security group, and the CNI's permissions unless that has a role", async () => {
    const extra = (cluster: any) => (cluster.nodeGroups.extra = { instanceTypes: ["m7i.large"], min: 1, max: 2 });
    const hasCniPolicy = (run: Run) =>
      run.all(TYPES.attachment).some(({ inputs }: any) => /CNI_Policy/.test(inputs.policyArn));
    const run = await adopt(extra);
    assert.match(atFirst(run), /nodeGroups\.extra: the cluster has no group of this name/);
    assert.equal(afterwards(run), "");
    assert.equal(run.one(TYPES.nodeGroup, "shop-ng-extra").request.getRetainondelete(), false);
    assert.match(run.one(TYPES.template).inputs.vpcSecurityGroupIds.join(), /nodes/);
    assert.ok(hasCniPolicy(run));
    const withRole = () => ({ addonVersion: "v1.35.1-eksbuild.1", serviceAccountRoleArn: role("cni") });
    assert.ok(!hasCniPolicy(await adopt(extra, { answers: { getAddon: withRole } })));
  });

  it("makes an OIDC provider only for a cluster that has none, and goes on declaring its own", async () => {
    const provider = async (getOpenIdConnectProvider: () => object) =>
      (await adopt(undefined, { answers: { getOpenIdConnectProvider } })).one(OIDC).request.getImportid();
    assert.equal(await provider(absent), "");
    assert.match(await provider(() => ({ tags: { "keelson:cluster": "shop" } })), /:oidc-provider\//);
  });

  it("lets overrides set what is otherwise kept, once the cluster is adopted", async () => {
    const set = { launchTemplate: { version: "3" } };
    const run = await adopt((cluster) => (cluster.overrides = [{ type: "aws:eks:NodeGroup", set }]));
    assert.match(atFirst(run), /overrides: /);
    assert.deepEqual(run.one(TYPES.nodeGroup).inputs.launchTemplate, { id: "lt-1", version: "3" });
    assert.ok(!run.one(TYPES.nodeGroup).ignoreChanges.includes("launchTemplate.version"));
  });

  it("refuses a cluster that is not there, or that Keelson made", async () => {
    await assert.rejects(
      adopt((cluster) => (cluster.adopt = "shpo")),
      /no EKS cluster shpo .* It has: shop, Other_Shop/,
    );
    const ours = { cluster: { tags: { "keelson:creator": role("ci") } } };
    await assert.rejects(adopt(undefined, ours), /Keelson made the EKS cluster shop/);
    await assert.rejects(
      adopt((cluster) => delete cluster.adopt),
      /Set `adopt: true`/,
    );
  });

  it("is checked without AWS as far as it can be", () => {
    const names = (nodeGroups: object) => config((cluster) => (cluster.adopt = { nodeGroups }));
    assertRefused(names({ wbe: "web" }), /adopt\.nodeGroups\.wbe: nodeGroups has no wbe/);
    assertRefused(
      config((cluster) => (cluster.adopt = "arn:aws:eks:x")),
      /adopt: not a name that EKS gives/,
    );
    assertRefused(
      config((cluster) => (cluster.adopt = { onDestroy: "drop" })),
      /adopt\.onDestroy/,
    );
    assertRefused(
      config((cluster) => (cluster.addons = { karpenter: {} })),
      /does not work on an adopted cluster/,
    );
  });

  it("declares the same from TypeScript, Outputs included", async () => {
    const answers = answersOf();
    const program = () =>
      createEks("shop", {
        ...settings(),
        deployment: new Deployment("keelson"),
        version: pulumi.output("1.35"),
        vpc: { ...VPC, id: pulumi.output(VPC.id) },
      }).then(() => undefined);
    const run = await mocked(program, { call: (token, args) => answers[token.split(":").at(-1)!]?.(args) });
    const fromFile = await adopt();
    assert.deepEqual(recordOf(run), recordOf(fromFile));
    for (const type of [CLUSTER, TYPES.nodeGroup, TYPES.addon]) {
      assert.deepEqual(run.one(type).inputs, fromFile.one(type).inputs);
    }
  });
});
