import * as z from "zod";
import { objectName } from "../../core/kubernetes/fields";
import { gitOpsField } from "../../core/kubernetes/gitops-settings";
import { domainName, labels } from "../../core/eks/node-fields";
import { CERTIFICATE_ARN } from "../../core/eks/arns";
import * as aws from "../../core/eks/fields";
import { integer, matching, port, text } from "../../core/fields";

const fargate = z.strictObject({
  profiles: z
    .record(
      objectName,
      z.strictObject({
        namespaces: z.array(aws.namespacePattern).min(1).max(5).describe("`*` is a wildcard."),
        labels: labels.optional().describe("Only pods with all of these."),
      }),
    )
    .default({ all: { namespaces: ["*"] } })
    .describe("Which pods run on Fargate. Default: all."),
});

const route = z.strictObject({
  namespace: objectName.describe("The Service's namespace."),
  service: objectName.describe("The Service."),
  port: port.default(80).describe("The Service's port."),
  certificateArn: matching(CERTIFICATE_ARN, "not the ARN of an ACM certificate", "Copy it from Certificate Manager.")
    .optional()
    .describe("Serve HTTPS, and redirect HTTP to it."),
});

const traffic = z.strictObject({
  weight: integer(0, 255).describe("This cluster's share of DNS answers, against the others' weights."),
  hosts: z.record(domainName, route).default({}).describe("Host name to the Service behind it."),
});

const sso = z.strictObject({
  region: matching(/^[a-z]+(-[a-z]+)+-\d$/, "not a region", "Write one such as eu-west-1.")
    .optional()
    .describe("Where Identity Center lives. Default: `aws:region`."),
  permissionSets: z
    .record(
      objectName,
      z.strictObject({
        groups: z.array(text).min(1).describe("Display names of groups in Identity Center."),
        access: z.enum(["admin", "edit", "view"]).describe("What their members may do."),
        namespaces: z.array(aws.namespacePattern).min(1).optional().describe("Default: the whole cluster."),
        sessionHours: integer(1, 12).default(8).describe("How long a sign-in lasts."),
      }),
    )
    .describe("Each becomes the permission set `<cluster>-<name>`."),
});

const networkPolicy = z.strictObject({
  defaultDeny: z.array(objectName).default([]).describe("Namespaces closed to all traffic but DNS."),
});

/** The keys of the patterns. Karpenter is an add-on. */
export const patternFields = {
  fargate: fargate.optional().describe("Run pods on Fargate."),
  imageMirror: matching(
    /^[a-z0-9][a-z0-9.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*$/,
    "not a registry",
    "Write HOST or HOST/PREFIX, with no scheme and no final slash.",
  )
    .optional()
    .describe("Add-ons pull `<imageMirror>/<registry>/<image>` in place of `<registry>/<image>`."),
  gitops: gitOpsField,
  traffic: traffic.optional().describe("Weighted DNS records, shared with other clusters."),
  sso: sso.optional().describe("Access through IAM Identity Center."),
  networkPolicy: networkPolicy.optional().describe("Enforce NetworkPolicies with the VPC CNI."),
};
