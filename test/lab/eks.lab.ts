// lab: about 240 s
import assert from "node:assert/strict";
import { allows, assumeWithToken } from "../support/iam";
import { ACCOUNT, elements, LabAws } from "./aws";
import { serveCharts } from "./aws/charts";
import { inventory } from "./aws/inventory";
import { assertOrder } from "./aws/order";
import { eventually, KubeApi, LabProject, succeeded } from "./support";
import { recordState } from "./support/released-state";

describe("EKS, with the real engine and providers against emulators", () => {
  let aws: LabAws;
  let api: KubeApi;
  let chartMirror: string;
  let emptyAccount: string[];

  before(async () => {
    [aws, api] = await Promise.all([LabAws.start(), KubeApi.start({ controllers: true })]);
    chartMirror = await serveCharts(aws.host);
    emptyAccount = await inventory(aws);
  });
  after(() => Promise.all([aws?.host.stop(), api?.stop()]));

  const valuesOf = async (release: string) =>
    JSON.parse((await api.get("configmap", `${release}-values`, "-n", "kube-system")).data.values);

  describe("eks.yaml", () => {
    let project: LabProject;
    const edit = (change: (cluster: any) => void) => project.edit((config) => change(config["keelson:clusters"].prod));

    before(async () => {
      aws.apiServers.set("prod", api);
      project = await LabProject.create(await aws.projectOptions());
      project.example("eks.yaml", (config) => (config["keelson:clusters"].prod.chartMirror = chartMirror));
    });

    it("makes nothing for a deployer whom the allow-list would shut out", async () => {
      aws.deployer.address = "198.51.100.9";
      const { code, output } = await project.up();
      aws.deployer.address = "203.0.113.7";
      assert.notEqual(code, 0);
      assert.match(output, /Add 198\.51\.100\.9\/32 there\. Or split the stack/);
      assert.deepEqual(await inventory(aws), emptyAccount);
    });

    it("previews from nothing, and comes up in one run that calls the API server only once nodes exist", async () => {
      const preview = succeeded(await project.preview());
      assert.deepEqual(aws.connections, []);
      const up = succeeded(await project.up());
      assert.deepEqual(up.changes, preview.changes);
      assertOrder(
        up,
        /-eksCluster$/,
        /:Addon::prod-(vpc-cni|kube-proxy)/,
        /nodeGroup:/,
        /:Addon::prod-coredns/,
        /\$kubernetes:/,
      );

      const { vpcId, identities } = (await project.outputs()).clusters.prod;
      const account = await api.get("serviceaccount", "reports", "-n", "apps");
      assert.equal(account.metadata.annotations["eks.amazonaws.com/role-arn"], identities.reports.roleArn);
      assert.equal((await api.get("storageclass", "gp3")).parameters.encrypted, "true");
      assert.equal((await valuesOf("aws-load-balancer-controller")).vpcId, vpcId);
      assert.equal((await aws.describe("/clusters/prod")).cluster.resourcesVpcConfig.vpcId, vpcId);
      await recordState(project, "eks");
    });

    it("stores a trust policy that admits the one service account", async () => {
      const { identities, oidcIssuer, oidcProviderArn } = (await project.outputs()).clusters.prod;
      const role = await aws.ministack.query("iam", {
        Action: "GetRole",
        RoleName: identities.reports.roleArn.split("/")[1],
      });
      const trust = decodeURIComponent(elements(role, "AssumeRolePolicyDocument")[0]!);
      assert.ok(allows(trust, assumeWithToken(oidcProviderArn, oidcIssuer, "apps:reports")));
      assert.ok(!allows(trust, assumeWithToken(oidcProviderArn, oidcIssuer, "other:reports")));
    });

    it("finds no drift after an autoscaler's resize, a new default add-on version, or on another computer", async () => {
      const [group] = (await aws.describe("/clusters/prod/node-groups")).nodegroups;
      aws.eks.overlays.get(`/clusters/prod/node-groups/${group}`).scalingConfig = {
        minSize: 3,
        maxSize: 10,
        desiredSize: 8,
      };
      aws.eks.addonRelease++;
      project.env.AWS_PROFILE = "laptop";
      const { changed } = succeeded(await project.preview("--refresh"));
      project.env.AWS_PROFILE = undefined;
      assert.deepEqual(
        changed.map(({ op, name, diffs }) => [op, name, diffs]),
        [],
      );
    });

    it("lets in a new administrator at a new address, with a plain up that also upgrades in order", async () => {
      aws.deployer = { role: "ci", address: "198.51.100.9" };
      edit((cluster) => {
        cluster.endpoint.publicCidrs.push("198.51.100.9/32");
        cluster.admins.push(`arn:aws:iam::${ACCOUNT}:role/ci`);
        cluster.version = "1.36";
        cluster.nodeGroups.general.max = 12;
      });
      const preview = succeeded(await project.preview());
      const up = succeeded(await project.up());
      for (const { changes } of [preview, up]) assert.deepEqual(Object.keys(changes).sort(), ["create", "update"]);
      assertOrder(up, /-eksCluster$/, /:Addon::prod-(vpc-cni|kube-proxy)/, /nodeGroup:/);

      const [group] = (await aws.describe("/clusters/prod/node-groups")).nodegroups;
      const { nodegroup } = await aws.describe(`/clusters/prod/node-groups/${group}`);
      assert.deepEqual(
        [nodegroup.version, nodegroup.scalingConfig],
        ["1.36", { minSize: 3, maxSize: 12, desiredSize: 8 }],
      );
      assert.equal((await valuesOf("cluster-autoscaler")).image.tag, "v1.36.0");
    });

    it("shows the first deployer no change, even after a rename in the stack", async () => {
      aws.deployer = { role: "platform", address: "203.0.113.7" };
      const before = project.config;
      project.edit((config) => {
        config["keelson:clusters"] = {
          main: { ...config["keelson:clusters"].prod, name: "prod", renamedFrom: "prod" },
        };
      });
      const { changed } = succeeded(await project.preview());
      project.configure(before);
      assert.deepEqual(
        changed.filter(({ op, type }) => op !== "update" || type !== "pulumi:providers:keelson"),
        [],
      );
    });

    it("serves a second stack that discovers the cluster, and one that reads this stack", async () => {
      const second = await LabProject.create({
        ...(await aws.projectOptions()),
        stack: "apps",
        backend: project.backend,
      });
      const existing = (source: object, name: string) => ({
        kind: "existing",
        ...source,
        identities: { [name]: { namespace: "default" } },
      });
      second.configure({
        "aws:region": "eu-west-1",
        "keelson:clusters": {
          found: existing({ eks: "prod" }, "by-name"),
          read: existing({ fromStack: "organization/keelson/lab", cluster: "prod" }, "by-stack"),
        },
      });
      succeeded(await second.up());
      const { found, read } = (await second.outputs()).clusters;
      assert.equal(found.oidcProviderArn, read.oidcProviderArn);
      const annotation = async (name: string) =>
        (await api.get("sa", name)).metadata.annotations["eks.amazonaws.com/role-arn"];
      assert.equal(await annotation("by-name"), found.identities["by-name"].roleArn);
      assert.equal(await annotation("by-stack"), read.identities["by-stack"].roleArn);
      succeeded(await second.destroy());
    });

    it("leaves the stack in one run: load balancers, then Kubernetes objects, then nodes, then the rest", async () => {
      await api.kubectl(["create", "service", "loadbalancer", "by-hand", "--tcp=80"]);
      const hold = (finalizers: string[]) =>
        api.kubectl([
          "patch",
          "service",
          "by-hand",
          "--type=merge",
          "-p",
          JSON.stringify({ metadata: { finalizers } }),
        ]);
      await hold(["service.k8s.aws/resources"]);
      project.configure({ "aws:region": "eu-west-1" });
      const running = project.start("up");

      // The test plays the controller, which must still be installed while its finalizer holds the Service.
      await running.until(
        "the Service's deletion",
        async () => (await api.get("service", "by-hand")).metadata.deletionTimestamp,
      );
      assert.ok(await valuesOf("aws-load-balancer-controller"));
      await hold([]);

      const up = succeeded(await running.update);
      assertOrder(up, /Teardown/, /Release::prod\/aws-load/, /Role::prod-aws-load/);
      assertOrder(up, /\$kubernetes:/, /nodeGroup:/, /:Addon::prod-vpc-cni/, /-eksCluster$/, /vpc:Vpc/);
      assertOrder(up, /nodeGroup:/, /natGateway:/);
      assert.equal(await api.get("storageclass", "gp3"), undefined);
      await eventually("the namespaces to go", async () => !(await api.get("namespace", "argocd")));
      assert.deepEqual(await inventory(aws), emptyAccount);
    });
  });
});
