import { placeholderFor } from "../../kubernetes/placeholders";
import type { KubernetesObject } from "../../kubernetes/objects";
import { DISCOVERY_TAG, KEELSON_POOL_LABEL, VPC_TAG } from "../names";

const NODE_CLASS = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };

/** Draining many nodes can take longer than the provider would wait for a deletion. */
const annotations = { "pulumi.com/timeoutSeconds": "1800" };

export interface NodeClassSettings {
  /** An alias, such as `al2023@latest`. */
  readonly ami: string;
  readonly diskMiB: number;
  /** Default: the private subnets of the stack's own VPC. */
  readonly subnetIds?: readonly string[];
  readonly tags: Readonly<Record<string, string>>;
  /** Nodes take their pods' addresses in blocks, which Karpenter's own limit on pods does not allow for. */
  readonly prefixes?: boolean;
  readonly ipv6?: boolean;
}

/** Instances like those of managed node groups: private, encrypted, and with metadata closed to pods. */
export function nodeClass({ ami, diskMiB, subnetIds, tags, prefixes, ipv6 }: NodeClassSettings): KubernetesObject {
  // VPCs of two stacks may have one name, so the id is matched too.
  const ourSubnets = { [DISCOVERY_TAG]: placeholderFor("cluster.vpcName"), [VPC_TAG]: placeholderFor("cluster.vpcId") };
  const ebs = {
    volumeType: "gp3",
    volumeSize: `${Math.ceil(diskMiB / 1024)}Gi`,
    encrypted: true,
    deleteOnTermination: true,
  };
  return {
    apiVersion: `${NODE_CLASS.group}/v1`,
    kind: NODE_CLASS.kind,
    metadata: { name: NODE_CLASS.name, annotations },
    spec: {
      amiSelectorTerms: [{ alias: ami }],
      instanceProfile: placeholderFor("cluster.karpenterInstanceProfile"),
      subnetSelectorTerms: subnetIds?.map((id) => ({ id })) ?? [{ tags: ourSubnets }],
      securityGroupSelectorTerms: [{ tags: { [DISCOVERY_TAG]: placeholderFor("cluster.awsName") } }],
      associatePublicIPAddress: false,
      metadataOptions: {
        httpEndpoint: "enabled",
        httpTokens: "required",
        httpPutResponseHopLimit: 1,
        ...(ipv6 && { httpProtocolIPv6: "enabled" }),
      },
      ...(prefixes && { kubelet: { maxPods: 110 } }),
      blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs }],
      tags,
    },
  };
}

export interface NodePoolSettings {
  readonly capacity: readonly string[];
  readonly arch: readonly string[];
  /** Default: the c, m and r families from their fifth generation on. */
  readonly instanceTypes?: readonly string[];
  readonly cpuLimit: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly object[];
}

export function nodePool(name: string, settings: NodePoolSettings): KubernetesObject {
  const { capacity, arch, instanceTypes, cpuLimit, labels, taints } = settings;
  const oneOf = (key: string, values: readonly string[]): object => ({ key, operator: "In", values });
  const instances = instanceTypes
    ? [oneOf("node.kubernetes.io/instance-type", instanceTypes)]
    : [
        oneOf("karpenter.k8s.aws/instance-category", ["c", "m", "r"]),
        { key: "karpenter.k8s.aws/instance-generation", operator: "Gt", values: ["4"] },
      ];
  const requirements = [oneOf("karpenter.sh/capacity-type", capacity), oneOf("kubernetes.io/arch", arch), ...instances];
  return {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name, labels: { [KEELSON_POOL_LABEL]: "true" }, annotations },
    spec: {
      template: {
        metadata: { labels },
        spec: { nodeClassRef: NODE_CLASS, requirements, ...(taints.length > 0 && { taints }) },
      },
      limits: { cpu: String(cpuLimit) },
      disruption: { consolidationPolicy: "WhenEmptyOrUnderutilized", consolidateAfter: "1m" },
    },
  };
}
