import * as z from "zod";
import { isIpv6, parseSubnet } from "../addresses";
import { InvalidValue } from "../errors";
import { matching, parsed } from "../fields";
import { KMS_KEY_ARN, POLICY_ARN, PRINCIPAL_ARN } from "./arns";

export const eksVersion = parsed(z.union([z.string(), z.number()]), (version) => {
  if (typeof version === "string" && /^1\.[1-9]\d$/.test(version)) return version;
  const minor = /^v?1\.(\d\d?)/.exec(String(version))?.[1]?.padEnd(2, "0") ?? "35";
  const problem = typeof version === "number" ? "a number, which loses a final zero" : "not an EKS version";
  throw new InvalidValue(problem, `Write the major and minor version in quotes: "1.${minor}".`);
});

export const ipv4Range = parsed(z.string().trim(), (text) => {
  if (isIpv6(text)) throw new InvalidValue("not IPv4", "Use an IPv4 range; Keelson's EKS clusters have no IPv6.");
  return parseSubnet(text);
});

export const principalArn = matching(
  PRINCIPAL_ARN,
  "not the ARN of an IAM role or user",
  "Write one such as arn:aws:iam::111122223333:role/platform. For an assumed-role session, name its role.",
);

export const policyArn = matching(
  POLICY_ARN,
  "not the ARN of an IAM policy",
  "Write one such as arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess.",
);

export const kmsKeyArn = matching(
  KMS_KEY_ARN,
  "not the ARN of a KMS key",
  "Write arn:aws:kms:REGION:ACCOUNT:key/ID. An alias will not do.",
);

export const awsId = (prefix: string): z.ZodType<string, string> =>
  matching(
    new RegExp(`^${prefix}-([0-9a-f]{8}|[0-9a-f]{17})$`),
    `not the id of a ${prefix}`,
    `Write one such as ${prefix}-0123456789abcdef0.`,
  );

export const namespacePattern = matching(
  /^[a-z0-9*?-]{1,63}$/,
  "not a namespace or a pattern of namespaces",
  "Use lower-case letters, digits, dashes and the wildcard *.",
);

export const accessPolicy = matching(
  /^(arn:aws[a-z-]*:eks::aws:cluster-access-policy\/)?A(mazon|WS)\w+$/,
  "not an EKS access policy",
  "Write a name such as AmazonEKSAdminViewPolicy, or its ARN. `aws eks list-access-policies` lists them.",
);

export const kubernetesGroup = matching(
  /^(?!system:)\S(.*\S)?$/,
  "not a group that EKS takes",
  "Use a name that does not start with system:. For every right, list the principal in `admins`.",
);

export const kubernetesUser = matching(
  /^(?!(system|eks|aws|amazon|iam):)\S(.*\S)?$/,
  "not a username that EKS takes",
  "Use a name that does not start with system:, eks:, aws:, amazon: or iam:.",
);

export const coreAddonName = matching(
  /^[A-Za-z0-9][\w-]{0,99}$/,
  "not the name of an EKS add-on",
  "Write one such as aws-efs-csi-driver. `aws eks describe-addon-versions` lists them.",
);
