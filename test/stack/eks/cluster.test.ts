import assert from "node:assert/strict";
import * as yaml from "yaml";
import { ACCOUNT, issuerOf } from "../../../testing/aws";
import { allows, assumeWithToken } from "../../support/iam";
import { deployed, example, type Run, TYPES } from "./support";

describe("eks.yaml", () => {
  let run: Run;
  before(async () => {
    const config = example("eks", (cluster, config) => {
      cluster.tags = { team: "platform" };
      config["aws:defaultTags"] = { tags: { owner: "ops" } };
    });
    run = await deployed(config);
  });

  it("keeps its URNs", () => {
    const urns = run.resources.map(({ type, name }) => `${type.split(":").at(-1)} ${name}`);
    for (const urn of [
      "Network prod",
      "Vpc prod",
      "Subnet prod-private-1",
      "Subnet prod-public-3",
      "NatGateway prod-nat-2",
      "ControlPlane prod",
      "Key prod",
      "LogGroup prod",
      "OpenIdConnectProvider prod",
      "SecurityGroup prod-nodes",
      "Role prod-control-plane",
      "Role prod-node",
      "Role prod-id-reports",
      "Role prod-cluster-autoscaler",
      "NodeGroup prod-ng-general",
      "Addon prod-vpc-cni",
      "Connection prod",
      "Teardown prod",
    ]) {
      assert.ok(urns.includes(urn), urn);
    }
    assert.match(run.one(TYPES.cluster).urn, /keelson:eks:ControlPlane\$eks:index:Cluster::prod$/);
    assert.match(run.one(TYPES.accessEntry).name, /^prod-platform-[0-9a-f]{6}$/);
  });

  it("confines eks.Cluster to a private, encrypted and logged control plane", () => {
    const { inputs } = run.one(TYPES.cluster);
    assert.equal(inputs.authenticationMode, "API");
    assert.deepEqual([inputs.endpointPrivateAccess, inputs.endpointPublicAccess], [true, undefined]);
    assert.deepEqual(inputs.publicAccessCidrs, ["203.0.113.0/24"]);
    assert.deepEqual(inputs.enabledClusterLogTypes, ["api", "audit", "authenticator"]);
    assert.equal(inputs.encryptionConfigKeyArn, `arn:aws:kms:eu-west-1:${ACCOUNT}:key/prod-0a1b2c3`);
    assert.equal(run.one("aws:kms/key:Key").inputs.enableKeyRotation, true);
    assert.deepEqual(
      run.all("aws:cloudwatch/logGroup:LogGroup").map(({ inputs }) => inputs.retentionInDays),
      [90, 90],
    );
  });

  it("runs encrypted nodes in the private subnets, with metadata closed to pods", () => {
    const { metadataOptions, blockDeviceMappings } = run.one(TYPES.template).inputs;
    assert.deepEqual([metadataOptions.httpTokens, metadataOptions.httpPutResponseHopLimit], ["required", 1]);
    assert.equal(blockDeviceMappings[0].ebs.encrypted, "true");
    const group = run.one(TYPES.nodeGroup);
    assert.deepEqual(group.inputs.subnetIds, ["prod-private-1-id", "prod-private-2-id", "prod-private-3-id"]);
    assert.deepEqual(group.inputs.scalingConfig, { minSize: 3, maxSize: 10, desiredSize: 5 });
    assert.deepEqual(group.ignoreChanges, ["scalingConfig.desiredSize"]);
  });

  it("orders the CNI and its permissions, nodes, CoreDNS, the provider and the add-ons", () => {
    const nodes = run.one(TYPES.nodeGroup);
    const controller = run.one(TYPES.release, "prod/aws-load-balancer-controller");
    run.assertOrder(
      run.one(TYPES.attachment, "prod-vpc-cni/aws/policy/AmazonEKS_CNI_Policy"),
      run.one(TYPES.addon, "prod-vpc-cni"),
      nodes,
      run.one(TYPES.addon, "prod-coredns"),
      run.one(TYPES.provider),
      controller,
      run.one(TYPES.release, "prod/argo-cd"),
      run.one(TYPES.teardown),
    );
    for (const gateway of run.all(TYPES.nat)) run.assertOrder(gateway, nodes);
    run.assertOrder(run.one(TYPES.accessPolicy), run.one(TYPES.provider));
    run.assertOrder(
      run.one(TYPES.rolePolicy, "prod-aws-load-balancer-controller/aws-load-balancer-controller"),
      controller,
    );
    run.assertOrder(
      run.one(TYPES.attachment, "prod-control-plane/aws/policy/AmazonEKSClusterPolicy"),
      run.one(TYPES.cluster),
    );
  });

  it("lets each role be assumed by its own service account, and by no other namespace, name, audience or cluster", () => {
    const { oidcProviderArn: provider, oidcIssuer: issuer } = run.outputs.clusters.prod;
    const accounts = {
      "id-reports": "apps:reports",
      "vpc-cni": "kube-system:aws-node",
      "aws-ebs-csi-driver": "kube-system:ebs-csi-controller-sa",
      "aws-load-balancer-controller": "kube-system:aws-load-balancer-controller",
      "aws-for-fluent-bit": "kube-system:aws-for-fluent-bit",
      "cluster-autoscaler": "kube-system:cluster-autoscaler",
    };
    for (const [role, account] of Object.entries(accounts)) {
      const trust = run.one(TYPES.role, `prod-${role}`).inputs.assumeRolePolicy;
      assert.ok(allows(trust, assumeWithToken(provider, issuer, account)), role);
      assert.ok(!allows(trust, assumeWithToken(provider, issuer, account.replace(/.*:/, "other:"))));
      assert.ok(!allows(trust, assumeWithToken(provider, issuer, `${account}-2`)));
      assert.ok(!allows(trust, assumeWithToken(provider, issuer, account, "vault")));
      assert.ok(!allows(trust, assumeWithToken(provider.replace("PROD", "DEV"), issuerOf("dev"), account)));
    }
  });

  it("gives each controller its region, cluster and role", () => {
    const { region, vpcId, clusterName, serviceAccount } = run.values("aws-load-balancer-controller");
    assert.deepEqual([region, vpcId, clusterName], ["eu-west-1", "prod-id", "prod"]);
    assert.match(serviceAccount.annotations["eks.amazonaws.com/role-arn"], /role\/prod-aws-load-balancer-controller-/);
    const logs = run.values("aws-for-fluent-bit").cloudWatchLogs;
    assert.deepEqual([logs.region, logs.logGroupName], ["eu-west-1", "/aws/eks/prod/containers"]);
    assert.equal(run.values("cluster-autoscaler").image.tag, "v1.35.0");
    const unfilled = run.resources.filter(({ inputs }) => JSON.stringify(inputs).includes("known after up"));
    assert.deepEqual(
      unfilled.map(({ name }) => name),
      [],
    );
  });

  it("tags everything that takes tags, and what launch templates and controllers make", () => {
    const untaggable = /:(Route|RouteTableAssociation|Tag|RolePolicy|RolePolicyAttachment|AccessPolicyAssociation)$/;
    for (const { type, name, inputs } of run.resources.filter(
      ({ type }) => /^(aws|eks):/.test(type) && !untaggable.test(type),
    )) {
      assert.equal(inputs.tags?.team, "platform", `${type} ${name}`);
    }
    const all = { team: "platform", owner: "ops", "keelson:cluster": "prod" };
    for (const { tags } of run.one(TYPES.template).inputs.tagSpecifications)
      assert.deepEqual(tags, { ...all, Name: "prod-ng-general" });
    assert.deepEqual(run.values("aws-load-balancer-controller").defaultTags, all);
    assert.deepEqual(
      JSON.parse(run.one(TYPES.addon, "prod-aws-ebs-csi-driver").inputs.configurationValues).controller.extraVolumeTags,
      all,
    );
  });

  it("exports its network, issuer, roles and a secret kubeconfig with no token", () => {
    const { kind, vpcId, publicSubnetIds, securityGroups, identities, kubeconfig } = run.outputs.clusters.prod;
    assert.deepEqual([kind, vpcId, publicSubnetIds.length], ["eks", "prod-id", 3]);
    assert.deepEqual(Object.keys(securityGroups), ["controlPlane", "nodes", "primary"]);
    assert.equal(identities.reports.roleArn, `arn:aws:iam::${ACCOUNT}:role/prod-id-reports-0a1b2c3`);
    assert.deepEqual(Object.keys(yaml.parse(kubeconfig).users[0].user), ["exec"]);
    assert.deepEqual(run.one(TYPES.provider).secretInputs, ["kubeconfig"]);
    assert.equal(run.one(TYPES.provider).inputs.clusterIdentifier, issuerOf("prod"));
  });
});

