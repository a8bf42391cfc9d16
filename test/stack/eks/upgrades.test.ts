import assert from "node:assert/strict";
import { ACCOUNT, issuerOf } from "../../../testing/aws";
import { deployed, example, type Run, TYPES } from "./support";

type Answers = Record<string, (args: any) => object>;

const build = (version: string) => `v${version}-eksbuild.1`;
const failing = (details: string) => () => {
  throw Object.assign(new Error(details), { details });
};
const offering = (...versions: string[]) => ({ listAddonVersions: () => ({ versions: versions.map(build) }) });

/** The cluster of eks.yaml on 1.35, whose add-ons run v1.19.0 and default to v1.20.0. */
const running = (group = {}): Answers => ({
  getClusters: () => ({ names: ["prod"] }),
  getCluster: () => ({
    name: "prod",
    version: "1.35",
    endpoint: "https://prod.eks.example",
    certificateAuthorities: [{ data: "Q0E=" }],
    identities: [{ oidcs: [{ issuer: issuerOf("prod") }] }],
    vpcConfig: { vpcId: "vpc-1", subnetIds: [], endpointPublicAccess: true, publicAccessCidrs: ["203.0.113.0/24"] },
    tags: { "keelson:creator": `arn:aws:iam::${ACCOUNT}:role/ci` },
  }),
  getAddon: () => ({ addonVersion: build("1.19.0"), tags: { "keelson:kubernetes-version": "1.35" } }),
  getAddonVersion: () => ({ version: build("1.20.0") }),
  getNodeGroups: () => ({ names: ["prod-ng-general-1"] }),
  getNodeGroup: () => ({
    version: "1.35",
    releaseVersion: "1.35.2-20260901",
    amiType: "AL2023_x86_64_STANDARD",
    scalingConfigs: [{ minSize: 3, maxSize: 10, desiredSize: 3 }],
    tags: { "keelson:node-group": "general" },
    ...group,
  }),
});

function up(version: string, answers: Answers, change: (cluster: any) => void = () => {}) {
  const config = example("eks", (cluster) => change(Object.assign(cluster, { version, addons: {} })));
  return deployed(config, { ...running(), ...answers });
}

const versionOf = (run: Run, addon: string) => run.one(TYPES.addon, `prod-${addon}`).inputs.addonVersion;
const warningsOf = (run: Run) => run.warnings.join("\n");
const pin = (addon: string, version: string) => (cluster: any) =>
  (cluster.coreAddons = { [addon]: { version: build(version) } });
const release = (version: string) => (cluster: any) => (cluster.nodeGroups.general.releaseVersion = version);

