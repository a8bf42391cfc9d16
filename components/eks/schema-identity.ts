/** The settings that give rights: to people, to workloads and to the add-ons that EKS installs. */
import * as z from "zod";
import * as aws from "../../core/eks/fields";
import { matching, text } from "../../core/fields";
import { objectName } from "../../core/kubernetes/fields";

export const grants = z
  .array(
    z.preprocess(
      (grant) => (typeof grant === "string" ? { principal: grant } : grant),
      z.strictObject({ principal: aws.principalArn, namespaces: z.array(aws.namespacePattern).min(1).optional() }),
    ),
  )
  .default([]);

export const access = z.array(
  z.strictObject({
    principal: aws.principalArn.describe("A role or user. List it once for each policy."),
    groups: z.array(aws.kubernetesGroup).optional().describe("Kubernetes groups, for your own RoleBindings."),
    username: aws.kubernetesUser.optional().describe("Its name in Kubernetes. Default: chosen by EKS."),
    policy: aws.accessPolicy.optional().describe("An access policy's name or ARN."),
    namespaces: z.array(aws.namespacePattern).min(1).optional().describe("The policy's scope. Default: the cluster."),
  }),
);

export const identityMode = z.enum(["irsa", "pod-identity"]);
const oneOrMore = z.union([text, z.array(text).min(1)]).optional();

const statement = z.strictObject({
  Sid: text.optional(),
  Effect: z.enum(["Allow", "Deny"]).default("Allow"),
  Action: oneOrMore,
  NotAction: oneOrMore,
  Resource: oneOrMore,
  NotResource: oneOrMore,
  Condition: z.record(text, z.record(text, z.unknown())).optional(),
});

const identity = z.strictObject({
  namespace: objectName.describe("Created if it is absent."),
  serviceAccount: objectName.optional().describe("Default: the identity's name."),
  policyArns: z.array(aws.policyArn).max(20).default([]).describe("Managed policies."),
  policies: z.record(objectName, z.array(statement).min(1)).default({}).describe("Name to IAM statements."),
  mode: identityMode.optional().describe("Default: the cluster's `identityMode`."),
});

export const identities = z.record(objectName, identity).default({}).describe("IAM roles for service accounts.");

const coreAddon = z.strictObject({
  version: matching(
    /^v\d+\.\d+\.\d+-eksbuild\.\d+$/,
    "not an add-on's version",
    "Write one such as v1.19.2-eksbuild.1.",
  )
    .optional()
    .describe("Default: EKS's default when the cluster's version last changed."),
  configuration: z.record(z.string(), z.unknown()).optional().describe("Merged over Keelson's."),
  serviceAccount: objectName.optional().describe("The account that gets a role. Default: the add-on's, if known."),
  namespace: objectName.optional().describe("That account's. Default: the add-on's, or kube-system."),
  policyArns: z.array(aws.policyArn).max(20).optional().describe("Its role's managed policies, in place of Keelson's."),
  policies: z.record(objectName, z.array(statement).min(1)).optional().describe("Name to IAM statements."),
});

export const coreAddons = z.record(aws.coreAddonName, coreAddon);
