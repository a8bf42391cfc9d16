import assert from "node:assert/strict";
import fc from "fast-check";
import { allows } from "../../support/iam";
import { deployed, example, type Run, TYPES } from "./support";

const addons = (run: Run) =>
  run
    .all(TYPES.addon)
    .map(({ inputs }) => inputs.addonName)
    .sort();
const endpoints = (run: Run) =>
  run
    .all("aws:ec2/vpcEndpoint:VpcEndpoint")
    .map(({ inputs }) => inputs.serviceName.replace("com.amazonaws.eu-west-1.", ""));

describe("EKS patterns", () => {
  it("eks-fargate has no EC2 nodes: profiles come first, then CoreDNS, logging and adjusted add-ons", async () => {
    const run = await deployed(example("eks-fargate"));
    assert.deepEqual([run.all(TYPES.nodeGroup), run.objects("StorageClass"), addons(run)], [[], [], ["coredns"]]);
    const coredns = run.one(TYPES.addon);
    assert.deepEqual(JSON.parse(coredns.inputs.configurationValues), { computeType: "Fargate" });
    const profile = run.one(TYPES.profile, "fargate-serverless-system");
    assert.deepEqual(profile.inputs.subnetIds, ["serverless-private-1-id", "serverless-private-2-id"]);
    const [logging] = run.objects("ConfigMap");
    assert.match(
      logging!.inputs.data["output.conf"],
      /region eu-west-1\n\s+log_group_name \/aws\/eks\/serverless\/fargate/,
    );
    run.assertOrder(
      run.one(TYPES.nat),
      profile,
      coredns,
      logging!,
      run.one(TYPES.release, "serverless/aws-load-balancer-controller"),
    );
    assert.equal(run.values("aws-load-balancer-controller").defaultTargetType, "ip");
    assert.equal(run.values("metrics-server").containerPort, 10251);
  });

  it("eks-private has no way out, endpoints that precede the nodes, and mirrored images", async () => {
    const run = await deployed(example("eks-private"));
    assert.deepEqual(
      run.resources.filter(({ type }) => /:(NatGateway|InternetGateway|Eip|Route)$/.test(type)),
      [],
    );
    assert.equal(
      endpoints(run).sort().join(" "),
      "autoscaling ec2 ec2messages ecr.api ecr.dkr eks elasticloadbalancing kms logs s3 secretsmanager ssm ssmmessages sts",
    );
    for (const endpoint of run.all("aws:ec2/vpcEndpoint:VpcEndpoint"))
      run.assertOrder(endpoint, run.one(TYPES.nodeGroup));
    const { image, enableShield } = run.values("aws-load-balancer-controller");
    assert.match(image.repository, /amazonaws\.com\/mirror\/public\.ecr\.aws\/eks\/aws-load-balancer-controller$/);
    assert.equal(enableShield, false);
  });

  it("eks-karpenter removes its pools, then the class, the controller and what its instances need", async () => {
    const run = await deployed(example("eks-karpenter"));
    const [nodeClass] = run.objects("EC2NodeClass");
    const controller = run.one(TYPES.release, "elastic/karpenter");
    assert.equal(run.objects("NodePool").length, 2);
    for (const pool of run.objects("NodePool")) {
      run.assertOrder(
        run.one(TYPES.nodeGroup),
        controller,
        nodeClass!,
        pool,
        run.one(TYPES.release, "elastic/metrics-server"),
      );
    }
    const entry = run.one(TYPES.accessEntry, "elastic-karpenter-node");
    assert.equal(entry.inputs.type, "EC2_LINUX");
    run.assertOrder(entry, nodeClass!);
    assert.equal(run.all("aws:cloudwatch/eventTarget:EventTarget").length, 5);
    assert.equal(run.values("karpenter").settings.interruptionQueue, run.one("aws:sqs/queue:Queue").name + "-0a1b2c3");

    const selected = (type: string, [{ tags }]: any) =>
      run.all(type).filter(({ inputs }) => Object.entries(tags).every(([key, value]) => inputs.tags[key] === value));
    const { subnetSelectorTerms, securityGroupSelectorTerms } = nodeClass!.inputs.spec;
    assert.deepEqual(
      selected(TYPES.subnet, subnetSelectorTerms)
        .map(({ name }) => name)
        .sort(),
      [1, 2, 3].map((n) => `elastic-private-${n}`),
    );
    assert.deepEqual(
      selected("aws:ec2/securityGroup:SecurityGroup", securityGroupSelectorTerms).map(({ name }) => name),
      ["elastic-nodes"],
    );

    const { policy } = run.one(TYPES.rolePolicy, "elastic-karpenter/karpenter").inputs;
    const terminate = (cluster: string) => ({
      action: "ec2:TerminateInstances",
      resource: "arn:aws:ec2:eu-west-1:111122223333:instance/i-1",
      context: {
        [`aws:ResourceTag/kubernetes.io/cluster/${cluster}`]: "owned",
        "aws:ResourceTag/karpenter.sh/nodepool": "a",
      },
    });
    assert.deepEqual([allows(policy, terminate("elastic")), allows(policy, terminate("other"))], [true, false]);
  });

  it("eks-gitops gives Argo CD the cluster's facts, a secret token and a root that cannot touch Pulumi's namespaces", async () => {
    const run = await deployed(example("eks-gitops"));
    const named = (kind: string, name: string) =>
      run.objects(kind).find(({ inputs }) => inputs.metadata.name === name)!;
    const { annotations } = named("Secret", "in-cluster").inputs.metadata;
    assert.equal(annotations.aws_vpc_id, "delivery-id");
    assert.equal(annotations.reports_iam_role_arn, run.outputs.clusters.delivery.identities.reports.roleArn);
    const credentials = named("Secret", "root-repository");
    assert.deepEqual(
      [credentials.inputs.stringData.password, credentials.secretInputs],
      ["replace-me", ["stringData"]],
    );
    const root = named("Application", "root");
    assert.deepEqual([root.inputs.spec.source.path, root.inputs.metadata.finalizers], ["clusters/delivery", undefined]);
    const destinations = named("AppProject", "workloads").inputs.spec.destinations.map(
      ({ namespace }: any) => namespace,
    );
    assert.deepEqual(destinations, ["!argocd", "!kube-system", "*"]);
    run.assertOrder(run.one(TYPES.release, "delivery/argo-cd"), credentials, root, run.one(TYPES.teardown));
  });

  it("eks-blue-green shares a VPC and zone, and removing blue changes nothing that remains", async () => {
    const both = await deployed(example("eks-blue-green"));
    assert.deepEqual(
      both
        .all(TYPES.cluster)
        .map(({ inputs }) => [inputs.version, inputs.vpcId])
        .sort(),
      [
        ["1.35", "shop-id"],
        ["1.36", "shop-id"],
      ],
    );
    both.one("aws:route53/zone:Zone", "apps.example.com");
    const records = both
      .objects("Ingress")
      .map(({ inputs: { metadata } }) =>
        ["set-identifier", "aws-weight"].map((key) => metadata.annotations[`external-dns.alpha.kubernetes.io/${key}`]),
      );
    assert.deepEqual(records.sort(), [
      ["blue", "90"],
      ["green", "10"],
    ]);

    const green = await deployed(example("eks-blue-green", (_, config) => delete config["keelson:clusters"].blue));
    const inputsOf = ({ resources }: Run) =>
      Object.fromEntries(
        resources.filter(({ name }) => !name.startsWith("blue")).map(({ urn, inputs }) => [urn, inputs]),
      );
    assert.deepEqual(inputsOf(green), inputsOf(both));
  });

  it("eks-sso maps each permission set's role to cluster or namespace access, after its assignments", async () => {
    const run = await deployed(example("eks-sso"));
    const assignments = "aws:ssoadmin/accountAssignment:AccountAssignment";
    assert.equal(run.all(assignments).length, 4);
    assert.equal(run.one(assignments, "teams-read/Support").inputs.principalId, "id of Support");
    const shop = run.one(TYPES.accessPolicy, "teams-shop-edit");
    assert.match(shop.inputs.principalArn, /role\/aws-reserved\/sso\.amazonaws\.com\/AWSReservedSSO_teams-shop_/);
    assert.deepEqual(shop.inputs.accessScope, { type: "namespace", namespaces: ["shop", "shop-*"] });
    assert.deepEqual(run.one(TYPES.accessPolicy, "teams-admin-admin").inputs.accessScope, { type: "cluster" });
    run.assertOrder(run.one(assignments, "teams-shop/Shop Developers"), shop);
  });

  it("eks-network-policy turns enforcement on, and allows DNS before it denies the rest", async () => {
    const run = await deployed(example("eks-network-policy"));
    assert.equal(
      JSON.parse(run.one(TYPES.addon, "fenced-vpc-cni").inputs.configurationValues).enableNetworkPolicy,
      "true",
    );
    for (const namespace of ["shop", "payments"]) {
      const policy = (name: string) =>
        run.objects("NetworkPolicy").find((found) => found.name.endsWith(`/${namespace}/${name}`))!;
      assert.deepEqual(policy("default-deny").inputs.spec, { podSelector: {}, policyTypes: ["Ingress", "Egress"] });
      assert.deepEqual(
        policy("allow-dns").inputs.spec.egress[0].ports.map(({ port }: any) => port),
        [53, 53],
      );
      run.assertOrder(policy("allow-dns"), policy("default-deny"));
    }
  });

  it("private, Karpenter and GitOps combine", async () => {
    const run = await deployed(
      example("eks-private", (cluster) => {
        cluster.addons = { karpenter: {}, "argo-cd": {} };
        cluster.gitops = { repository: "https://git.example.com/platform/clusters.git" };
      }),
    );
    assert.ok(["sqs", "eks"].every((service) => endpoints(run).includes(service)));
    assert.equal(run.values("karpenter").settings.isolatedVPC, true);
    assert.match(run.values("karpenter").controller.image.repository, /\/mirror\/public\.ecr\.aws\//);
    assert.match(run.values("argo-cd").global.image.repository, /\/mirror\/quay\.io\//);
    run.assertOrder(run.objects("NodePool")[0]!, run.objects("Application")[0]!);
  });
});

describe("any valid combination of EKS patterns", () => {
  const combination = fc.record({
    name: fc.constantFrom("eks", "a", "x".repeat(26)),
    compute: fc.constantFrom("nodes", "fargate", "both", "karpenter", "karpenter on fargate"),
    options: fc.subarray(["private", "gitops", "sso", "policy", "traffic", "pod identity", "twin", "logs"]),
    // Names that Keelson also uses for its own resources.
    label: fc.constantFrom("node", "nodes", "fargate", "karpenter", "vpc-cni", "control-plane"),
  });

  function stackFor({ name, compute, options, label }: any) {
    const has = (option: string) => options.includes(option);
    const hasNodes = !compute.includes("fargate");
    const cluster: any = {
      kind: "eks",
      version: "1.35",
      vpc: { name: "shared", cidr: "10.20.0.0/16", zones: 2, internet: !has("private") },
      endpoint: { publicCidrs: ["203.0.113.0/24"] },
      identities: { [label]: { namespace: "apps" } },
      addons: { "aws-load-balancer-controller": {} },
    };
    if (hasNodes) cluster.nodeGroups = { [label]: { instanceTypes: ["m7i.large"], min: 1, max: 2 } };
    if (compute === "fargate") cluster.fargate = {};
    if (["both", "karpenter on fargate"].includes(compute))
      cluster.fargate = { profiles: { [label]: { namespaces: ["kube-system"] } } };
    if (compute.includes("karpenter")) cluster.addons.karpenter = {};
    else if (hasNodes) cluster.addons["cluster-autoscaler"] = {};
    if (has("private"))
      Object.assign(cluster, { chartMirror: "https://charts.example.com", imageMirror: "mirror.example.com" });
    if (has("gitops"))
      [cluster.addons["argo-cd"], cluster.gitops] = [{}, { repository: "https://git.example.com/a.git" }];
    if (has("sso")) cluster.sso = { permissionSets: { [label.slice(0, 4)]: { groups: ["Ops"], access: "view" } } };
    if (has("policy") && compute !== "fargate") cluster.networkPolicy = { defaultDeny: ["apps"] };
    if (has("logs") && compute !== "fargate") cluster.addons["aws-for-fluent-bit"] = {};
    if (has("pod identity") && !cluster.fargate) cluster.identityMode = "pod-identity";
    if (has("traffic") && !has("private")) {
      cluster.addons["external-dns"] = { domain: "example.com" };
      cluster.traffic = { weight: 1, hosts: { "shop.example.com": { namespace: "apps", service: "shop" } } };
    }
    return {
      "aws:region": "eu-west-1",
      "keelson:clusters": { [name]: cluster, ...(has("twin") && { twin: cluster }) },
    };
  }

  it("has no duplicate URN, and no IAM name or document over its limit", async function () {
    this.timeout(0);
    const everything = ["gitops", "sso", "policy", "traffic", "pod identity", "logs"];
    const property = fc.asyncProperty(combination, async (choice) => {
      const run = await deployed(stackFor(choice));
      const urns = run.resources.map(({ urn }) => urn);
      assert.deepEqual(
        urns.filter((urn, index) => urns.indexOf(urn) !== index),
        [],
      );
      for (const { name, inputs } of run.all(TYPES.role)) {
        const inline = run.all(TYPES.rolePolicy).filter((policy) => policy.inputs.role === `${name}-0a1b2c3`);
        assert.ok(name.length + 8 <= 64 && inputs.assumeRolePolicy.length <= 2048, name);
        assert.ok(inline.map((policy) => policy.inputs.policy).join("").length <= 10240, name);
      }
      for (const { name } of run.all("aws:cloudwatch/eventRule:EventRule")) assert.ok(name.length + 8 <= 64, name);
    });
    const longest = { name: "x".repeat(26), compute: "karpenter", options: everything, label: "karpenter" };
    await fc.assert(property, {
      numRuns: Number(process.env.KEELSON_PROPERTY_RUNS ?? 4),
      examples: [[longest as any]],
    });
  });
});