describe("an EKS cluster's options", () => {
  let run: Run;
  const viewer = `arn:aws-cn:iam::${ACCOUNT}:user/ann`;
  before(async () => {
    const config = example("eks", (cluster, config) => {
      config["aws:profile"] = "china";
      config["aws:assumeRoles"] = [{ roleArn: `arn:aws-cn:iam::${ACCOUNT}:role/deploy` }];
      Object.assign(cluster, {
        protect: true,
        identityMode: "pod-identity",
        vpc: { id: "vpc-0123abcd", privateSubnets: ["subnet-0000000a", "subnet-0000000b"] },
        admins: [`arn:aws-cn:iam::${ACCOUNT}:role/team/ci`],
        viewers: [viewer],
        editors: [{ principal: viewer, namespaces: ["apps"] }],
        identities: { reports: { namespace: "apps", policies: { read: [{ Action: "s3:GetObject", Resource: "*" }] } } },
        nodeGroups: {
          arm: { instanceTypes: ["m7g.large", "c6gn.large"], capacity: "spot", min: 1, max: 2, autoscaled: false },
          fenced: { instanceTypes: ["g4dn.xlarge"], min: 0, max: 2, labels: { gpu: true }, taints: [{ key: "gpu" }] },
        },
      });
    });
    run = await deployed(config, {
      getPartition: () => ({ partition: "aws-cn", dnsSuffix: "amazonaws.com.cn" }),
      getRegion: () => ({ region: "cn-north-1" }),
      getCallerIdentity: () => ({ accountId: ACCOUNT, arn: `arn:aws-cn:sts::${ACCOUNT}:assumed-role/ci/run-7` }),
      getSubnet: ({ id }) => ({ id, vpcId: "vpc-0123abcd", availabilityZone: `cn-north-1${id.at(-1)}` }),
    });
  });

  it("hard-codes no partition in a policy", () => {
    const policies = run.resources.flatMap(({ inputs }) => inputs.policy ?? inputs.policyArn ?? []);
    assert.doesNotMatch(policies.filter((policy) => !policy.includes("kms:Encrypt")).join(), /arn:aws:|eu-west-1/);
    assert.match(run.one(TYPES.role, "prod-node").inputs.assumeRolePolicy, /ec2\.amazonaws\.com\.cn/);
  });

  it("declares no network in an existing VPC", () => {
    assert.deepEqual(run.all(TYPES.subnet), []);
    assert.deepEqual(run.one(TYPES.cluster).inputs.subnetIds, ["subnet-0000000a", "subnet-0000000b"]);
  });

  it("makes no second access entry for the creator, and one entry for a principal with two grants", () => {
    assert.equal(run.one(TYPES.accessEntry).inputs.principalArn, viewer);
    const grants = run
      .all(TYPES.accessPolicy)
      .map(({ inputs }) => [inputs.policyArn.split("/")[1], inputs.accessScope]);
    assert.deepEqual(Object.fromEntries(grants), {
      AmazonEKSEditPolicy: { type: "namespace", namespaces: ["apps"] },
      AmazonEKSViewPolicy: { type: "cluster" },
    });
  });

  it("makes Arm, Spot and tainted groups", () => {
    const arm = run.one(TYPES.nodeGroup, "prod-ng-arm");
    assert.deepEqual(
      [arm.inputs.amiType, arm.inputs.capacityType, arm.ignoreChanges],
      ["AL2023_ARM_64_STANDARD", "SPOT", []],
    );
    const { amiType, labels, taints } = run.one(TYPES.nodeGroup, "prod-ng-fenced").inputs;
    assert.deepEqual(
      [amiType, labels, taints],
      [
        "AL2023_x86_64_NVIDIA",
        { gpu: "true", "keelson/device-plugin": "nvidia" },
        [{ key: "gpu", effect: "NO_SCHEDULE" }],
      ],
    );
  });

  it("pins Pod Identity to one account of one cluster, and starts no pod before its association", () => {
    const trust = run.one(TYPES.role, "prod-id-reports").inputs.assumeRolePolicy;
    const from = (cluster: string, namespace: string, account: string) => ({
      action: "sts:AssumeRole",
      principal: "pods.eks.amazonaws.com",
      context: {
        "aws:RequestTag/eks-cluster-arn": `arn:aws-cn:eks:cn-north-1:${ACCOUNT}:cluster/${cluster}`,
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": account,
      },
    });
    const requests = [
      from("prod", "apps", "reports"),
      from("dev", "apps", "reports"),
      from("prod", "web", "reports"),
      from("prod", "apps", "web"),
    ];
    assert.deepEqual(
      requests.map((request) => allows(trust, request)),
      [true, false, false, false],
    );
    const association = run.one("aws:eks/podIdentityAssociation:PodIdentityAssociation", "prod-cluster-autoscaler");
    for (const earlier of [association, run.one(TYPES.addon, "prod-eks-pod-identity-agent")]) {
      run.assertOrder(earlier, run.one(TYPES.release, "prod/cluster-autoscaler"));
    }
    assert.equal(
      run.objects("ServiceAccount")[0]!.inputs.metadata.annotations["eks.amazonaws.com/role-arn"],
      undefined,
    );
    assert.ok(allows(run.one(TYPES.rolePolicy, "prod-id-reports/read").inputs.policy, { action: "s3:GetObject" }));
  });

  it("puts the stack's profile and role in the kubeconfig", () => {
    const { args } = yaml.parse(run.outputs.clusters.prod.kubeconfig).users[0].user.exec;
    assert.match(args.join(" "), /--region cn-north-1 .*--profile china --role-arn arn:aws-cn:iam::\d+:role\/deploy$/);
  });

  it("protects the control plane and the teardown, and leaves node groups free to change", () => {
    assert.deepEqual(
      run.resources
        .filter(({ protect }) => protect)
        .map(({ type }) => type)
        .sort(),
      [TYPES.cluster, TYPES.teardown],
    );
    assert.equal(run.one(TYPES.cluster).inputs.deletionProtection, true);
  });

  it("makes only AWS resources with manageKubernetes off, without asking where the deployer is", async () => {
    const config = example("eks", (cluster) =>
      Object.assign(cluster, { manageKubernetes: false, endpoint: {}, addons: {} }),
    );
    const awsOnly = await deployed(config, { locateDeployer: () => assert.fail("asked") });
    assert.deepEqual(
      awsOnly.resources.filter(({ type }) => type.includes("kubernetes")),
      [],
    );
    assert.equal(awsOnly.one(TYPES.cluster).inputs.endpointPublicAccess, false);
    assert.equal(awsOnly.one(TYPES.teardown).inputs.kubeconfig, undefined);
    assert.ok(awsOnly.outputs.clusters.prod.identities.reports.roleArn);
  });
});
