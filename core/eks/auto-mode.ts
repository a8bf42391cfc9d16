export const BUILT_IN_POOLS = ["general-purpose", "system"] as const;

export interface AutoModeSettings {
  /** EKS's own node pools. One that is taken out loses its nodes. @default both */
  readonly nodePools?: readonly (typeof BUILT_IN_POOLS)[number][];
}

/** What the control plane's role needs to run nodes, volumes and load balancers itself. */
export const AUTO_MODE_POLICIES = [
  "AmazonEKSComputePolicy",
  "AmazonEKSBlockStoragePolicy",
  "AmazonEKSLoadBalancingPolicy",
  "AmazonEKSNetworkingPolicy",
];

export const AUTO_NODE_POLICIES = ["AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly"];

/** EKS turns Auto Mode off only when all three of its parts are told so at once. Left out, they stay as they are. */
export const AUTO_MODE_OFF = {
  computeConfig: { enabled: false },
  storageConfig: { blockStorage: { enabled: false } },
  kubernetesNetworkConfig: { elasticLoadBalancing: { enabled: false } },
};
