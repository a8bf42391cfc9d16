import { clusterAutoscalerPermissions } from "../../../core/eks/permissions/services";
import { accountOf, needsAws, serviceAccountFor } from "../aws";
import { defineAddon } from "../entry";

const NAME = "cluster-autoscaler";

/** Resizes managed node groups between their `min` and `max`. */
export const clusterAutoscaler = defineAddon({
  chart: { repository: "https://kubernetes.github.io/autoscaler", name: NAME, version: "9.59.0" },
  namespace: "kube-system",
  options: {},

  refuse(_options, cluster) {
    if (cluster.eks?.nodeGroups === false) {
      return { problem: "resizes node groups, and the cluster has none", fix: "Remove it, or add `nodeGroups`." };
    }
    if (cluster.addons.includes("karpenter")) {
      return { problem: "would add nodes for the same pods as karpenter", fix: "Keep one of the two." };
    }
    return needsAws(cluster);
  },

  plan(_options, context) {
    const { fact } = context;
    return {
      identity: { serviceAccount: NAME, statements: clusterAutoscalerPermissions(accountOf(context), fact("awsName")) },
      values: {
        fullnameOverride: NAME,
        cloudProvider: "aws",
        awsRegion: fact("region"),
        autoDiscovery: { clusterName: fact("awsName") },
        // It simulates the scheduler, so its minor version must be the cluster's.
        image: { tag: `v${fact("version")}.0` },
        rbac: { serviceAccount: serviceAccountFor(NAME, context) },
        extraArgs: { "balance-similar-node-groups": true, expander: "least-waste" },
        tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
      },
    };
  },
});
