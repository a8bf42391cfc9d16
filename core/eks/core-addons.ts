import { own } from "../objects";

export const EBS_POLICY = "AmazonEBSCSIDriverPolicyV2";
/** It lets the driver act on any volume. Clusters that were given it keep it, since theirs may lack the driver's tag. */
export const FORMER_EBS_POLICY = "service-role/AmazonEBSCSIDriverPolicy";

/** What Keelson knows of the add-ons that EKS itself installs and upgrades. Any other is installed as it comes. */
export const CORE_ADDONS: Readonly<Record<string, CoreAddonFacts>> = {
  "vpc-cni": {
    beforeNodes: true,
    needsInstances: true,
    inAutoMode: true,
    identity: { serviceAccount: "aws-node", policies: ["AmazonEKS_CNI_Policy"], irsaOnly: true },
  },
  "kube-proxy": { beforeNodes: true, needsInstances: true, inAutoMode: true },
  "eks-pod-identity-agent": { beforeNodes: true, needsInstances: true, inAutoMode: true, endpoints: ["eks-auth"] },
  // These have Deployments, and EKS reports them as degraded until there is somewhere to run them.
  coredns: { inAutoMode: true },
  "aws-ebs-csi-driver": {
    needsInstances: true,
    inAutoMode: true,
    identity: { serviceAccount: "ebs-csi-controller-sa", policies: [EBS_POLICY], irsaOnly: true },
  },
  "aws-efs-csi-driver": {
    needsInstances: true,
    endpoints: ["elasticfilesystem"],
    identity: { serviceAccount: "efs-csi-controller-sa", policies: ["service-role/AmazonEFSCSIDriverPolicy"] },
  },
  "aws-fsx-csi-driver": {
    needsInstances: true,
    endpoints: ["fsx"],
    identity: { serviceAccount: "fsx-csi-controller-sa", policies: ["AmazonFSxFullAccess"] },
  },
  "aws-mountpoint-s3-csi-driver": { needsInstances: true, identity: { serviceAccount: "s3-csi-driver-sa" } },
  "amazon-cloudwatch-observability": {
    needsInstances: true,
    endpoints: ["monitoring"],
    identity: {
      namespace: "amazon-cloudwatch",
      serviceAccount: "cloudwatch-agent",
      policies: ["CloudWatchAgentServerPolicy", "AWSXrayWriteOnlyAccess"],
    },
  },
  "aws-network-flow-monitoring-agent": {
    needsInstances: true,
    identity: {
      namespace: "amazon-network-flow-monitor",
      serviceAccount: "aws-network-flow-monitor-agent-service-account",
      policies: ["CloudWatchNetworkFlowMonitorAgentPublishPolicy"],
    },
  },
  "aws-privateca-connector-for-kubernetes": {
    after: ["cert-manager"],
    endpoints: ["acm-pca"],
    identity: {
      namespace: "aws-privateca-issuer",
      serviceAccount: "aws-privateca-issuer",
      policies: ["AWSPrivateCAConnectorForKubernetesPolicy"],
    },
  },
  "external-dns": {
    identity: { namespace: "external-dns", serviceAccount: "external-dns", policies: ["AmazonRoute53FullAccess"] },
  },
  "cert-manager": { ports: [10260] },
  adot: { after: ["cert-manager"] },
  "aws-guardduty-agent": { needsInstances: true },
  "eks-node-monitoring-agent": { needsInstances: true },
};

/** Any that `aws eks describe-addon-versions` lists. */
export type CoreAddonName = string;

export interface CoreAddonFacts {
  readonly beforeNodes?: boolean;
  /** It is a DaemonSet, or serves one, so Fargate alone cannot run it. */
  readonly needsInstances?: boolean;
  /** Auto Mode does its work. */
  readonly inAutoMode?: boolean;
  /** The add-ons whose objects it uses. */
  readonly after?: readonly string[];
  /** The AWS services that it calls, for a VPC with no route out. */
  readonly endpoints?: readonly string[];
  /** Of its webhooks. */
  readonly ports?: readonly number[];
  readonly identity?: {
    /** @default kube-system */
    readonly namespace?: string;
    readonly serviceAccount: string;
    /** The AWS managed policies that it needs. Left out where only the user can say. */
    readonly policies?: readonly string[];
    /** It does not follow the cluster's `identityMode`. */
    readonly irsaOnly?: boolean;
  };
}

/** An add-on's role. Keelson knows those of AWS's own add-ons. */
export interface CoreAddonRole {
  /** The account that gets the role. A change rewrites the trust policy. @default the add-on's, if Keelson knows it */
  readonly serviceAccount?: string;
  /** That account's. A change rewrites the trust policy. @default the add-on's if Keelson knows it, and else kube-system */
  readonly namespace?: string;
  /** Managed policies, in place of Keelson's. Each names its attachment. @default those that AWS recommends */
  readonly policyArns?: readonly string[];
  /** Name to IAM statements, in which any value may be an Output. A change is made in place. @default {} */
  readonly policies?: Readonly<Record<string, readonly Readonly<Record<string, unknown>>[]>>;
}

export interface CoreAddonSettings extends CoreAddonRole {
  /** A change upgrades the add-on. @default EKS's default when the cluster's version last changed */
  readonly version?: string;
  /** As `aws eks describe-addon-configuration` describes it. A change restarts its pods. @default none */
  readonly configuration?: Readonly<Record<string, unknown>>;
}

export type CoreAddons = Readonly<Record<CoreAddonName, CoreAddonSettings>>;

export function factsOf(addon: CoreAddonName): CoreAddonFacts {
  return own(CORE_ADDONS, addon) ?? {};
}

export function coreAddonEndpoints(addons: object): string[] {
  return Object.keys(addons).flatMap((addon) => factsOf(addon).endpoints ?? []);
}

export function coreAddonPorts(addons: object): number[] {
  return Object.keys(addons).flatMap((addon) => factsOf(addon).ports ?? []);
}

export interface CoreAddonNeeds {
  readonly nodeGroups: boolean;
  /** There are, or can be, EC2 nodes. */
  readonly instances: boolean;
  /** EKS does their work itself. @default false */
  readonly autoMode?: boolean;
  readonly podIdentity: boolean;
  readonly networkPolicy: boolean;
  /** More variables for the VPC CNI. @default {} */
  readonly cniEnvironment?: Readonly<Record<string, string>>;
  readonly tags: Readonly<Record<string, string>>;
}

/** The core add-ons that a cluster needs, and how each is set for it. */
export function coreAddonsFor(needs: CoreAddonNeeds): CoreAddons {
  if (needs.autoMode) return {};
  const coredns = needs.nodeGroups ? {} : { configuration: { computeType: "Fargate" } };
  if (!needs.instances) return { coredns };
  const cni = {
    env: { ADDITIONAL_ENI_TAGS: JSON.stringify(needs.tags), ...needs.cniEnvironment },
    ...(needs.networkPolicy && { enableNetworkPolicy: "true" }),
  };
  return {
    "vpc-cni": { configuration: cni },
    "kube-proxy": {},
    coredns,
    "aws-ebs-csi-driver": { configuration: { controller: { extraVolumeTags: needs.tags } } },
    ...(needs.podIdentity && { "eks-pod-identity-agent": {} }),
  };
}
