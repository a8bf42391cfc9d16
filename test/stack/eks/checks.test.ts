import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { EXAMPLES, mistakesIn } from "../../support/stacks";
import { assertRefused, example } from "./support";

type Case = [what: string, change: (cluster: any, config: any) => unknown, expected: RegExp];

function refuses(name: string, cases: Case[]) {
  describe(`check, on ${name}.yaml,`, () => {
    for (const [what, change, expected] of cases)
      it(`refuses ${what}`, () => assertRefused(example(name, change), expected));
  });
}

const green = (config: any) => config["keelson:clusters"].green;
const daemonSet = { apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "agent", namespace: "apps" } };
const large = [{ Action: "s3:GetObject", Resource: Array(400).fill("arn:aws:s3:::example-bucket/*") }];

// prettier-ignore
refuses("eks", [
  ["a version that is a number", (c) => (c.version = 1.3), /version: a number.*"1\.30"/],
  ["a version with a patch", (c) => (c.version = "v1.35.2"), /not an EKS version.*"1\.35"/],
  ["no region", (_, config) => delete config["aws:region"], /aws:region: is required/],
  ["a VPC that is too small", (c) => (c.vpc.cidr = "10.20.0.0/24"), /too small.*\/22/],
  ["a VPC that is too large", (c) => (c.vpc.cidr = "10.0.0.0/8"), /larger than AWS allows/],
  ["a range with host bits", (c) => (c.vpc.cidr = "10.20.1.0/16"), /Write 10\.20\.0\.0\/16/],
  ["Services that overlap the VPC", (c) => (c.serviceCidr = "10.20.128.0/20"), /serviceCidr: overlaps 10\.20\.0\.0\/16/],
  ["one zone", (c) => (c.vpc.zones = 1), /at least two zones/],
  ["a zone of another region", (c) => (c.vpc.zones = ["eu-west-1a", "us-east-1b"]), /zones\[1\]: not in eu-west-1/],
  ["an existing VPC with one subnet", (c) => (c.vpc = { id: "vpc-0123abcd", privateSubnets: ["subnet-0123abcd"] }), /two zones/],
  ["a private range on the public endpoint", (c) => (c.endpoint.publicCidrs = ["192.168.1.0/24"]), /move this to `privateCidrs`/],
  ["an endpoint that admits nobody", (c) => delete c.endpoint, /admits nobody.*manageKubernetes/],
  ["min above max", (c) => (c.nodeGroups.general.min = 11), /general\.min: above max/],
  ["desired above max", (c) => (c.nodeGroups.general.desired = 11), /from 3 to 10/],
  ["x86 and Arm in one group", (c) => c.nodeGroups.general.instanceTypes.push("m7g.large"), /mixes x86 and Arm/],
  ["only tainted nodes", (c) => (c.nodeGroups.general.taints = [{ key: "gpu" }]), /CoreDNS.*nowhere to run/],
  ["a malformed administrator", (c) => (c.admins = ["arn:aws:iam::1111:role/x"]), /admins\[0\]: not the ARN/],
  ["a session as administrator", (c) => (c.admins = ["arn:aws:sts::111122223333:assumed-role/x/y"]), /name its role/],
  ["a malformed policy", (c) => (c.identities.reports.policyArns = ["AmazonS3ReadOnlyAccess"]), /not the ARN of an IAM policy/],
  ["MetalLB", (c) => (c.addons.metallb = { addresses: ["192.0.2.0/28"] }), /cannot work on AWS/],
  ["a cluster's name too long for IAM", (c) => (c.name = "a".repeat(27)), /too long for IAM.*at most 26/],
  ["an identity's name too long for IAM", (c) => (c.identities["r".repeat(48)] = { namespace: "a" }), /too long for IAM.*at most 47/],
  ["inline policies too large for IAM", (c) => (c.identities.reports.policies = { large }), /IAM allows a role 10240/],
  ["a statement with no resource", (c) => (c.identities.reports.policies = { p: [{ Action: "s3:*" }] }), /Give Resource/],
  ["two roles for one account", (c) => (c.identities.twin = { namespace: "apps", serviceAccount: "reports" }), /apps.reports twice/],
  ["a rename that would make a new cluster", (c) => (c.renamedFrom = "old"), /Add `name: old`/],
  ["add-ons without the API server", (c) => (c.manageKubernetes = false), /addons: needs the API server/],
  ["two autoscalers", (c) => (c.addons.karpenter = {}), /Keep one of the two/],
]);

