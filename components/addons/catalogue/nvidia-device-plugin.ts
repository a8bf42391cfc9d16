import { flag, integer } from "../../../core/fields";
import { ON_EVERY_NODE } from "../aws";
import { defineAddon } from "../entry";
import { needsNodes } from "../nodes";

const RUNTIME = "nvidia";

const RUNTIME_CLASS = {
  apiVersion: "node.k8s.io/v1",
  kind: "RuntimeClass",
  metadata: { name: RUNTIME },
  handler: RUNTIME,
};

/** Lets pods ask for `nvidia.com/gpu`. Its socket's folder is the same under k0s as under any kubelet. */
export const nvidiaDevicePlugin = defineAddon({
  chart: { repository: "https://nvidia.github.io/k8s-device-plugin", name: "nvidia-device-plugin", version: "0.20.0" },
  namespace: "nvidia-device-plugin",
  // No foundation: a node that lacks the driver must hold up nothing else.
  options: {
    discovery: flag
      .default(true)
      .describe("Install Node Feature Discovery, which labels the nodes that have an NVIDIA card for the plugin."),
    timeSlices: integer(2, 1000).optional().describe("How many pods may share each card. By default one has it."),
  },
  plain: ["discovery"],

  refuse: (_options, cluster) => needsNodes(cluster),

  plan: ({ discovery, timeSlices }, { cluster }) => ({
    privileged: true,
    // Other clusters have a RuntimeClass of their own, or NVIDIA's runtime as their default.
    ...(cluster.kind === "k0s" && { nodeNeeds: ["nvidia-runtime"], prerequisites: [RUNTIME_CLASS] }),
    values: {
      // A group with cards is often tainted, and the chart tolerates only NVIDIA's own key.
      nfd: { enabled: discovery, ...(cluster.aws && { worker: ON_EVERY_NODE }) },
      ...(cluster.aws && { tolerations: ON_EVERY_NODE.tolerations }),
      ...(cluster.kind === "k0s" && { runtimeClassName: RUNTIME }),
      ...(timeSlices && { config: { map: { default: sharingConfig(timeSlices) } } }),
    },
  }),
});

function sharingConfig(replicas: number): string {
  return `version: v1\nsharing:\n  timeSlicing:\n    resources:\n      - name: nvidia.com/gpu\n        replicas: ${replicas}\n`;
}
