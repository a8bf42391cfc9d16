import * as z from "zod";
import { K0S_DEFAULTS as defaults, K0S_LIMITS as limits } from "../../core/k0s/defaults";
import { NODE_VALUES, parseLabelKey, parseLabelValue, parseNodeName, parseTaint } from "../../core/k0s/nodes";
import { parseRanges } from "../../core/k0s/ranges";
import { parseApiHost } from "../../core/k0s/spec";
import { parseK0sVersion } from "../../core/k0s/versions";
import { clusterFields } from "../schema/cluster-fields";
import * as field from "../schema/fields";
import { backupsSchema, nodeFilesSchema, proxySchema, registriesSchema } from "./node-settings-schema";

const { text, parsed } = field;
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const files = z.union([
  text,
  z.strictObject({
    amd64: text.optional().describe("The path of the file for amd64."),
    arm64: text.optional().describe("The path of the file for arm64."),
    arm: text.optional().describe("The path of the file for 32-bit Arm."),
  }),
]);

const ranges = parsed(z.union([z.string().trim(), z.array(z.string().trim())]), parseRanges);
const DUAL_STACK = "For dual stack, a list of an IPv4 and an IPv6 range. Fixed once the cluster exists.";

const nodeSchema = z.strictObject({
  name: parsed(z.string(), parseNodeName)
    .optional()
    .describe("The name of one member's node. By default its hostname. Fixed once it has joined, until it is rebuilt."),
  apiAddress: field.address
    .optional()
    .describe("The address that a controller's API server advertises. By default the machine's. Needs a restart."),
  labels: z
    .record(parsed(z.string(), parseLabelKey), parsed(scalar, parseLabelValue))
    .optional()
    .describe("Node labels. They change with no restart."),
  taints: z
    .array(parsed(z.string(), parseTaint))
    .optional()
    .describe("Node taints, such as `gpu=yes:NoSchedule`. They change with no restart."),
  flags: z
    .array(parsed(z.string(), NODE_VALUES.flags))
    .optional()
    .describe("More flags for `k0s install`, such as `--profile=large`. Needs a restart."),
  kubeletArgs: z
    .array(parsed(z.string(), NODE_VALUES.kubeletArgs))
    .optional()
    .describe("More flags for the kubelet. `--node-ip` here takes the place of Keelson's. Needs a restart."),
  files: nodeFilesSchema
    .optional()
    .describe("Files to put on it, by path. One that leaves gets back what it had before. Needs a restart."),
});

export const k0sClusterSchema = z.strictObject({
  kind: z.literal("k0s").describe("A k0s cluster on machines of this stack."),
  version: parsed(z.union([z.string(), z.number()]).transform(String), parseK0sVersion)
    .optional()
    .describe(
      "The k0s release, such as `v1.36.3+k0s.2`. Changing it upgrades the cluster. Needed unless `binary` is given.",
    ),
  binary: files.optional().describe("The path of a k0s binary, or one for each architecture, in place of a download."),
  imageBundle: files.optional().describe("The path of an air-gap image bundle, or one for each architecture."),
  mirror: field.httpUrl
    .optional()
    .describe("Where releases are, as `<mirror>/<version>/<file>`. By default: k0s's own on GitHub."),
  controllers: z.array(text).min(1).describe("Machines, or groups of them: one, three or five in all."),
  workers: z.array(text).default([]).describe("Machines, or groups of them."),
  controllersRunWorkloads: field.flag
    .optional()
    .describe("Run pods on the controllers. By default they do so from the time that the cluster has no workers."),
  virtualAddress: field.cidr
    .optional()
    .describe("A free address with its prefix length, which the controllers share by VRRP."),
  virtualRouterId: field
    .integer(limits.virtualRouterId.min, limits.virtualRouterId.max)
    .optional()
    .describe("Unique on the segment. By default the last byte of `virtualAddress`."),
  externalAddress: parsed(z.string().trim(), parseApiHost)
    .optional()
    .describe("Your own load balancer for TCP 6443, 8132 and 9443 of the controllers."),
  podCidr: ranges.optional().describe(`10.244.0.0/16 by default. ${DUAL_STACK}`),
  serviceCidr: ranges.optional().describe(`10.96.0.0/12 by default. ${DUAL_STACK}`),
  cni: z
    .enum(["kuberouter", "calico", "custom"])
    .optional()
    .describe("`kuberouter` by default. With `custom` you install the network plugin. Fixed once the cluster exists."),
  config: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("Any fields of k0s.yaml's `spec`, merged over Keelson's."),
  registries: registriesSchema
    .optional()
    .describe("How nodes reach registries, by host, or `*` for mirrors of all. A change restarts the nodes in turn."),
  proxy: proxySchema
    .optional()
    .describe(
      "The proxy of k0s and its containerd. A URL serves both HTTP and HTTPS. A change restarts members in turn.",
    ),
  backups: backupsSchema.optional().describe("Has each controller back the cluster up by a timer."),
  nodes: z
    .record(text, nodeSchema)
    .default({})
    .describe("Settings for a member or a group. A member's own win over its group's."),
  batchSize: field
    .integer(limits.batchSize.min, limits.batchSize.max)
    .default(defaults.batchSize)
    .describe("How many workers restart at once."),
  drainTimeout: field.duration
    .optional()
    .describe(`How long a drain may take; ${defaults.drainTimeoutSeconds}s by default.`),
  wait: field.flag
    .default(true)
    .describe("Wait until the network plugin, kube-proxy and DNS run, and the API server reaches every kubelet."),
  readyTimeout: field.duration
    .optional()
    .describe(
      `How long a member may take to become healthy, and then the cluster to be usable; ${defaults.readyTimeoutSeconds}s by default.`,
    ),
  adopt: field.flag.default(false).describe("Take over a k0s cluster that already runs on these machines."),
  ...clusterFields,
});

export type K0sClusterSpec = z.output<typeof k0sClusterSchema>;
export type K0sNodeSpec = z.output<typeof nodeSchema>;