// prettier-ignore
refuses("eks-fargate", [
  ["network policy", (c) => (c.networkPolicy = {}), /no network policy on Fargate/],
  ["a DaemonSet add-on", (c) => (c.addons["aws-for-fluent-bit"] = {}), /DaemonSet/],
  ["a DaemonSet manifest", (c) => (c.manifests = { agent: { objects: [daemonSet] } }), /manifests\.agent: holds a DaemonSet/],
  ["Pod Identity", (c) => (c.identityMode = "pod-identity"), /needs an agent/],
  ["Cluster Autoscaler", (c) => (c.addons["cluster-autoscaler"] = {}), /the cluster has none/],
  ["an add-on that no profile takes", (c) => (c.addons["argo-cd"] = {}), /pods in argocd have nowhere to run/],
  ["no profile for CoreDNS", (c) => delete c.fargate.profiles.system, /pods in kube-system have nowhere to run/],
  ["Karpenter when every pod goes to Fargate", (c) => Object.assign(c, { fargate: {}, addons: { karpenter: {} } }), /stay empty/],
]);

// prettier-ignore
refuses("eks-private", [
  ["a public chart repository", (c) => Object.assign(c, { chartMirror: undefined, addons: { "metrics-server": {} } }), /Set `chartMirror`/],
  ["public images", (c) => delete c.imageMirror, /imageMirror: is required/],
  ["a public Git repository", (c) => Object.assign(c, { addons: { "argo-cd": {} }, gitops: { repository: "https://github.com/a/b" } }), /no route/],
  ["ExternalDNS", (c) => (c.addons["external-dns"] = { domain: "example.com" }), /Route 53/],
  ["NAT", (c) => (c.vpc.nat = "single"), /vpc\.nat/],
]);

refuses("eks-karpenter", [
  ["Karpenter with nowhere to run", (c) => delete c.nodeGroups, /Karpenter has nowhere to run/],
]);
refuses("eks-karpenter", [
  ["an add-on when every node is tainted", (c) => delete c.addons.karpenter, /every node is tainted/],
]);
refuses("eks-gitops", [["GitOps without Argo CD", (c) => delete c.addons["argo-cd"], /needs Argo CD/]]);
refuses("eks-network-policy", [
  ["closing kube-system", (c) => c.networkPolicy.defaultDeny.push("kube-system"), /cut DNS off/],
]);
refuses("eks-sso", [
  [
    "a long permission set",
    (c) => (c.name = "a".repeat(26)) && (c.sso.permissionSets.support = c.sso.permissionSets.read),
    /at most 5/,
  ],
]);

// prettier-ignore
refuses("eks-blue-green", [
  ["two descriptions of one VPC", (_, config) => (green(config).vpc.zones = 2), /differs from that of blue/],
  ["two VPCs that overlap", (_, config) => delete green(config).vpc.name, /overlaps 10\.25\.0\.0\/16.*`name: shop`/],
  ["one name in AWS for both", (_, config) => (green(config).name = "blue"), /blue has the same name/],
  ["a host outside the zone", (c) => (c.traffic.hosts = { "example.org": { namespace: "a", service: "b" } }), /not in apps\.example\.com/],
  ["weights without ExternalDNS", (c) => delete c.addons["external-dns"], /needs the add-on external-dns/],
]);

describe("check, on an EKS stack,", () => {
  it("reports every mistake at once", () => {
    const config = example("eks", (cluster) => {
      Object.assign(cluster, { vpc: { cidr: "10.20.0.0/26", zones: 1 }, admins: ["platform"] });
      cluster.nodeGroups.general.min = 12;
    });
    const paths = mistakesIn(config).map(({ path }) => path.replace("keelson:clusters.prod.", ""));
    assert.deepEqual(paths.sort(), ["admins[0]", "nodeGroups.general.min", "vpc.cidr", "vpc.zones"]);
  });

  it("loads no AWS SDK, and nor does the composer until a stack has EKS", () => {
    const script = `require("./stack/read").readStack(require("./stack/source-file").sourceFromFile("examples/eks.yaml"));
      require("./stack/compose");
      console.log(Object.keys(require.cache).filter((file) => /@pulumi.(aws|eks)/.test(file)).length)`;
    const output = execFileSync(process.execPath, ["--require", "./bin/typescript.js", "-e", script], {
      cwd: join(EXAMPLES, ".."),
    });
    assert.equal(output.toString().trim(), "0");
  });
});
