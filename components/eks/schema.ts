/** The settings of a cluster, with their defaults. `keelson check` loads this, so it must not load a Pulumi SDK. */
import * as z from "zod";
import { BUILT_IN_POOLS } from "../../core/eks/auto-mode";
import * as aws from "../../core/eks/fields";
import { ipRange, nodeGroupFields, nodeNetworkFields } from "../../core/eks/nodes/fields";
import { MAX_ZONES } from "../../core/eks/subnets";
import { flag, integer, matching, parsed, size, text } from "../../core/fields";
import { parseHostname } from "../../core/names";
import { instanceTypes, labels, taints } from "../../core/eks/node-fields";
import { objectName, scalarText } from "../../core/kubernetes/fields";
import { overridesField } from "../../core/overrides";
import { access, coreAddons, grants, identities, identityMode } from "./schema-identity";
import { liveFields } from "./schema-live";
import { patternFields } from "./schema-patterns";

const hostname = parsed(z.string(), parseHostname);

const RETENTIONS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];

const zone = matching(/^[a-z]+(-[a-z]+)+-\d[a-f]$/, "not an availability zone", "Write one such as eu-west-1a.");

const vpc = z.strictObject({
  cidr: aws.ipv4Range.optional().describe("The addresses of a new VPC, from /16 to /22."),
  zones: z
    .union([integer(0, MAX_ZONES), z.array(zone)])
    .optional()
    .describe("How many zones, or their names. Default: 3."),
  nat: z.enum(["per-zone", "single"]).optional().describe("NAT gateways. Default: per-zone."),
  name: hostname.optional().describe("Clusters that give the same name share the VPC. Default: the cluster's."),
  id: aws.awsId("vpc").optional().describe("An existing VPC, in place of `cidr`."),
  privateSubnets: z.array(aws.awsId("subnet")).optional().describe("Its subnets for nodes, in two zones or more."),
  publicSubnets: z.array(aws.awsId("subnet")).optional().describe("Its subnets for public load balancers."),
  internet: flag.default(true).describe("False for a VPC with no route out. A new one gets VPC endpoints instead."),
  endpoints: z
    .array(matching(/^[a-z][a-z0-9.-]*$/, "not an AWS service", "Write one such as secretsmanager."))
    .default([])
    .describe("More services to reach by VPC endpoint."),
});

const endpoint = z.strictObject({
  publicCidrs: z.array(ipRange).max(40).default([]).describe("Who may reach the API from the internet."),
  privateCidrs: z.array(ipRange).default([]).describe("Who, besides nodes, may reach it inside the VPC."),
  preflight: flag.default(true).describe("Stop before any change if the deployer would be shut out."),
});

const nodeGroup = z.strictObject({
  instanceTypes: instanceTypes.max(20).describe("All x86 or all Arm. Give several for Spot."),
  min: integer(0, 450).describe("The fewest nodes."),
  max: integer(1, 450).describe("The most nodes."),
  desired: integer(0, 450).optional().describe("The first size. Default: `min`."),
  autoscaled: flag.default(true).describe("False makes every `up` set the size to `desired`."),
  capacity: z.enum(["on-demand", "spot"]).default("on-demand").describe("How instances are bought."),
  arch: z.enum(["amd64", "arm64"]).optional().describe("Default: that of the instance types."),
  disk: size.default(50 * 1024).describe("The encrypted root disk."),
  releaseVersion: text.optional().describe("A release of EKS's image. Changing it rolls the nodes."),
  labels: labels.default({}).describe("On every node."),
  taints: taints.default([]).describe("On every node."),
  ...nodeGroupFields,
});

const autoModeOptions = z.strictObject({
  nodePools: z.array(z.enum(BUILT_IN_POOLS)).min(1).optional().describe("EKS's own node pools. Default: both."),
});

/** `pulumi config set` writes a flag as text. */
const autoMode = z
  .union([autoModeOptions, z.boolean(), z.enum(["true", "false"])])
  .transform((given) => (typeof given === "object" ? given : String(given) === "true" ? {} : undefined));

const logs = z.strictObject({
  types: z
    .array(z.enum(["api", "audit", "authenticator", "controllerManager", "scheduler"]))
    .default(["api", "audit", "authenticator"])
    .describe("The control plane's logs to keep."),
  retentionDays: z.literal(RETENTIONS).default(90).describe("For every log group of the cluster."),
});

const TAG_FIX = "letters, digits, spaces and _ . : / = + - @";

const tags = z.record(
  matching(
    /^(?!aws:|keelson:|Name$)[\p{L}\p{N} _.:/=+@-]{1,128}$/iu,
    "cannot be a tag's key",
    `Use up to 128 ${TAG_FIX}. Name, aws: and keelson: are taken.`,
  ),
  scalarText.pipe(matching(/^[\p{L}\p{N} _.:/=+@-]{0,256}$/u, "cannot be a tag's value", `Use up to 256 ${TAG_FIX}.`)),
);

export const eksFields = {
  version: aws.eksVersion.describe('Such as `"1.35"`, in quotes.'),
  name: hostname.optional().describe("Its name in AWS. Default: its name in the stack. A new name is a new cluster."),
  vpc: vpc.describe("A new VPC, or an existing one."),
  endpoint: endpoint.prefault({}).describe("Who may reach the API server."),
  serviceCidr: aws.ipv4Range.optional().describe("The addresses of Services. Default: chosen by EKS."),
  admins: z.array(aws.principalArn).default([]).describe("Roles and users with every right, besides the creator."),
  editors: grants.describe("ARNs, or `{ principal, namespaces }`, that may change workloads."),
  viewers: grants.describe("ARNs, or `{ principal, namespaces }`, that may read them."),
  access: access.optional().describe("Access entries with Kubernetes groups, or with any access policy."),
  autoMode: autoMode.optional().describe("EKS runs the nodes, volumes and load balancers, in place of `nodeGroups`."),
  nodeGroups: z.record(objectName, nodeGroup).default({}).describe("Managed node groups."),
  ...nodeNetworkFields,
  identities,
  identityMode: identityMode.default("irsa").describe("How identities, and those of add-ons, get credentials."),
  coreAddons: coreAddons.default({}).describe("Add-ons that EKS installs: more of them, or settings of Keelson's."),
  logs: logs.prefault({}).describe("CloudWatch logs."),
  kmsKeyArn: aws.kmsKeyArn.optional().describe("The key for Secrets. Default: a new one."),
  permissionsBoundary: aws.policyArn.optional().describe("Set on every role."),
  tags: tags.default({}).describe("Set on every AWS resource, and on those that controllers make."),
  defaultStorageClass: flag.default(true).describe("Make `gp3`, encrypted, the default StorageClass."),
  manageKubernetes: flag.default(true).describe("False makes AWS resources only, and never calls the API server."),
  ...liveFields,
  ...patternFields,
};

/** The fields of every kind of cluster are the stack file's. A program has these three of them. */
export const eksSettingsSchema = z.strictObject({
  ...eksFields,
  protect: flag.default(false),
  renamedFrom: hostname.optional(),
  overrides: overridesField,
});

export type ParsedSettings = z.output<typeof eksSettingsSchema>;
