import { absolutePath, flag, integer } from "../../../core/fields";
import type { ClusterTraits } from "../../../core/kubernetes/traits";
import { defineAddon } from "../entry";
import { reclaimPolicy } from "../fields";
import { checkKubeletDir, kubeletDir, kubeletDirOf } from "../nodes";

const USUAL_REPLICAS = 3;

/** Block volumes that are replicated across the nodes' disks, in the StorageClass `longhorn`. */
export const longhorn = defineAddon({
  chart: { repository: "https://charts.longhorn.io", name: "longhorn", version: "1.12.1" },
  namespace: "longhorn-system",
  foundation: true,
  options: {
    replicas: integer(1, 20)
      .optional()
      .describe("The copies of each new volume, each on another node. By default 3, or as many as k0s has nodes."),
    path: absolutePath
      .default("/var/lib/longhorn")
      .describe("The folder for volumes on each node. A change counts only for nodes that join later."),
    reclaimPolicy: reclaimPolicy.describe("Whether a new volume outlives its claim."),
    defaultClass: flag
      .optional()
      .describe("Whether claims that name no StorageClass get this one. By default on k0s without local-storage."),
    kubeletDir,
  },
  plain: ["replicas", "defaultClass"],

  refuse(_options, cluster) {
    if (!cluster.aws) return undefined;
    return { problem: "EKS nodes are replaced with their disks", fix: "Remove this add-on, and use EBS volumes." };
  },

  check({ replicas = 0, kubeletDir }, context) {
    const { cluster, at, report } = context;
    checkKubeletDir(kubeletDir, context);
    // No mistake, since the stack must still go up when a node is lost.
    if (cluster.k0s && replicas > cluster.k0s.openNodes) {
      const problem = `more than the cluster's nodes without a taint (${cluster.k0s.openNodes}), so every volume would be degraded`;
      report.warning([...at, "replicas"], replicas, problem, "Add workers, or lower it.");
    }
  },

  plan({ path, reclaimPolicy, ...options }, { cluster }) {
    const replicas = options.replicas ?? replicasFor(cluster);
    const defaultClass = options.defaultClass ?? (cluster.kind === "k0s" && !cluster.addons.includes("local-storage"));
    const kubeletRootDir = kubeletDirOf(options.kubeletDir, cluster);
    return {
      privileged: true,
      // A volume that several nodes mount is served by NFS.
      nodeNeeds: ["iscsi", "nfs-client"],
      retain: true,
      storageClass: { name: "longhorn", defaultIf: "persistence.defaultClass" },
      values: {
        persistence: { defaultClass, defaultClassReplicaCount: replicas, reclaimPolicy },
        defaultSettings: {
          defaultDataPath: path,
          defaultReplicaCount: replicas,
          // Longhorn's own policy lets no node with a volume's only copy be drained, not even for a restart.
          nodeDrainPolicy: "allow-if-replica-is-stopped",
        },
        ...(kubeletRootDir && { csi: { kubeletRootDir } }),
      },
    };
  },
});

function replicasFor({ k0s }: ClusterTraits): number {
  return Math.max(1, Math.min(USUAL_REPLICAS, k0s?.openNodes ?? USUAL_REPLICAS));
}
