import assert from "node:assert/strict";
import { administratorsOf } from "../../../core/eks/access";
import { ACCOUNT } from "../../../testing/aws";
import { stackOf } from "../../support/stacks";
import { assertRefused, deployed, example, type Run, TYPES } from "./support";

const role = (name: string) => `arn:aws:iam::${ACCOUNT}:role/${name}`;
const ONCALL = role("oncall");
const POLICIES = "arn:aws:eks::aws:cluster-access-policy/";

const stack = (settings: object) => example("eks", (cluster) => Object.assign(cluster, { addons: {} }, settings));
const ofOncall = (run: Run, type: string) => run.all(type).filter(({ inputs }: any) => inputs.principalArn === ONCALL);

describe("`access`", () => {
  it("gives a principal one entry, with all its groups and an association for each policy", async () => {
    const access = [
      { principal: ONCALL, groups: ["oncall"], username: "oncall:{{SessionName}}" },
      { principal: ONCALL, groups: ["audit"], policy: "AmazonEKSAdminViewPolicy" },
      { principal: ONCALL, policy: `${POLICIES}AmazonEKSAdminPolicy`, namespaces: ["shop-*"] },
    ];
    const run = await deployed(stack({ access }));
    const [{ inputs }, ...more] = ofOncall(run, TYPES.accessEntry);
    assert.deepEqual(
      [inputs.kubernetesGroups, inputs.userName, more],
      [["audit", "oncall"], "oncall:{{SessionName}}", []],
    );
    assert.deepEqual(
      Object.fromEntries(
        ofOncall(run, TYPES.accessPolicy).map(({ inputs }: any) => [inputs.policyArn, inputs.accessScope]),
      ),
      {
        [`${POLICIES}AmazonEKSAdminViewPolicy`]: { type: "cluster" },
        [`${POLICIES}AmazonEKSAdminPolicy`]: { type: "namespace", namespaces: ["shop-*"] },
      },
    );
  });

  it("changes nothing when a grant moves there from `viewers`", async () => {
    const declared = async (settings: object) => {
      const run = await deployed(stack(settings));
      return [TYPES.accessEntry, TYPES.accessPolicy].map((type) =>
        ofOncall(run, type).map(({ urn, inputs }: any) => [urn, inputs]),
      );
    };
    assert.deepEqual(
      await declared({ access: [{ principal: ONCALL, policy: "AmazonEKSViewPolicy" }] }),
      await declared({ viewers: [ONCALL] }),
    );
  });

  it("replaces an entry that loses its groups, since AWS would keep them", async () => {
    const entry = async (settings: object) => ofOncall(await deployed(stack(settings)), TYPES.accessEntry)[0];
    const before = await entry({ viewers: [ONCALL], access: [{ principal: ONCALL, groups: ["oncall"] }] });
    const after = await entry({ viewers: [ONCALL] });
    const [lost, ...others] = Object.keys(before.inputs.tags).filter((key) => !(key in after.inputs.tags));
    assert.deepEqual(others, []);
    assert.ok(after.request.getReplaceonchangesList().includes(`tags["${lost}"]`) && after.deleteBeforeReplace);
    assert.ok(!before.request.getReplaceonchangesList().includes(`tags["${lost}"]`));
  });

  it("makes no Kubernetes groups of Identity Center's", async () => {
    const entries = (await deployed(example("eks-sso"))).all(TYPES.accessEntry);
    assert.ok(entries.length >= 3);
    for (const { inputs } of entries) assert.equal(inputs.kubernetesGroups, undefined);
  });

  it("says that the creator's groups are not applied", async () => {
    const run = await deployed(stack({ access: [{ principal: role("ci"), groups: ["deployers"] }] }));
    assert.match(run.warnings.join(), /role\/ci created the cluster.*not applied/);
  });

  it("counts as an administrator only one who has that policy in the whole cluster", () => {
    const policy = "AmazonEKSClusterAdminPolicy";
    const access = [
      { principal: role("a"), policy: POLICIES + policy },
      { principal: role("b"), policy, namespaces: ["shop"] },
      { principal: role("c"), groups: ["admins"] },
    ];
    assert.deepEqual(administratorsOf({ admins: [ONCALL], editors: [], viewers: [], access }), [ONCALL, role("a")]);
  });

  // prettier-ignore
  const refused: [string, object[], RegExp][] = [
    ["an entry that grants nothing", [{}], /access\[0\]: grants nothing/],
    ["namespaces with no policy", [{ groups: ["a"], namespaces: ["shop"] }], /access\[0\]\.namespaces: limits a policy/],
    ["system:masters", [{ groups: ["system:masters"] }], /groups\[0\]: not a group that EKS takes.*`admins`/],
    ["a reserved username", [{ groups: ["a"], username: "eks:me" }], /username: not a username/],
    ["an IAM policy", [{ policy: "arn:aws:iam::aws:policy/AmazonEKSViewPolicy" }], /policy: not an EKS access policy/],
    ["one policy twice", [{ policy: "AmazonEKSViewPolicy" }, { policy: `${POLICIES}AmazonEKSViewPolicy` }], /access\[1\]: listed twice/],
    ["two usernames", [{ username: "a" }, { username: "b" }], /access\[1\]\.username: this principal already has another/],
    ["a policy that `admins` gives", [{ principal: role("platform"), policy: "AmazonEKSClusterAdminPolicy" }], /listed twice/],
  ];
  for (const [what, entries, pattern] of refused) {
    it(`refuses ${what}`, () =>
      assertRefused(stack({ access: entries.map((entry) => ({ principal: ONCALL, ...entry })) }), pattern));
  }
});

describe("aws:assumeRoles", () => {
  const assuming = (roles: object[], settings = {}) => ({ ...stack(settings), "aws:assumeRoles": roles });
  const [first, second] = [{ roleArn: role("hub") }, { roleArn: role("deploy") }];

  it("may not be a chain, nor have an external ID, which `aws eks get-token` cannot follow", () => {
    assertRefused(assuming([first, second]), /^aws:assumeRoles: is a chain of roles.*aws:profile/);
    assertRefused(assuming([{ ...first, externalId: "1234" }]), /^aws:assumeRoles\[0\]\.externalId: .*aws:profile/);
    const found = { "keelson:clusters": { prod: { kind: "existing", eks: "prod" } } };
    assertRefused({ ...assuming([first, second]), ...found }, /is a chain of roles/);
  });

  it("may be a chain in a stack that never calls the API server", () => {
    assert.ok(stackOf(assuming([first, second], { manageKubernetes: false })).clusters.prod);
  });
});
