// lab: about 240 s
import assert from "node:assert/strict";
import { parse } from "yaml";
import { ACCOUNT, elements, LabAws } from "../lab/aws";
import { json } from "../lab/aws/eks-gaps";
import { FOREIGN, makeForeignCluster } from "../lab/aws/foreign-cluster";
import { inventory } from "../lab/aws/inventory";
import { realAwsCli } from "../lab/aws/real-cli";
import { KubeApi, LabProject, succeeded, type Update } from "../lab/support";

describe("an EKS cluster that something else made", () => {
  const path = `/clusters/${FOREIGN.name}`;
  const writes: string[] = [];
  let aws: LabAws, api: KubeApi, project: LabProject;
  let theirs: Awaited<ReturnType<typeof makeForeignCluster>>;
  let found: string[];

  const edit = (change: (cluster: any) => void) => project.edit((config) => change(config["keelson:clusters"].shop));
  const groupOf = async (name: string) => (await aws.describe(`${path}/node-groups/${name}`))?.nodegroup;
  const changesOf = ({ changed }: Update) =>
    changed.filter(({ op }) => op !== "read").map(({ op, name, diffs }) => [op, name, diffs]);
  const refused = async (update: Promise<Update>) => {
    const { code, errors, output } = await update;
    assert.notEqual(code, 0, output);
    return errors.join("\n");
  };

  before(async () => {
    [aws, api] = await Promise.all([LabAws.start(), KubeApi.start({ controllers: true })]);
    aws.apiServers.set(FOREIGN.name, api);
    theirs = await makeForeignCluster(aws);
    await api.kubectl(["create", "configmap", "aws-auth", "-n", "kube-system", "--from-literal=mapRoles=[]"]);
    await api.kubectl(["create", "service", "loadbalancer", "storefront", "--tcp=80"]);
    found = await inventory(aws);
    aws.gaps.unshift((service, message, next) => {
      const { method, url } = message;
      if (service === "eks" && method !== "GET" && !url.endsWith("/insights")) writes.push(`${method} ${url}`);
      return next(message);
    });
    const options = await aws.projectOptions();
    project = await LabProject.create({ ...options, path: [await realAwsCli(options), ...options.path!] });
    const shop = {
      kind: "eks",
      adopt: FOREIGN.name,
      version: "1.36",
      vpc: { cidr: "10.20.0.0/16" },
      endpoint: { publicCidrs: ["203.0.113.0/24"] },
      kmsKeyArn: theirs.keyArn,
      admins: [`arn:aws:iam::${ACCOUNT}:role/theirs`],
      nodeGroups: { web: { instanceTypes: ["m7i.large"], min: 3, max: 6 } },
    };
    project.configure({ "aws:region": "eu-west-1", "keelson:clusters": { shop } });
  });
  after(() => Promise.all([aws?.host.stop(), api?.stop()]));

  it("is left alone while the stack differs, and is adopted with no change by writing what the list says", async () => {
    const list = await refused(project.up());
    assert.deepEqual([writes, await inventory(aws)], [[], found]);
    assert.match(list, /role\/theirs: it has an access entry that Keelson did not make/);
    edit((cluster) => {
      delete cluster.admins;
      for (const [, key = "", fixes = ""] of list.matchAll(/^ +- ([\w.]+): .*?Write (.*)$/gm)) {
        const parents = key === "nodeGroups" ? [key] : key.split(".").slice(0, -1);
        const written = parse(/`(.*?)`/.exec(fixes)![1]!);
        Object.assign(
          parents.reduce((inner, step) => (inner[step] ??= {}), cluster),
          written,
        );
      }
    });

    const up = succeeded(await project.up("--skip-preview=false"));
    const ofEks = up.changed.filter(({ type }) => type.startsWith("aws:eks/"));
    assert.deepEqual([...new Set(ofEks.map(({ op }) => op))], ["import"], JSON.stringify(changesOf(up)));
    assert.equal(new Set(ofEks.map(({ name }) => name)).size, 5);
    assert.deepEqual(writes, []);
    assert.deepEqual(changesOf(succeeded(await project.preview("--refresh"))), []);
  });

  it("refuses a change that would replace a group, and a look-up that fails", async () => {
    const before = project.config;
    edit((cluster) => (cluster.nodeGroups.web.instanceTypes = ["m7i.large"]));
    assert.match(await refused(project.up()), /instanceTypes: .* add a new group/);
    project.configure(before);

    const denied = json({ message: "Not allowed." }, 403, { "x-amzn-errortype": "AccessDeniedException" });
    aws.gaps.unshift(async (_, message, next) => (message.url.endsWith("/addons/coredns") ? denied : next(message)));
    assert.match(await refused(project.up()), /AccessDeniedException/);
    aws.gaps.shift();
    assert.deepEqual(writes, []);
  });

  it("is not upgraded past an insight, a stale pin or an old Fargate pod", async () => {
    const insightStatus = { status: "ERROR", reason: "Use was seen." };
    const resources = [{ insightStatus, kubernetesResourceUri: "/apis/old/v1beta1/things" }];
    aws.insights.push({
      id: "1",
      name: "Old APIs",
      kubernetesVersion: "1.36",
      recommendation: "Move on.",
      insightStatus,
      resources,
    });
    const node = { metadata: { name: "fargate-1", labels: { "eks.amazonaws.com/compute-type": "fargate" } } };
    const status = { nodeInfo: { kubeletVersion: "v1.34.2-eks-1" } };
    await api.kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "Node", ...node, status }));
    const onNode = `--overrides=${JSON.stringify({ spec: { nodeName: "fargate-1" } })}`;
    await api.kubectl(["run", "mailer", "--image=none", "--labels=eks.amazonaws.com/fargate-profile=jobs", onNode]);
    edit((cluster) =>
      Object.assign(cluster, { version: "1.36", coreAddons: { coredns: { version: "v1.35.1-eksbuild.1" } } }),
    );

    const blockers = await refused(project.preview());
    assert.match(blockers, /"Old APIs".* Found: \/apis\/old\/v1beta1\/things\. Move on\./);
    assert.match(blockers, /older than 1\.35: default\/mailer/);
    assert.match(blockers, /coreAddons\.coredns\.version .* Set it to v1\.36\.1-eksbuild\.1/);
  });

  it("leaves a pin that was overruled for EKS to refuse", async () => {
    const before = project.config;
    const coreAddons = { coredns: { version: "v1.20.0-eksbuild.1" } };
    edit((cluster) => Object.assign(cluster, { version: "1.35", forceUpgrade: "1.35", coreAddons }));
    assert.match(await refused(project.up()), /Addon version specified is not supported/);
    project.configure(before);
  });

  it("is upgraded, resized and given a new group, and keeps its own settings", async () => {
    edit((cluster) => {
      Object.assign(cluster, {
        forceUpgrade: "1.36",
        coreAddons: {},
        viewers: [`arn:aws:iam::${ACCOUNT}:role/support`],
      });
      cluster.nodeGroups.web.max = 9;
      cluster.nodeGroups.extra = { instanceTypes: ["m7i.large"], min: 1, max: 2 };
    });
    const up = succeeded(await project.up());
    assert.match(up.warnings.join(), /Overruled by forceUpgrade/);
    assert.deepEqual(
      up.changed.filter(({ op }) => /replace|delete/.test(op)),
      [],
    );

    const [{ cluster }, web, batch] = await Promise.all([
      aws.describe(path),
      groupOf("web"),
      groupOf(FOREIGN.terraformGroup),
    ]);
    assert.deepEqual([cluster.version, web.version, batch.version], ["1.36", "1.36", "1.36"]);
    assert.deepEqual(web.scalingConfig, { minSize: 2, maxSize: 9, desiredSize: 4 });
    assert.deepEqual(
      [cluster.accessConfig.authenticationMode, batch.launchTemplate.version],
      ["API_AND_CONFIG_MAP", "1"],
    );
    const { addon } = await aws.describe(`${path}/addons/vpc-cni`);
    assert.deepEqual(
      [addon.addonVersion, addon.configurationValues],
      ["v1.36.1-eksbuild.1", theirs.configurationValues],
    );
    const names: string[] = (await aws.describe(`${path}/node-groups`)).nodegroups;
    const extra = await groupOf(names.find((name) => name.includes("extra"))!);
    const versions = { Action: "DescribeLaunchTemplateVersions", LaunchTemplateId: extra.launchTemplate.id };
    assert.ok((await aws.ministack.query("ec2", versions)).includes(theirs.nodeSecurityGroup));
    const policies = { Action: "ListAttachedRolePolicies", RoleName: extra.nodeRole.split("/").at(-1) };
    assert.ok(
      elements(await aws.ministack.query("iam", policies), "PolicyArn").some((arn) => arn.endsWith("CNI_Policy")),
    );
    assert.deepEqual(changesOf(succeeded(await project.preview())), []);
  });

  it("outlives destroy with its load balancers, and is then compared afresh", async () => {
    succeeded(await project.destroy());
    assert.deepEqual(
      (await inventory(aws)).filter((id) => !id.includes(":oidc-provider/")),
      found,
    );
    assert.deepEqual((await aws.describe(`${path}/node-groups`)).nodegroups.sort(), [FOREIGN.terraformGroup, "web"]);
    assert.deepEqual((await aws.describe(`${path}/addons`)).addons.sort(), ["coredns", "vpc-cni"]);
    assert.equal((await api.get("service", "storefront")).metadata.deletionTimestamp, undefined);
    assert.equal((await api.get("configmap", "aws-auth", "-n", "kube-system")).data.mapRoles, "[]");
    assert.match(await refused(project.preview()), /nodeGroups\.extra: the cluster has no group of this name/);
  });

  it("is deleted with `onDestroy: delete`, but for its VPC, roles and launch template", async () => {
    edit((cluster) => {
      delete cluster.nodeGroups.extra;
      cluster.adopt.onDestroy = "delete";
    });
    succeeded(await project.up());
    const { clusterSecurityGroupId } = (await aws.describe(path)).cluster.resourcesVpcConfig;
    succeeded(await project.destroy());
    assert.deepEqual(
      await inventory(aws),
      found.filter((id) => ![FOREIGN.name, clusterSecurityGroupId].includes(id)),
    );
    assert.equal(await api.get("service", "storefront"), undefined);
  });
});
