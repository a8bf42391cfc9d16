/** What EKS refuses of a control plane and its access entries, from its API reference and user guide. */
import { json } from "./eks-gaps";
import { elements } from "./emulators";
import type { Gap } from "./gaps";
import type { LabAws } from "./index";

export function controlPlaneGaps(aws: LabAws): Gap {
  async function zonesOf(subnetIds: string[]) {
    const ids = Object.fromEntries(subnetIds.map((id, index) => [`SubnetId.${index + 1}`, id]));
    const found = await aws.ministack.query("ec2", { Action: "DescribeSubnets", ...ids });
    return [...new Set(elements(found, "availabilityZone"))].sort().join();
  }

  async function problemWith(path: string, request: any) {
    const { computeConfig, storageConfig, kubernetesNetworkConfig, resourcesVpcConfig, kubernetesGroups } = request;
    const parts = [computeConfig, storageConfig?.blockStorage, kubernetesNetworkConfig?.elasticLoadBalancing];
    if (new Set(parts.map((part) => part?.enabled === true)).size > 1)
      return "Auto Mode's compute, block storage and load balancing must be all enabled or all disabled.";
    if (computeConfig?.nodePools?.length && !computeConfig.nodeRoleArn) return "Node pools need a nodeRoleArn.";
    if (computeConfig?.enabled && request.bootstrapSelfManagedAddons)
      return "Auto Mode needs bootstrapSelfManagedAddons to be false.";
    if (kubernetesGroups?.some((group: string) => group.startsWith("system:")))
      return "A Kubernetes group's name cannot start with system:.";
    const cluster = /^(\/clusters\/[^/]+)\/update-config$/.exec(path)?.[1];
    if (!cluster || !resourcesVpcConfig?.subnetIds) return undefined;
    const before = await zonesOf((await aws.describe(cluster)).cluster.resourcesVpcConfig.subnetIds);
    if ((await zonesOf(resourcesVpcConfig.subnetIds)) === before) return undefined;
    return `The subnets must be in the zones in which the cluster was created: ${before}.`;
  }

  return async (service, message, next) => {
    const judged = service === "eks" && message.method === "POST" && message.body;
    const problem = judged && (await problemWith(message.url, JSON.parse(message.body)));
    return problem
      ? json({ message: problem }, 400, { "x-amzn-errortype": "InvalidParameterException" })
      : next(message);
  };
}
