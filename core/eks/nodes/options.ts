/** What rules and plans read of the settings of nodes and their network. Each is optional, and changes nothing when left out. */
type Named<Value> = Readonly<Record<string, Value>>;

export type IpFamily = "ipv4" | "ipv6";

/** How an image joins a cluster. With `other`, the user's `userData` does it all. */
export type OsFamily = "al2023" | "bottlerocket" | "other";

export interface OwnImage {
  /** An AMI's id. */
  readonly image: string;
  /** What it was built from. @default al2023 */
  readonly family?: OsFamily;
  /** The AMI's root device, which `disk` sizes and encrypts. Required for `other`. @default /dev/xvda */
  readonly rootDevice?: string;
}

/** `al2023`, `bottlerocket`, the id of an AMI that was built from Amazon Linux 2023, or any AMI. */
export type NodeOs = string | OwnImage;

/** Fields of Kubernetes's KubeletConfiguration that both Amazon Linux and Bottlerocket take. */
export interface KubeletSettings {
  readonly maxPods?: number;
  readonly podPidsLimit?: number;
  readonly kubeReserved?: Named<string>;
  readonly systemReserved?: Named<string>;
  readonly evictionHard?: Named<string>;
  readonly evictionSoft?: Named<string>;
  readonly evictionSoftGracePeriod?: Named<string>;
  readonly evictionMaxPodGracePeriod?: number;
  readonly imageGCHighThresholdPercent?: number;
  readonly imageGCLowThresholdPercent?: number;
  readonly containerLogMaxSize?: string;
  readonly containerLogMaxFiles?: number;
  readonly cpuManagerPolicy?: "none" | "static";
  readonly cpuCFSQuota?: boolean;
  readonly topologyManagerPolicy?: "none" | "best-effort" | "restricted" | "single-numa-node";
  readonly allowedUnsafeSysctls?: readonly string[];
  readonly shutdownGracePeriod?: string;
  readonly shutdownGracePeriodCriticalPods?: string;
  readonly registryPullQPS?: number;
  readonly registryBurst?: number;
  readonly clusterDNS?: readonly string[];
}

export interface NodeOptions {
  readonly os?: NodeOs;
  readonly zones?: readonly string[];
  readonly public?: boolean;
  readonly policyArns?: readonly string[];
  readonly kubelet?: KubeletSettings;
  readonly userData?: string;
  readonly repair?: boolean;
  readonly maxUnavailable?: number | string;
  readonly devicePlugin?: boolean;
  readonly releaseVersion?: string;
}

export interface NodeRule {
  /** A range of addresses, the id of a security group or a prefix list, or `control-plane`. */
  readonly from: string;
  /** One port, or a range such as `30000-32767`. Required for `tcp` and `udp`. */
  readonly ports?: number | string;
  /** @default tcp */
  readonly protocol?: "tcp" | "udp" | "icmp" | "all";
  /** Shown in AWS. @default none */
  readonly description?: string;
}

export interface NodeNetwork {
  readonly nodeRules?: readonly NodeRule[];
  readonly prefixDelegation?: boolean;
  readonly ipFamily?: IpFamily;
}
