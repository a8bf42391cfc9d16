import { digestOf } from "../names";
import { principalOf } from "./arns";

/** IAM takes 64 characters for a role's name, EKS 63 for a node group's. Pulumi adds eight to each. */
export const MAX_AUTO_NAME = 55;

/** Leaves room for the longest ending that Keelson gives a role, `-aws-load-balancer-controller`. */
export const MAX_CLUSTER_NAME = 26;

export const MAX_PERMISSION_SET_NAME = 32;

/** Records who created a cluster: EKS gives that principal an access entry, and refuses a second one. */
export const CREATOR_TAG = "keelson:creator";

/** Records the Kubernetes version for which an EKS add-on's version was chosen. */
export const CHOSEN_FOR_TAG = "keelson:kubernetes-version";

/** Records a node group's name in the stack; its name in AWS has a random ending. */
export const NODE_GROUP_TAG = "keelson:node-group";

export const DISCOVERY_TAG = "karpenter.sh/discovery";

/** Holds the id of a subnet's VPC, for selectors that can match only tags. */
export const VPC_TAG = "keelson:vpc";

/** Marks the NodePools that are in the stack, as against those that someone else added. */
export const KEELSON_POOL_LABEL = "keelson/managed";

export function controlPlaneLogGroup(clusterName: string): string {
  return `/aws/eks/${clusterName}/cluster`;
}

export function fargateLogGroup(clusterName: string): string {
  return `/aws/eks/${clusterName}/fargate`;
}

export function containerLogGroup(clusterName: string): string {
  return `/aws/eks/${clusterName}/containers`;
}

/** The role of the identity that a user names. The infix keeps it apart from Keelson's own roles. */
export function identityName(clusterName: string, identity: string): string {
  return `${clusterName}-id-${identity}`;
}

/** A name that IAM will take for a role. One that fits stays as it is. */
export function shortenedName(name: string): string {
  return name.length > MAX_AUTO_NAME ? `${name.slice(0, MAX_AUTO_NAME - 7)}-${digestOf(name).slice(0, 6)}` : name;
}

export function nodeGroupName(clusterName: string, group: string): string {
  return `${clusterName}-ng-${group}`;
}

export function permissionSetName(clusterName: string, group: string): string {
  return `${clusterName}-${group}`;
}

/** Matches the name of the role that Identity Center makes for a permission set. */
export function permissionSetRolePattern(permissionSet: string): string {
  return `^AWSReservedSSO_${permissionSet}_[0-9a-f]+$`;
}

/** A readable name for a principal's resources that tells accounts, roles and users apart. */
export function principalLabel(arn: string): string {
  const principal = principalOf(arn);
  return `${principal.split("/").at(-1)}-${digestOf(principal).slice(0, 6)}`;
}
