import assert from "node:assert/strict";
import { composeStack } from "../../../stack/compose";
import { surveyAws } from "../../../stack/eks/survey";
import { ACCOUNT } from "../../../testing/aws";
import { mocked, type MockOptions, type Registered } from "../../support/mocks";
import { exampleConfig, mistakesIn, stackOf } from "../../support/stacks";

export const TYPES = {
  cluster: "eks:index:Cluster",
  accessEntry: "aws:eks/accessEntry:AccessEntry",
  accessPolicy: "aws:eks/accessPolicyAssociation:AccessPolicyAssociation",
  addon: "aws:eks/addon:Addon",
  nodeGroup: "aws:eks/nodeGroup:NodeGroup",
  profile: "aws:eks/fargateProfile:FargateProfile",
  template: "aws:ec2/launchTemplate:LaunchTemplate",
  subnet: "aws:ec2/subnet:Subnet",
  nat: "aws:ec2/natGateway:NatGateway",
  role: "aws:iam/role:Role",
  rolePolicy: "aws:iam/rolePolicy:RolePolicy",
  attachment: "aws:iam/rolePolicyAttachment:RolePolicyAttachment",
  provider: "pulumi:providers:kubernetes",
  release: "kubernetes:helm.sh/v3:Release",
  teardown: "keelson:eks:Teardown",
};

/** An example's `config:` map, with its first cluster changed. */
export function example(name: string, change: (cluster: any, config: any) => void = () => {}) {
  const config = exampleConfig(name);
  change(Object.values(config["keelson:clusters"])[0], config);
  return config;
}

/** Runs the program, survey included. `answers` replaces look-ups by their last name, such as `getClusters`. */
export async function deployed(
  config: any,
  answers: Record<string, (args: any) => object> = {},
  options: MockOptions = {},
) {
  const stack = stackOf(config);
  const call = (token: string, args: any) => answers[token.split(":").at(-1)!]?.(args);
  let refusal: unknown;
  const program = () =>
    surveyAws(stack).then(
      (aws) => composeStack(stack, aws),
      (error) => void (refusal = error),
    );
  const run = await mocked(program, { call, ...options });
  if (refusal) {
    assert.deepEqual(
      run.resources.filter(({ custom, type }) => custom && type !== "pulumi:providers:keelson"),
      [],
    );
    throw refusal;
  }
  const values = (release: string) =>
    run.resources.find(({ type, inputs }) => type === TYPES.release && inputs.name === release)!.inputs.values;
  const objects = (kind: string) =>
    run.resources.filter(({ type }) => type.startsWith("kubernetes:") && type.endsWith(`:${kind}`));
  /** Asserts that each resource waits for the one before it, and so is removed before it. */
  const assertOrder = (...chain: Registered[]) =>
    chain
      .slice(1)
      .forEach((later, i) =>
        assert.ok(run.waitsFor(later, chain[i]!), `${later.name} must wait for ${chain[i]!.name}`),
      );
  return { ...run, values, objects, assertOrder };
}

/** The answers of an account in which the mocks' caller has made the cluster `prod`. */
export function runningCluster({ vpcConfig, ...changes }: any = {}) {
  return {
    getClusters: () => ({ names: ["prod"] }),
    getCluster: () => ({
      name: "prod",
      version: "1.35",
      endpoint: "https://prod.eks.example",
      certificateAuthorities: [{ data: "Q0E=" }],
      vpcConfig: { endpointPublicAccess: true, publicAccessCidrs: ["203.0.113.0/24"], ...vpcConfig },
      tags: { "keelson:creator": `arn:aws:iam::${ACCOUNT}:role/ci` },
      ...changes,
    }),
    getAddon: () => ({ addonVersion: "v1.35.1-eksbuild.1", tags: { "keelson:kubernetes-version": "1.35" } }),
  };
}

export type Run = Awaited<ReturnType<typeof deployed>>;

/** Asserts that the stack has exactly one mistake, whose path, problem and fix together match. */
export function assertRefused(config: any, pattern: RegExp) {
  const texts = mistakesIn(config).map(({ path, problem, fix }) => `${path}: ${problem}. ${fix}`);
  assert.equal(texts.length, 1, texts.join("\n"));
  assert.match(texts[0]!, pattern);
}
