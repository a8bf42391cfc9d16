import * as z from "zod";
import { karpenterPermissions } from "../../../core/eks/permissions/karpenter";
import { nodeClass, nodePool } from "../../../core/eks/workloads/node-pools";
import { integer, matching, size } from "../../../core/fields";
import { accountOf, serviceAccountFor } from "../aws";
import { defineAddon } from "../entry";
import { objectName } from "../../../core/kubernetes/fields";
import { instanceTypes, labels, taints } from "../../../core/eks/node-fields";

const NAME = "karpenter";

const pool = z.strictObject({
  capacity: z
    .array(z.enum(["spot", "on-demand"]))
    .min(1)
    .default(["on-demand"])
    .describe("With both, Spot is preferred."),
  arch: z
    .array(z.enum(["amd64", "arm64"]))
    .min(1)
    .default(["amd64"])
    .describe("The processors that its pods can run on."),
  instanceTypes: instanceTypes.optional().describe("Default: the c, m and r families, from generation 5."),
  cpuLimit: integer(1, 1_000_000).default(100).describe("The most vCPUs that the pool may hold."),
  labels: labels.default({}).describe("On every node."),
  taints: taints.default([]).describe("On every node."),
});

/** Starts and stops EC2 instances to fit the pods that wait. */
export const karpenter = defineAddon({
  chart: { repository: "oci://public.ecr.aws/karpenter", name: NAME, version: "1.14.1" },
  crdChart: "karpenter-crd",
  namespace: "kube-system",
  // Other add-ons may run on its nodes.
  foundation: true,
  options: {
    nodePools: z.record(objectName, pool).prefault({ default: {} }).describe("Kinds of node. Default: one pool."),
    ami: matching(
      /^al2023@(latest|v\d{8})$/,
      "not an AMI alias",
      "Write al2023@latest, or one such as al2023@v20260901.",
    )
      .default("al2023@latest")
      .describe("With `latest`, Karpenter replaces nodes whenever AWS releases an image."),
    disk: size.default(50 * 1024).describe("The encrypted root disk."),
  },
  plain: ["disk"],

  refuse(_options, { eks }) {
    if (eks) return undefined;
    return { problem: "needs the roles, queue and tags of a cluster of kind eks", fix: "Put it on such a cluster." };
  },

  plan({ nodePools, ami, disk }, context) {
    const { fact } = context;
    const { isolated = false, systemNodes = 0, subnetIds, tags = {}, prefixes, ipv6 } = context.cluster.eks ?? {};
    const clusterName = fact("awsName");
    const scope = { clusterName, nodeRoleArn: fact("karpenterNodeRoleArn"), queueArn: fact("karpenterQueueArn") };
    return {
      identity: { serviceAccount: NAME, statements: karpenterPermissions(accountOf(context), scope) },
      values: {
        serviceAccount: serviceAccountFor(NAME, context),
        // Its replicas refuse to share a node.
        replicas: systemNodes === 1 ? 1 : 2,
        settings: { clusterName, interruptionQueue: fact("karpenterQueue"), isolatedVPC: isolated },
        controller: {
          env: [{ name: "AWS_REGION", value: fact("region") }],
          resources: { requests: { cpu: "500m", memory: "1Gi" }, limits: { memory: "1Gi" } },
        },
      },
      // Removed in reverse: the pools end their instances, and the class waits for the last of them.
      objects: [
        [nodeClass({ ami, diskMiB: disk, subnetIds, tags, prefixes, ipv6 })],
        Object.entries(nodePools).map(([name, settings]) => nodePool(name, settings)),
      ],
    };
  },
});
