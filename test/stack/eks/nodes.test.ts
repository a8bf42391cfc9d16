import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stackOf } from "../../support/stacks";
import { assertRefused, deployed, example, type Run, TYPES } from "./support";

const RULE = "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule";
const S3 = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess";
const SSM = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore";
const fleets = { arena: { image: "example.com/game:1", port: 7654, replicas: 2 } };

const group = (settings: object) => ({ instanceTypes: ["m7i.large"], min: 1, max: 2, ...settings });

/** eks.yaml with no add-ons, and with these groups beside its own. */
const stack = (groups: Record<string, object>, settings: object = {}) =>
  example("eks", (cluster) => {
    Object.assign(cluster, { addons: {}, identities: {} }, settings);
    for (const [name, each] of Object.entries(groups)) cluster.nodeGroups[name] = group(each);
  });

const groupOf = (run: Run, name: string) => run.one(TYPES.nodeGroup, `prod-ng-${name}`).inputs;
const templateOf = (run: Run, name: string) => run.one(TYPES.template, `prod-ng-${name}`).inputs;
const decoded = ({ userData }: any) => Buffer.from(userData, "base64").toString();
const ruleOf = (run: Run, name: string) => {
  const { tags: _, ...rule } = run.one(RULE, `prod-${name}`).inputs;
  return rule;
};