describe("the checks before an EKS upgrade", () => {
  const insight = (status: string, kubernetesVersion = "1.36") => ({
    readInsights: () => ({
      insights: [
        {
          name: "Deprecated APIs",
          status,
          kubernetesVersion,
          reason: "Use was seen.",
          recommendation: "Update the manifests.",
          subjects: ["/apis/old/v1beta1/things"],
        },
      ],
    }),
  });

  it("stop at an insight that is an error, with EKS's own fix, and declare nothing", async () => {
    await assert.rejects(
      up("1.36", insight("ERROR")),
      /not ready for 1\.36:\n.*Use was seen\. Found: \/apis\/old\S+ Update the manifests\..*\n.*forceUpgrade: "1\.36"/,
    );
  });

  it("only warn of other insights, and of errors about a later version", async () => {
    for (const answer of [insight("WARNING"), insight("UNKNOWN"), insight("ERROR", "1.37")]) {
      assert.match(warningsOf(await up("1.36", answer)), /EKS's insight "Deprecated APIs"/);
    }
  });

  it("stop when the insights cannot be read, and do not ask while the version stays", async () => {
    await assert.rejects(up("1.36", { readInsights: () => ({ failure: "denied" }) }), /Allow eks:ListInsights.*denied/);
    await up("1.35", { readInsights: () => assert.fail("asked"), listAddonVersions: () => assert.fail("asked") });
  });

  it("are overruled for the one version that forceUpgrade names, which changes no input", async () => {
    const force = (version: string) => (cluster: any) => (cluster.forceUpgrade = version);
    const forced = await up("1.36", insight("ERROR"), force("1.36"));
    assert.match(warningsOf(forced), /Overruled by forceUpgrade: EKS's insight/);
    assert.deepEqual(forced.one(TYPES.cluster).inputs, (await up("1.36", {})).one(TYPES.cluster).inputs);
    await assert.rejects(up("1.36", insight("ERROR"), force("1.35")), /not ready/);
    await assert.rejects(up("1.37", {}, force("1.37")), /one minor version at a time/);
  });

  it("list every blocker at once", async () => {
    const both = (cluster: any) => [pin("coredns", "1.19.0")(cluster), release("1.35.2-20260901")(cluster)];
    await assert.rejects(up("1.36", { ...insight("ERROR"), ...offering("1.20.0") }, both), ({ message }) => {
      assert.equal(message.match(/^ {2}- /gm).length, 3);
      return true;
    });
  });

  describe("on add-ons", () => {
    it("refuse a pin that the new version lacks, and name one that it has", async () => {
      await assert.rejects(
        up("1.36", offering("1.20.9", "1.20.10"), pin("coredns", "1.19.0")),
        /coreAddons\.coredns\.version is v1\.19\.0-eksbuild\.1, .* Set it to v1\.20\.10-eksbuild\.1/,
      );
      assert.equal(
        versionOf(await up("1.36", offering("1.19.0"), pin("coredns", "1.19.0")), "coredns"),
        build("1.19.0"),
      );
    });

    it("judge a new pin without an upgrade, and leave one that already runs", async () => {
      const lacking = offering("1.20.0");
      await assert.rejects(up("1.35", lacking, pin("coredns", "1.11.0")), /does not offer for 1\.35/);
      await assert.rejects(
        up("1.35", { ...lacking, getClusters: () => ({ names: [] }) }, pin("coredns", "1.11.0")),
        /does not offer/,
      );
      await up("1.35", lacking, pin("coredns", "1.19.0"));
    });

    it("take a failed look-up for absence only when it says so", async () => {
      await assert.rejects(up("1.35", { getAddon: failing("AccessDeniedException") }), /AccessDeniedException/);
      const absent = await up("1.35", { getAddon: failing("reading EKS Add-On: couldn't find resource") });
      assert.equal(versionOf(absent, "coredns"), build("1.20.0"));
    });

    it("name an add-on that EKS does not have", async () => {
      await assert.rejects(up("1.36", { getAddonVersion: failing("empty result") }), /no add-on named \S+ for 1\.36/);
    });

    it("move the VPC CNI by one minor version, and the others to their default", async () => {
      const far = { getAddonVersion: () => ({ version: build("1.22.0") }) };
      const run = await up("1.36", { ...far, ...offering("1.20.1", "1.20.4", "1.21.0", "1.22.0") });
      assert.deepEqual([versionOf(run, "vpc-cni"), versionOf(run, "coredns")], [build("1.20.4"), build("1.22.0")]);
      assert.match(warningsOf(run), /It goes to v1\.20\.4/);
      await assert.rejects(
        up("1.36", { ...far, ...offering("1.22.0") }),
        /With version: "1\.35", set .* v1\.20 release/,
      );
    });

    it("refuse a pin that makes the VPC CNI jump", async () => {
      await assert.rejects(
        up("1.35", offering("1.20.4", "1.21.0"), pin("vpc-cni", "1.21.0")),
        /one minor version at a time\. Set it to v1\.20\.4/,
      );
    });

    it("do not move an add-on back to an older default", async () => {
      const older = { getAddonVersion: () => ({ version: build("1.18.0") }) };
      assert.equal(versionOf(await up("1.36", { ...older, ...offering("1.19.0") }), "coredns"), build("1.19.0"));
      assert.equal(versionOf(await up("1.36", { ...older, ...offering("1.18.0") }), "coredns"), build("1.18.0"));
    });
  });

  describe("on nodes", () => {
    it("refuse a release of another version, and only warn of one that an earlier upgrade left behind", async () => {
      await assert.rejects(up("1.36", {}, release("1.35.2-20260901")), /is for 1\.35\. Set it to a release of 1\.36/);
      assert.match(warningsOf(await up("1.35", {}, release("1.34.1-20260101"))), /Set it to 1\.35\.2-20260901/);
      await up("1.36", {}, release("1.36.0-20261001"));
    });

    it("refuse a Bottlerocket release that the upgrade would ignore", async () => {
      const group = running({ releaseVersion: "1.50.0-5ed15786", amiType: "BOTTLEROCKET_x86_64" });
      await assert.rejects(up("1.36", group, release("1.50.0-5ed15786")), /the upgrade would ignore it/);
      await up("1.35", group, release("1.50.0-5ed15786"));
    });

    it("refuse while a group lags, and let the run through that brings it up", async () => {
      await assert.rejects(up("1.36", running({ version: "1.34" })), /runs 1\.34.* Run up with version: "1\.35" first/);
      await up("1.35", running({ version: "1.34" }));
    });

    it("refuse Amazon Linux 2, and warn of groups that stay behind", async () => {
      await assert.rejects(up("1.36", running({ amiType: "AL2_x86_64", tags: {} })), /Amazon Linux 2/);
      assert.match(warningsOf(await up("1.36", running({ tags: {} }))), /not in the stack, and stays on 1\.35/);
      assert.match(warningsOf(await up("1.36", running({ amiType: "CUSTOM" }))), /an image of its own/);
    });
  });

  describe("on Fargate", () => {
    const fargate = (cluster: any) => (cluster.fargate = { profiles: { jobs: { namespaces: ["jobs"] } } });
    const pods = (kubelet: string) => ({ listFargatePods: () => ({ pods: [{ name: "jobs/mailer", kubelet }] }) });

    it("refuse while a pod is behind, and warn of it in other runs", async () => {
      await assert.rejects(up("1.36", pods("v1.34.2-eks-1"), fargate), /older than 1\.35: jobs\/mailer\. Restart/);
      assert.match(warningsOf(await up("1.35", pods("v1.34.2-eks-1"), fargate)), /older than 1\.35: jobs\/mailer/);
    });

    it("say that pods need a restart afterwards, or that they could not be seen", async () => {
      assert.match(
        warningsOf(await up("1.36", pods("v1.35.2-eks-1"), fargate)),
        /Once the cluster runs 1\.36, restart/,
      );
      const unseen = { listFargatePods: () => ({ failure: "no route" }) };
      assert.match(warningsOf(await up("1.36", unseen, fargate)), /could not be checked.*no route/);
      assert.doesNotMatch(warningsOf(await up("1.35", pods("v1.35.2-eks-1"), fargate)), /Fargate pods/);
    });
  });
});
