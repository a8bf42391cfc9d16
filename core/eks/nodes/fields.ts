/** The stack file's keys for nodes and their network. */
import * as z from "zod";
import { parseAddress, parseSubnet } from "../../addresses";
import { flag, integer, matching, parsed, text } from "../../fields";
import { scalarText } from "../../kubernetes/fields";
import { awsId, policyArn } from "../fields";
import { parseOsName } from "./images";
import { parsePorts, parseSource } from "./ingress";
import { parseMaxUnavailable } from "./updates";

/** IPv4 or IPv6. */
export const ipRange = parsed(z.string().trim(), parseSubnet);

const numberOrText = z.union([z.number(), z.string()]);
const zone = matching(/^[a-z]+(-[a-z]+)+-\d[a-f]$/, "not an availability zone", "Write one such as eu-west-1a.");
const quantity = scalarText.pipe(
  matching(/^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$/, "not a quantity", "Write one such as 250m or 1Gi."),
);
const threshold = scalarText.pipe(
  matching(/^\d+(\.\d+)?(%|[kMGT]|[KMGT]i)?$/, "not a threshold", "Write one such as 10% or 500Mi."),
);
const period = matching(/^(\d+[hms])+$/, "not a duration", "Write one such as 30s or 1m30s.");
const reserved = z.partialRecord(z.enum(["cpu", "memory", "ephemeral-storage", "pid"]), quantity);
const signal = z.enum([
  "memory.available",
  "nodefs.available",
  "nodefs.inodesFree",
  "imagefs.available",
  "imagefs.inodesFree",
  "pid.available",
]);
const sysctl = matching(/^[a-z][\w./-]*\*?$/, "not the name of a sysctl", "Write one such as net.core.somaxconn.");

const kubelet = z.strictObject({
  maxPods: integer(1, 1000).optional().describe("The most pods on a node."),
  podPidsLimit: integer(-1, 4_194_304).optional().describe("The most processes in a pod."),
  kubeReserved: reserved.optional().describe("Kept for Kubernetes's own daemons."),
  systemReserved: reserved.optional().describe("Kept for the system's daemons."),
  evictionHard: z.partialRecord(signal, threshold).optional().describe("When pods are evicted at once."),
  evictionSoft: z.partialRecord(signal, threshold).optional().describe("When pods are evicted after a while."),
  evictionSoftGracePeriod: z.partialRecord(signal, period).optional().describe("That while, for each signal."),
  evictionMaxPodGracePeriod: integer(0, 86_400).optional().describe("The seconds that such a pod has to stop."),
  imageGCHighThresholdPercent: integer(1, 100).optional().describe("How full the disk is when images are removed."),
  imageGCLowThresholdPercent: integer(0, 99).optional().describe("How full it is when that stops."),
  containerLogMaxSize: quantity.optional().describe("The size at which a container's log is rotated."),
  containerLogMaxFiles: integer(2, 1000).optional().describe("How many of its logs are kept."),
  cpuManagerPolicy: z.enum(["none", "static"]).optional().describe("`static` gives guaranteed pods whole cores."),
  cpuCFSQuota: flag.optional().describe("False stops CPU limits from throttling."),
  topologyManagerPolicy: z
    .enum(["none", "best-effort", "restricted", "single-numa-node"])
    .optional()
    .describe("How CPUs and devices are aligned."),
  allowedUnsafeSysctls: z.array(sysctl).optional().describe("More sysctls that pods may set."),
  shutdownGracePeriod: period.optional().describe("How long a shutdown waits for pods."),
  shutdownGracePeriodCriticalPods: period.optional().describe("The part of that for critical pods."),
  registryPullQPS: integer(0, 10_000).optional().describe("Image pulls in a second."),
  registryBurst: integer(0, 10_000).optional().describe("Image pulls in a burst."),
  clusterDNS: z.array(parsed(z.string(), parseAddress)).min(1).optional().describe("The DNS servers of pods."),
});

export const osName = parsed(z.string(), parseOsName);

export const ownImage = z.strictObject({
  image: awsId("ami").describe("The AMI's id."),
  family: z
    .enum(["al2023", "bottlerocket", "other"])
    .optional()
    .describe("What it was built from. With `other`, your `userData` joins the cluster. Default: al2023."),
  rootDevice: matching(/^\/dev\/[a-z0-9]+$/, "not a device", "Write one such as /dev/sda1.")
    .optional()
    .describe("The AMI's root device. Required for `other`."),
});

export const nodeGroupFields = {
  os: z
    .union([osName, ownImage])
    .optional()
    .describe("`al2023`, `bottlerocket` or an AMI of your own. Default: al2023."),
  zones: z.array(zone).min(1).optional().describe("Default: all of the VPC's."),
  public: flag.optional().describe("Put the nodes in the public subnets, each with a public address."),
  policyArns: z.array(policyArn).max(20).optional().describe("Gives the group a role of its own, with these added."),
  kubelet: kubelet.optional().describe("Settings of the kubelet. A change replaces the nodes."),
  userData: text
    .optional()
    .describe("A script, cloud-config or NodeConfig; for Bottlerocket, TOML. A file or the text."),
  repair: flag.optional().describe("EKS replaces nodes that stay unhealthy."),
  maxUnavailable: parsed(numberOrText, parseMaxUnavailable)
    .optional()
    .describe("How many nodes an update replaces at once: a number or a percentage. Default: 33%."),
  devicePlugin: flag.optional().describe("False leaves the GPU or Neuron device plugin to you."),
};

export const nodeRule = z.strictObject({
  from: parsed(z.string().trim(), parseSource).describe(
    "A range, the id of a security group or prefix list, or `control-plane`.",
  ),
  ports: parsed(numberOrText, (ports) => (parsePorts(ports), ports))
    .optional()
    .describe("One port, or a range such as 30000-32767."),
  protocol: z.enum(["tcp", "udp", "icmp", "all"]).optional().describe("Default: tcp."),
  description: matching(
    /^[\w .:/()#,@[\]+=&;{}!$*-]{1,255}$/,
    "not a description that AWS takes",
    "Use up to 255 ASCII letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*",
  )
    .optional()
    .describe("Shown in AWS."),
});

export const nodeNetworkFields = {
  nodeRules: z.array(nodeRule).max(50).optional().describe("Who else may reach the nodes and their pods."),
  prefixDelegation: flag.optional().describe("Give nodes addresses in blocks of 16, so that each holds more pods."),
  ipFamily: z.enum(["ipv4", "ipv6"]).optional().describe("Of pods and Services. It cannot change. Default: ipv4."),
};
