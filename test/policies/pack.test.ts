import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createPolicies } from "../../policies/pack";
import { presetConfig } from "../../policies/presets";
import { PRESETS } from "../../policies/rule";
import { RULES } from "../../policies/rules";
import { resource, runPack, secret, UNKNOWN } from "./support";

const read = (path: string) => readFileSync(join(__dirname, "../..", path), "utf8");
const cluster = (name: string, cidr: unknown = "0.0.0.0/0") =>
  resource("aws:eks/cluster:Cluster", { vpcConfig: { publicAccessCidrs: [cidr] } }, { name });
const RULE = "eks-endpoint-restricted";

describe("the policy pack", () => {
  it("keeps its policies' names", () => {
    const names = `secret-marks image-checksum host-key-verified no-password-login no-plaintext-password
      unique-addresses unique-macs host-memory-limit esxi-no-promiscuous-mode
      screen-on-loopback no-writable-system-share unique-devices k0s-version-pinned k0s-controllers-odd
      k0s-controllers-spread k0s-memory-for-role kubernetes-explicit-provider helm-release-namespace helm-chart-pinned
      kubernetes-no-default-namespace credentials-are-secret eks-endpoint-restricted eks-secrets-encrypted
      eks-logs-enabled eks-logs-retained eks-version-supported eks-nodes-private ec2-imdsv2 ebs-encrypted
      no-ssh-from-anywhere iam-no-full-access iam-web-identity-pinned aws-required-tags unknown-values`;
    assert.deepEqual(
      createPolicies().map(({ name }) => name),
      names.split(/\s+/),
    );
  });

  it("has cases for every rule", () => {
    const tests = readdirSync(__dirname).map((file) => read(`test/policies/${file}`));
    const untested = RULES.filter(({ name }) => !tests.some((text) => text.includes(`describeRule("${name}"`)));
    assert.deepEqual(untested, []);
  });

  it("ships the presets that `npm run policy-files` writes", () => {
    for (const preset of PRESETS) assert.deepEqual(JSON.parse(read(`policies/${preset}.json`)), presetConfig(preset));
  });

  it("has Keelson's version", () => {
    assert.equal(JSON.parse(read("policies/package.json")).version, JSON.parse(read("package.json")).version);
  });

  it("stops no dev run after the fact, since dev lets the preview be skipped", () => {
    assert.deepEqual(
      new Set(RULES.filter(({ atEnd }) => atEnd).map(({ levels }) => levels.dev)),
      new Set(["advisory"]),
    );
  });

  it("lists unknown values in one notice, and reports no violation for them", () => {
    const stack = ["a", "b", "c", "d"].map((name) => cluster(name, UNKNOWN));
    const { violations, unknown } = runPack(stack, { [RULE]: {} });
    assert.deepEqual(violations, []);
    assert.match(unknown!, /^eks-endpoint-restricted: vpcConfig\.publicAccessCidrs\[0\] of a, .* of c, and 1 more$/);
  });

  it("judges a secret, and does not print it", () => {
    const [violation] = runPack([cluster("a", secret("0.0.0.0/0"))], { [RULE]: {} }).violations;
    assert.match(violation!.message, /\[0\] is \[secret\]/);
  });

  it("says what to do when it cannot see secrets' marks", () => {
    const stack = [resource("kubernetes:core/v1:Secret", { data: secret({ a: "YQ==" }) })];
    const config = { "credentials-are-secret": {}, "secret-marks": { enforcementLevel: "mandatory" } };
    assert.match(runPack(stack, config).violations[0]!.message, /"secret-marks": "remediate"/);
  });

  it("takes inputs of any shape", () => {
    const sources = readdirSync(join(__dirname, "../../policies"), { recursive: true }) as string[];
    const text = sources.flatMap((file) => (file.endsWith(".ts") ? [read(`policies/${file}`)] : [])).join();
    const ours = ["kvm:Domain", "kvm:BaseImage", "esxi:PortGroup", "k0s:Membership", "k0s:Node", "existing:Server"];
    const types = new Set([...text.match(/(?<=")\w+:[\w./]+:\w+(?=")/g)!, ...ours.map((type) => `keelson:${type}`)]);
    const keys = text.match(/(?<=(get\(|\[)")\w+(?=")/g)!;
    for (const odd of [null, 7, "{", [null, [7]], UNKNOWN]) {
      const inputs = Object.fromEntries(keys.map((key) => [key, odd]));
      const stack = [...types].map((type) => resource(type, inputs, { provider: resource("provider", inputs) }));
      assert.doesNotThrow(() => runPack(stack, presetConfig("production")));
    }
  });
});

describe("an exemption", () => {
  const refused = (...exempt: object[]) =>
    runPack([cluster("blue"), cluster("green.1")], { [RULE]: { exempt } }).violations.map(
      ({ urn }) => urn!.split("::")[3],
    );

  for (const pattern of ["blue", "bl*", "aws:eks/cluster:Cluster::blue", "urn:pulumi:dev::*::blue"]) {
    it(`names a resource as ${pattern}`, () =>
      assert.deepEqual(refused({ resource: pattern, reason: "A demo." }), ["green.1"]));
  }

  for (const pattern of ["blu", "blu.", "aws:iam/role:Role::blue", "urn:pulumi:prod::*", "("]) {
    it(`of ${pattern} covers nothing else`, () =>
      assert.equal(refused({ resource: pattern, reason: "A demo." }).length, 2));
  }

  it("needs a reason", () => {
    assert.throws(() => refused({ resource: "blue" }), /exempt\[0\]\.reason/);
    assert.throws(() => refused({ resource: "blue", reason: " " }), /must not be blank/);
  });

  it("holds for its own rule alone", () => {
    const config = { [RULE]: { exempt: [{ resource: "*", reason: "A demo." }] }, "eks-logs-enabled": {} };
    const { violations } = runPack([cluster("blue")], config);
    assert.deepEqual(
      violations.map(({ policy }) => policy),
      ["eks-logs-enabled"],
    );
  });
});
