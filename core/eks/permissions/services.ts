import { type AwsAccount, clusterArn, regionalArn } from "../arns";
import { actions, allow, type Statement } from "../iam";

/** Cluster Autoscaler reads every group, and resizes only those that EKS tagged for this cluster. */
export function clusterAutoscalerPermissions(account: AwsAccount, clusterName: string): Statement[] {
  const reads = [
    ...actions("autoscaling", "DescribeAutoScalingGroups", "DescribeAutoScalingInstances"),
    ...actions("autoscaling", "DescribeLaunchConfigurations", "DescribeScalingActivities"),
    ...actions("ec2", "DescribeImages", "DescribeInstanceTypes", "DescribeLaunchTemplateVersions"),
    "ec2:GetInstanceTypesFromInstanceRequirements",
  ];
  return [
    allow(reads, "*"),
    allow(["eks:DescribeNodegroup"], regionalArn(account, "eks", `nodegroup/${clusterName}/*`)),
    allow(actions("autoscaling", "SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"), "*", {
      StringEquals: { [`aws:ResourceTag/k8s.io/cluster-autoscaler/${clusterName}`]: "owned" },
    }),
  ];
}

export function externalDnsPermissions({ partition }: AwsAccount, zoneId: string): Statement[] {
  return [
    allow(["route53:ListHostedZones"], "*"),
    allow(
      actions("route53", "ChangeResourceRecordSets", "ListResourceRecordSets", "ListTagsForResources"),
      `arn:${partition}:route53:::hostedzone/${zoneId}`,
    ),
  ];
}

/** Writing to one log group. The stack makes the group, so that it has a retention and goes with the cluster. */
export function logWriterPermissions(account: AwsAccount, logGroup: string): Statement[] {
  const writes = actions("logs", "CreateLogStream", "DescribeLogStreams", "PutLogEvents");
  return [allow(writes, regionalArn(account, "logs", `log-group:${logGroup}:*`))];
}

export function secretsEncryptionPermissions(keyArn: string): Statement[] {
  return [allow(actions("kms", "Decrypt", "DescribeKey", "Encrypt", "ListGrants"), keyArn)];
}

/** Enough for `aws eks update-kubeconfig` and the console. What a person may do inside is up to the access entry. */
export function clusterUserPermissions(account: AwsAccount, clusterName: string): Statement[] {
  return [
    allow(["eks:ListClusters"], "*"),
    allow(actions("eks", "AccessKubernetesApi", "DescribeCluster"), clusterArn(account, clusterName)),
  ];
}
