import assert from "node:assert/strict";
import { ACCOUNT, issuerOf } from "../../../testing/aws";
import { allows, assumeWithToken } from "../../support/iam";
import { assertRefused, deployed, example, type Run, TYPES } from "./support";

const AWS = "arn:aws:iam::aws:policy/";
const [EBS_V1, EBS_V2] = [`${AWS}service-role/AmazonEBSCSIDriverPolicy`, `${AWS}AmazonEBSCSIDriverPolicyV2`];

const stack = (coreAddons: object, settings = {}) =>
  example("eks", (cluster) => Object.assign(cluster, { addons: {}, coreAddons }, settings));

function attachmentsOf(run: Run, addon: string) {
  return run.all(TYPES.attachment).filter(({ name }: any) => name.startsWith(`prod-${addon}/`));
}

function admits(run: Run, addon: string, account: string) {
  const issuer = issuerOf("prod");
  const provider = `arn:aws:iam::${ACCOUNT}:oidc-provider/${issuer.replace("https://", "")}`;
  return allows(
    run.one(TYPES.role, `prod-${addon}`).inputs.assumeRolePolicy,
    assumeWithToken(provider, issuer, account),
  );
}

describe("`coreAddons`", () => {
  describe("with more than Keelson's own", () => {
    let run: Run;
    const addon = (name: string) => run.one(TYPES.addon, `prod-${name}`);
    before(async () => {
      const read = [{ Action: "s3:GetObject", Resource: "arn:aws:s3:::data/*" }];
      run = await deployed(
        stack({
          adot: {},
          "amazon-cloudwatch-observability": {},
          "aws-efs-csi-driver": {},
          "aws-mountpoint-s3-csi-driver": { policies: { read } },
          "cert-manager": {},
          constructor: {},
          kubecost_kubecost: { namespace: "kubecost", serviceAccount: "costs", policyArns: [`${AWS}ReadOnlyAccess`] },
          "snapshot-controller": { version: "v8.2.0-eksbuild.1", configuration: { replicaCount: 1 } },
        }),
      );
    });

    it("installs each after the nodes, at its pin or at EKS's default", () => {
      const { inputs } = addon("snapshot-controller");
      assert.deepEqual(
        [inputs.addonVersion, inputs.configurationValues, inputs.serviceAccountRoleArn],
        ["v8.2.0-eksbuild.1", '{"replicaCount":1}', undefined],
      );
      assert.equal(addon("constructor").inputs.addonVersion, "v1.35.1-eksbuild.1");
      run.assertOrder(run.one(TYPES.nodeGroup), addon("cert-manager"), addon("adot"), run.one(TYPES.provider));
    });

    it("gives AWS's own the role that they need, for their account alone", () => {
      const [attachment] = attachmentsOf(run, "aws-efs-csi-driver");
      assert.equal(attachment.inputs.policyArn, `${AWS}service-role/AmazonEFSCSIDriverPolicy`);
      assert.match(addon("aws-efs-csi-driver").inputs.serviceAccountRoleArn, /role\/prod-aws-efs-csi-driver-/);
      run.assertOrder(attachment, addon("aws-efs-csi-driver"));
      assert.ok(admits(run, "aws-efs-csi-driver", "kube-system:efs-csi-controller-sa"));
      assert.ok(!admits(run, "aws-efs-csi-driver", "kube-system:default"));
      assert.ok(admits(run, "amazon-cloudwatch-observability", "amazon-cloudwatch:cloudwatch-agent"));
    });

    it("gives any other the role that the file describes", () => {
      assert.ok(admits(run, "kubecost_kubecost", "kubecost:costs"));
      assert.equal(attachmentsOf(run, "kubecost_kubecost")[0].inputs.policyArn, `${AWS}ReadOnlyAccess`);
      assert.match(run.one(TYPES.rolePolicy, "prod-aws-mountpoint-s3-csi-driver/read").inputs.policy, /s3:GetObject/);
    });

    it("gives a new cluster's EBS driver the narrower policy, and leaves an older cluster's as it is", () => {
      const [attachment, ...more] = attachmentsOf(run, "aws-ebs-csi-driver");
      assert.deepEqual([attachment.inputs.policyArn, attachment.ignoreChanges, more], [EBS_V2, ["policyArn"], []]);
      assert.equal(attachment.name, "prod-aws-ebs-csi-driver/aws/policy/service-role/AmazonEBSCSIDriverPolicy");
      run.assertOrder(attachment, addon("aws-ebs-csi-driver"));
    });
  });

  it("switches the EBS driver's policy within one attachment, so that none is detached after it was attached", async () => {
    for (const policy of [EBS_V1, EBS_V2]) {
      const run = await deployed(stack({ "aws-ebs-csi-driver": { policyArns: [policy] } }));
      const [{ name, inputs, ignoreChanges }, ...more] = attachmentsOf(run, "aws-ebs-csi-driver");
      assert.deepEqual([inputs.policyArn, ignoreChanges, more], [policy, [], []]);
      assert.match(name, /service-role\/AmazonEBSCSIDriverPolicy$/);
    }
  });

  it("follows `identityMode`, and leaves the CNI on IRSA", async () => {
    const run = await deployed(stack({ "aws-efs-csi-driver": {} }, { identityMode: "pod-identity" }));
    const efs = run.one(TYPES.addon, "prod-aws-efs-csi-driver");
    const association = run.one("aws:eks/podIdentityAssociation:PodIdentityAssociation", "prod-aws-efs-csi-driver");
    assert.deepEqual(
      [association.inputs.serviceAccount, efs.inputs.serviceAccountRoleArn],
      ["efs-csi-controller-sa", undefined],
    );
    run.assertOrder(association, efs);
    assert.ok(run.one(TYPES.addon, "prod-vpc-cni").inputs.serviceAccountRoleArn);
  });

  it("keeps a role's name within IAM's limit", async () => {
    const name = "a".repeat(26);
    const run = await deployed(
      stack(
        { "aws-network-flow-monitoring-agent": {} },
        { name, nodeGroups: { a: { instanceTypes: ["m7i.large"], min: 1, max: 1 } } },
      ),
    );
    assert.equal(Math.max(...run.all(TYPES.role).map((role: any) => role.name.length)), 55);
    assert.deepEqual(run.warnings, []);
  });

  // prettier-ignore
  const refused: [string, object, RegExp][] = [
    ["what cannot be a name", stack({ "aws efs": {} }), /not the name of an EKS add-on/],
    ["a role with no account", stack({ other: { policyArns: [EBS_V2] } }), /other\.serviceAccount: is required for a role/],
    ["an account with no permissions", stack({ other: { serviceAccount: "a" } }), /other: its role needs permissions/],
    ["Mountpoint with no bucket", stack({ "aws-mountpoint-s3-csi-driver": {} }), /its role needs permissions/],
    ["a statement with no resource", stack({ "aws-efs-csi-driver": { policies: { p: [{ Action: "s3:*" }] } } }), /needs one of Resource/],
    ["both EBS policies", stack({ "aws-ebs-csi-driver": { policyArns: [EBS_V1, EBS_V2] } }), /Keep one of the two/],
    ["one that is a chart too", stack({ "metrics-server": {} }, { addons: { "metrics-server": {} } }), /installed twice/],
    ["a DaemonSet on Fargate", example("eks-fargate", (c) => (c.coreAddons = { "aws-efs-csi-driver": {} })), /needs EC2 nodes/],
  ];
  for (const [what, config, pattern] of refused) it(`refuses ${what}`, () => assertRefused(config, pattern));
});
