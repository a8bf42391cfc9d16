/** What runs in AWS, as the provider's look-ups describe it. */
type Tags = Readonly<Record<string, string>>;

export interface LiveCluster {
  readonly name: string;
  readonly version: string;
  readonly roleArn: string;
  readonly tags?: Tags;
  readonly deletionProtection?: boolean;
  readonly enabledClusterLogTypes?: readonly string[];
  readonly computeConfigs?: readonly { readonly enabled: boolean; readonly nodePools?: readonly string[] }[];
  readonly accessConfigs?: readonly { readonly authenticationMode: string }[];
  readonly kubernetesNetworkConfigs?: readonly { readonly serviceIpv4Cidr: string; readonly ipFamily: string }[];
  readonly vpcConfig: {
    readonly vpcId: string;
    readonly subnetIds: readonly string[];
    readonly securityGroupIds?: readonly string[];
    readonly clusterSecurityGroupId: string;
    readonly endpointPrivateAccess: boolean;
    readonly endpointPublicAccess: boolean;
    readonly publicAccessCidrs: readonly string[];
  };
}

export interface LiveNodeGroup {
  readonly nodeGroupName: string;
  readonly version: string;
  readonly releaseVersion?: string;
  readonly amiType?: string;
  readonly capacityType: string;
  /** Empty where the launch template names the type. */
  readonly instanceTypes?: readonly string[];
  /** In GiB, and 0 where the launch template sets it. */
  readonly diskSize?: number;
  readonly nodeRoleArn: string;
  readonly subnetIds: readonly string[];
  readonly launchTemplates?: readonly { readonly id: string; readonly version: string }[];
  readonly scalingConfigs: readonly Readonly<Record<"minSize" | "maxSize" | "desiredSize", number>>[];
  readonly labels?: Tags;
  readonly taints?: readonly { readonly key: string; readonly value?: string; readonly effect: string }[];
  readonly tags?: Tags;
}

export interface LiveAddon {
  readonly addonVersion: string;
  readonly configurationValues?: string;
  readonly serviceAccountRoleArn?: string;
  readonly podIdentityAssociations?: readonly object[];
  readonly tags?: Tags;
}

/** The ranges that may use the public endpoint, in order. */
export function publicRangesOf({ vpcConfig }: Pick<LiveCluster, "vpcConfig">): string[] {
  return vpcConfig.endpointPublicAccess ? vpcConfig.publicAccessCidrs.toSorted() : [];
}

/** The second number of `1.35`, `v1.35.2-eks-1a2b3c4` or `v1.19.2-eksbuild.1`. */
export function minorOf(version: string): number {
  return Number(version.split(".")[1]);
}

/** The Kubernetes version in an Amazon Linux release, such as `1.35.2-20260901`. Bottlerocket's name none. */
export function versionOfRelease(release: string | undefined): string | undefined {
  return /^(1\.\d+)\.\d+-20\d\d[01]\d[0-3]\d$/.exec(release ?? "")?.[1];
}