describe("node groups", () => {
  let run: Run;
  before(async () => {
    const config = stack({
      rocket: { os: "bottlerocket", disk: "80GiB", repair: true, maxUnavailable: 2, kubelet: { maxPods: 20 } },
      gpu: { instanceTypes: ["g6.xlarge", "g5.xlarge"], zones: ["eu-west-1c"], policyArns: [S3, SSM] },
      "gpu-rocket": { instanceTypes: ["g5g.xlarge"], os: "bottlerocket" },
      operator: { instanceTypes: ["p5.48xlarge"], devicePlugin: false },
      neuron: { instanceTypes: ["trn1.2xlarge"], userData: { secret: "boot" } },
      mine: { os: "ami-0123abcd", maxUnavailable: "50%" },
      ubuntu: {
        os: { image: "ami-0123abce", family: "other", rootDevice: "/dev/sda1" },
        userData: "#!/bin/sh\njoin\n",
      },
    });
    run = await deployed({ ...config, "keelson:secrets": { boot: "#!/bin/sh\nlogin hunter2\n" } });
  });

  it("run the image that their os and instance types call for", () => {
    const names = ["general", "rocket", "gpu", "gpu-rocket", "operator", "neuron", "mine"];
    assert.deepEqual(
      names.map((name) => [groupOf(run, name).amiType, groupOf(run, name).labels["keelson/device-plugin"]]),
      [
        ["AL2023_x86_64_STANDARD", undefined],
        ["BOTTLEROCKET_x86_64", undefined],
        ["AL2023_x86_64_NVIDIA", "nvidia"],
        ["BOTTLEROCKET_ARM_64_NVIDIA", undefined],
        ["AL2023_x86_64_NVIDIA", undefined],
        ["AL2023_x86_64_NEURON", "neuron"],
        [undefined, undefined],
      ],
    );
  });

  it("get their device plugins, which tolerate every taint", () => {
    const pods = run.objects("DaemonSet").map(({ inputs }: any) => inputs.spec.template.spec);
    assert.deepEqual(pods.map((pod: any) => pod.nodeSelector["keelson/device-plugin"]).sort(), ["neuron", "nvidia"]);
    for (const pod of pods) assert.deepEqual(pod.tolerations, [{ operator: "Exists" }]);
    const [{ subjects }] = run.objects("ClusterRoleBinding").map(({ inputs }: any) => inputs);
    assert.ok(pods.some((pod: any) => pod.serviceAccountName === subjects[0].name));
  });

  it("on Bottlerocket size the data disk, encrypt both, and take TOML", () => {
    const template = templateOf(run, "rocket");
    assert.deepEqual(
      template.blockDeviceMappings.map(({ deviceName, ebs }: any) => [deviceName, ebs.volumeSize, ebs.encrypted]),
      [
        ["/dev/xvda", undefined, "true"],
        ["/dev/xvdb", 80, "true"],
      ],
    );
    assert.equal(decoded(template), "[settings.kubernetes]\nmax-pods = 20\n");
  });

  it("take repair, a pace and zones", () => {
    const { nodeRepairConfig, updateConfig } = groupOf(run, "rocket");
    assert.deepEqual([nodeRepairConfig, updateConfig], [{ enabled: true }, { maxUnavailable: 2 }]);
    assert.deepEqual(groupOf(run, "mine").updateConfig, { maxUnavailablePercentage: 50 });
    assert.deepEqual(groupOf(run, "gpu").subnetIds, ["prod-private-3-id"]);
  });

  it("with policies have a role that no other group has, with each policy once", () => {
    const attached = run.all(TYPES.attachment).filter(({ inputs }: any) => inputs.role.startsWith("prod-ng-gpu"));
    assert.equal(attached.length, 4);
    assert.match(groupOf(run, "gpu").nodeRoleArn, /role\/prod-ng-gpu-/);
    assert.match(groupOf(run, "general").nodeRoleArn, /role\/prod-node-/);
    for (const attachment of attached) run.assertOrder(attachment, run.one(TYPES.nodeGroup, "prod-ng-gpu"));
  });

  it("tell an image of the user's own how to join, and give EKS no version for it", () => {
    const template = templateOf(run, "mine-own-image");
    assert.deepEqual([template.imageId, groupOf(run, "mine").version], ["ami-0123abcd", undefined]);
    assert.deepEqual(JSON.parse(/^spec: (.*)/m.exec(decoded(template))![1]!).cluster, {
      name: "prod",
      apiServerEndpoint: "https://prod.eks.example",
      certificateAuthority: "Q0E=",
      cidr: "172.20.0.0/16",
    });
    const other = templateOf(run, "ubuntu-own-image");
    assert.deepEqual([decoded(other), other.blockDeviceMappings[0].deviceName], ["#!/bin/sh\njoin\n", "/dev/sda1"]);
  });

  it("keep user data secret", () => {
    assert.match(decoded(templateOf(run, "neuron")), /login hunter2/);
    assert.deepEqual(run.one(TYPES.template, "prod-ng-neuron").secretInputs, ["userData"]);
  });

  it("read user data from a file, as Windows saves it", () => {
    const folder = mkdtempSync(join(tmpdir(), "keelson-"));
    writeFileSync(join(folder, "boot.sh"), "\ufeff#!/bin/sh\r\ntrue\r\n");
    const { clusters } = stackOf(stack({ a: { userData: join(folder, "boot.sh") } })) as any;
    rmSync(folder, { recursive: true });
    assert.equal(clusters.prod.nodeGroups.a.userData, "#!/bin/sh\ntrue\n");
  });

  it("warn when a closed VPC has no mirror for a plugin's image", () => {
    const vpc = { cidr: "10.20.0.0/16", internet: false };
    const [warning] = stackOf(stack({ a: { instanceTypes: ["inf2.xlarge"] } }, { vpc })).warnings;
    assert.match(warning!.problem, /device plugin's image is on the internet/);
  });

  it("leave NVIDIA's plugin to its add-on, and pull a plugin from the image mirror", () => {
    const plugins = (settings: object) =>
      stackOf(stack({ a: { instanceTypes: ["g6.xlarge"] } }, settings)).plans.prod!.workloads.filter(
        ({ name }) => name === "keelson-device-plugins",
      );
    assert.deepEqual(plugins({ addons: { "nvidia-device-plugin": {} } }), []);
    assert.match(JSON.stringify(plugins({ imageMirror: "mirror.example" })), /"mirror\.example\/nvcr\.io\/nvidia\//);
  });
});

describe("the nodes' network", () => {
  it("admits each of nodeRules, and each webhook by a rule that none for its one port collides with", async () => {
    const nodeRules = [
      { from: "10.50.0.0/16", ports: "30000-32767", protocol: "tcp", description: "VPN" },
      { from: "sg-0123abcd", protocol: "all" },
      { from: "pl-0123abcd", ports: 53, protocol: "udp" },
      { from: "2001:db8::/32", protocol: "icmp" },
      { from: "control-plane", ports: 8081 },
      { from: "control-plane", ports: 9443 },
    ];
    const addons = { agones: { fleets }, "cert-manager": { values: { webhook: { securePort: 10270 } } } };
    const run = await deployed(stack({}, { nodeRules, addons }));
    const securityGroupId = "prod-nodes-id";
    const tcp = (fromPort: number, toPort = fromPort) => ({ securityGroupId, ipProtocol: "tcp", fromPort, toPort });
    assert.deepEqual(ruleOf(run, "nodes-tcp-30000-32767-from-10.50.0.0/16"), {
      ...tcp(30000, 32767),
      cidrIpv4: "10.50.0.0/16",
      description: "VPN",
    });
    assert.deepEqual(ruleOf(run, "nodes-all-from-sg-0123abcd"), {
      securityGroupId,
      ipProtocol: "-1",
      referencedSecurityGroupId: "sg-0123abcd",
    });
    assert.equal(ruleOf(run, "nodes-udp-53-from-pl-0123abcd").prefixListId, "pl-0123abcd");
    assert.equal(ruleOf(run, "nodes-icmp-from-2001:db8::/32").ipProtocol, "icmpv6");
    for (const ports of [[8081], [8081, 8082], [9443], [10270, 10271]]) {
      assert.deepEqual(ruleOf(run, `nodes-${ports.join("-")}`), {
        ...tcp(ports[0]!, ports[1]),
        referencedSecurityGroupId: "prod-control-plane-id",
      });
    }
    const release = run.all(TYPES.release).find(({ inputs }: any) => inputs.name === "cert-manager");
    run.assertOrder(run.one(RULE, "prod-nodes-10270-10271"), release);
    assert.ok(run.all(RULE).every(({ inputs }: any) => inputs.cidrIpv4 !== "0.0.0.0/0"));
  });

  it("warns that players cannot reach Agones, unless a group is public or a rule admits them", () => {
    const warnings = (groups: Record<string, object>, nodeRules: object[] = []) =>
      stackOf(stack(groups, { addons: { agones: { fleets } }, nodeRules })).warnings.map(({ problem }) => problem);
    assert.match(warnings({}, [{ from: "10.0.0.0/8", ports: 7000 }]).join(), /^no node group is public/);
    assert.deepEqual(warnings({ games: { public: true } }), []);
    assert.deepEqual(warnings({}, [{ from: "10.0.0.0/8", ports: "7000-8000", protocol: "udp" }]), []);
  });

  it("puts game servers on a public group, and opens their ports there alone", async () => {
    const agones = { fleets, values: { gameservers: { maxPort: 7100 } } };
    const run = await deployed(stack({ games: { public: true, taints: [{ key: "games" }] } }, { addons: { agones } }));
    const { subnetIds, labels } = groupOf(run, "games");
    assert.deepEqual(subnetIds, ["prod-public-1-id", "prod-public-2-id", "prod-public-3-id"]);
    for (const { name, inputs } of run.all(TYPES.subnet)) assert.equal(inputs.mapPublicIpOnLaunch, /public/.test(name));
    assert.deepEqual(templateOf(run, "games").vpcSecurityGroupIds, ["prod-nodes-id", "prod-public-nodes-id"]);
    assert.deepEqual(templateOf(run, "general").vpcSecurityGroupIds, ["prod-nodes-id"]);
    const open = run.all(RULE).filter(({ inputs }: any) => inputs.cidrIpv4 === "0.0.0.0/0");
    assert.deepEqual(
      open.map(({ inputs: rule }: any) => [rule.securityGroupId, rule.ipProtocol, rule.fromPort, rule.toPort]),
      [["prod-public-nodes-id", "udp", 7000, 7100]],
    );
    const { nodeSelector, tolerations } = run.objects("Fleet")[0].inputs.spec.template.spec.template.spec;
    assert.deepEqual([nodeSelector, tolerations], [labels, [{ key: "games", operator: "Exists" }]]);
    run.assertOrder(run.one("aws:ec2/route:Route", "prod-public"), run.one(TYPES.nodeGroup, "prod-ng-games"));
  });

  it("finds a group's subnets in an existing VPC, and refuses those that will not do", async () => {
    const ids = (...endings: string[]) => endings.map((ending) => `subnet-000000${ending}`);
    const vpc = { id: "vpc-0123abcd", privateSubnets: ids("0a", "0b"), publicSubnets: ids("1a", "1b") };
    const getSubnet = ({ id }: any) => ({
      id,
      vpcId: vpc.id,
      availabilityZone: `eu-west-1${id.at(-1)}`,
      mapPublicIpOnLaunch: id.endsWith("1a"),
    });
    const deploy = (settings: object) => deployed(stack({ a: settings }, { vpc }), { getSubnet });
    assert.deepEqual(groupOf(await deploy({ public: true, zones: ["eu-west-1a"] }), "a").subnetIds, ids("1a"));
    await assert.rejects(deploy({ public: true }), /subnet-0000001b gives instances no public address/);
    await assert.rejects(deploy({ zones: ["eu-west-1c"] }), /no private subnet there[^]*eu-west-1a, eu-west-1b\./);
  });

  it("with prefix delegation sets the CNI first, and raises the limit on pods", async () => {
    const groups = { tiny: { instanceTypes: ["t3.micro"] }, own: { kubelet: { maxPods: 200 } } };
    const run = await deployed(stack(groups, { prefixDelegation: true, addons: { karpenter: {} } }));
    const cni = run.one(TYPES.addon, "prod-vpc-cni");
    assert.equal(JSON.parse(cni.inputs.configurationValues).env.ENABLE_PREFIX_DELEGATION, "true");
    run.assertOrder(cni, run.one(TYPES.nodeGroup, "prod-ng-general"));
    const limits = ["general", "tiny", "own"].map((name) => /"maxPods":(\d+)/.exec(decoded(templateOf(run, name)))![1]);
    assert.deepEqual(limits, ["110", "34", "200"]);
    assert.equal(run.objects("EC2NodeClass")[0].inputs.spec.kubelet.maxPods, 110);
  });

  it("with IPv6 has ranges, a way out that lets nothing in, and a CNI that may assign addresses", async () => {
    const endpoint = { publicCidrs: ["203.0.113.0/24", "2001:db8:1::/48"], privateCidrs: ["2001:db8:2::/48"] };
    const own = { os: { image: "ami-0123abcd", family: "bottlerocket" } };
    const run = await deployed(stack({ own }, { ipFamily: "ipv6", endpoint }));
    assert.equal(run.one(TYPES.cluster).inputs.ipFamily, "ipv6");
    assert.deepEqual(
      run
        .all(TYPES.subnet)
        .map(({ inputs }: any) => inputs.assignIpv6AddressOnCreation && inputs.ipv6CidrBlock)
        .sort(),
      ["100", "101", "102", "108", "109", "10a"].map((part) => `2001:db8:0:${part}::/64`),
    );
    const route = (name: string) => run.one("aws:ec2/route:Route", `prod-${name}-ipv6`);
    assert.deepEqual(
      [route("private-2").inputs.egressOnlyGatewayId, route("private-2").inputs.gatewayId],
      ["prod-id", undefined],
    );
    assert.equal(route("public").inputs.gatewayId, "prod-public-id");
    run.assertOrder(route("private-2"), run.one(TYPES.nodeGroup, "prod-ng-general"));
    assert.equal(ruleOf(run, "api-from-2001:db8:2::/48").cidrIpv6, "2001:db8:2::/48");
    assert.ok(run.resources.some(({ type, inputs }: any) => /Egress/.test(type) && inputs.cidrIpv6 === "::/0"));
    assert.match(run.one(TYPES.rolePolicy, "prod-vpc-cni/ipv6").inputs.policy, /ec2:AssignIpv6Addresses/);
    assert.ok(!run.all(TYPES.attachment).some(({ inputs }: any) => /CNI/.test(inputs.policyArn)));
    assert.match(decoded(templateOf(run, "own-own-image")), /cluster-dns-ip = "fd00:ec2::a"/);
  });
});

describe("add-ons on EKS", () => {
  const valuesOf = (config: any, addon: string) =>
    (stackOf(config).plans.prod ?? Object.values(stackOf(config).plans)[0])!.workloads
      .find(({ name }) => name === addon)!
      .steps.flatMap((step): any[] => (step.kind === "release" ? [step.values] : []))[0];

  it("leave the kubelet's port alone wherever their namespace is on Fargate", () => {
    const addons = { "metrics-server": {}, "cert-manager": {} };
    const mixed = (...namespaces: string[]) => stack({}, { addons, fargate: { profiles: { some: { namespaces } } } });
    assert.equal(valuesOf(mixed("kube-*"), "metrics-server").containerPort, 10251);
    assert.equal(valuesOf(mixed("cert-manager"), "metrics-server").containerPort, undefined);
    assert.equal(valuesOf(mixed("cert-manager"), "cert-manager").webhook.securePort, 10260);
  });

  it("listen on IPv6, and ask for a load balancer that has it, where pods have no other address", () => {
    const addons = { "aws-for-fluent-bit": {}, "fluent-bit": {}, traefik: {}, "aws-load-balancer-controller": {} };
    const settings = (ipFamily: string) => {
      const of = (addon: string) => valuesOf(stack({}, { addons, ipFamily }), addon);
      return [
        of("aws-for-fluent-bit").service?.extraService,
        of("fluent-bit").config.service,
        of("traefik").service.annotations,
      ];
    };
    const [aws, own, annotations] = settings("ipv6");
    assert.match(aws, /^HTTP_Listen \[::\]$/m);
    assert.match(own, /^\[SERVICE\]\n( {4}.*\n)* {4}HTTP_Listen \[::\]\n/);
    assert.deepEqual(annotations, { "service.beta.kubernetes.io/aws-load-balancer-ip-address-type": "dualstack" });
    assert.deepEqual(settings("ipv4"), [undefined, undefined, undefined]);
  });

  it("run NVIDIA's plugin and its discovery on a group with any taint", () => {
    const gpu = { instanceTypes: ["g6.xlarge"], taints: [{ key: "dedicated", value: "gpu" }] };
    const values = valuesOf(stack({ gpu }, { addons: { "nvidia-device-plugin": {} } }), "nvidia-device-plugin");
    assert.deepEqual([values.tolerations, values.nfd.worker.tolerations], Array(2).fill([{ operator: "Exists" }]));
    assert.match(JSON.stringify(values.nfd.worker.affinity), /"operator":"NotIn","values":\["fargate"\]/);
  });

  it("take Agones's images from the mirror in a closed VPC, and run no hook from Docker Hub", () => {
    const closed = valuesOf(
      example("eks-private", (cluster) => (cluster.addons.agones = {})),
      "agones",
    ).agones;
    assert.equal(closed.crds.cleanupOnDelete, false);
    assert.match(closed.image.registry, /amazonaws\.com.*\/us-docker\.pkg\.dev\/agones-images\/release$/);
    assert.equal(valuesOf(stack({}, { addons: { agones: {} } }), "agones").agones.crds, undefined);
  });
});

describe("check refuses", () => {
  const other = { image: "ami-0123abcd", family: "other", rootDevice: "/dev/sda1" };
  const groups: [object, RegExp][] = [
    [{ os: "ubuntu" }, /a\.os: not a system that Keelson knows\. Write al2023/],
    [{ os: { image: "ubuntu" } }, /a\.os\.image: not the id/],
    [{ os: "ami-0123abcd", releaseVersion: "1.35.2-20260901" }, /releaseVersion: names a release of EKS's/],
    [{ os: "bottlerocket", releaseVersion: "1.35.2-20260901" }, /releaseVersion: a release of Amazon Linux/],
    [{ os: other }, /a\.userData: is required/],
    [{ os: { ...other, rootDevice: undefined }, userData: "#!/bin/sh" }, /os\.rootDevice: is required/],
    [{ os: other, userData: "#!/bin/sh", kubelet: { maxPods: 9 } }, /a\.kubelet: has no effect/],
    [{ os: "bottlerocket", userData: "#!/bin/sh\ntrue" }, /userData: line 1: not the TOML that Bottlerocket takes/],
    [{ userData: "[settings.kubernetes]\nmax-pods = 9" }, /a\.userData: line \d/],
    [{ userData: "missing.sh" }, /a\.userData: .*no/],
    [{ userData: `#!/bin/sh\n${"#".repeat(16_300)}` }, /userData: more than the 16 KiB/],
    [{ kubelet: { maxPod: 9 } }, /kubelet\.maxPod: unknown key\. Did you mean maxPods/],
    [{ kubelet: { imageGCHighThresholdPercent: 70 } }, /80 is not below the high threshold, 70/],
    [{ kubelet: { evictionSoft: { "memory.available": "1Gi" } } }, /has no grace period/],
    [{ kubelet: { shutdownGracePeriod: "20s" } }, /shutdownGracePeriod: shorter than the 30s/],
    [{ kubelet: { shutdownGracePeriod: "1m5s", shutdownGracePeriodCriticalPods: "70s" } }, /Pods: longer than/],
    [{ zones: ["us-east-1a"] }, /zones\[0\]: not in eu-west-1/],
    [{ policyArns: [S3, S3] }, /policyArns\[1\]: listed twice/],
    [{ maxUnavailable: "0%" }, /maxUnavailable: not a pace/],
    [{ maxUnavailable: 101 }, /maxUnavailable: not a pace/],
  ];
  for (const [settings, pattern] of groups) {
    it(`a group with ${JSON.stringify(settings).slice(0, 90)}`, () => assertRefused(stack({ a: settings }), pattern));
  }

  const rule = { from: "10.0.0.0/8", ports: 80 };
  const clusters: [settings: object, group: object, RegExp][] = [
    [{ nodeRules: [{ ...rule, ports: "90-80" }] }, {}, /nodeRules\[0\]\.ports: not a port or a range/],
    [{ nodeRules: [{ ...rule, ports: 65_536 }] }, {}, /nodeRules\[0\]\.ports: not a port or a range/],
    [{ nodeRules: [{ ...rule, from: "10.0.0.1/8" }] }, {}, /from: not the start of its range\. Write 10\.0\.0\.0\/8/],
    [{ nodeRules: [{ ...rule, from: "office" }] }, {}, /from: not a source of traffic/],
    [{ nodeRules: [{ from: rule.from }] }, {}, /ports: missing/],
    [{ nodeRules: [{ ...rule, protocol: "all" }] }, {}, /ports: has no meaning for all/],
    [{ nodeRules: [rule, { ...rule, ports: "80-80", protocol: "tcp" }] }, {}, /nodeRules\[1\]: listed twice/],
    [{ prefixDelegation: true }, { instanceTypes: ["t2.large"] }, /too old for prefix delegation/],
    [{ prefixDelegation: true, vpc: { cidr: "10.20.0.0/22" } }, { public: true }, /cidr: its public subnets are too/],
    [{ ipFamily: "ipv6", serviceCidr: "172.20.0.0/16" }, {}, /serviceCidr: EKS chooses/],
    [{ ipFamily: "ipv6", prefixDelegation: false }, {}, /always uses prefixes/],
    [{ endpoint: { publicCidrs: ["2001:db8::/32"] } }, {}, /publicCidrs\[0\]: not IPv4/],
    [{ vpc: { cidr: "10.20.0.0/16", internet: false } }, { public: true }, /public: needs the internet gateway/],
    [
      { vpc: { cidr: "10.20.0.0/16", zones: ["eu-west-1a", "eu-west-1b"] } },
      { zones: ["eu-west-1c"] },
      /not one of the VPC's zones/,
    ],
  ];
  for (const [settings, each, pattern] of clusters) {
    it(JSON.stringify(settings), () => assertRefused(stack({ a: each }, settings), pattern));
  }
});
