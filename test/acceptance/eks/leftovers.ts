import type { AccountProject } from "./project";

type Aws = AccountProject["aws"];

const ec2 = (command: string, filter: string, query: string) => (aws: Aws, id: string) =>
  aws("ec2", command, `${filter}${id}`, `--query=${query}`);

/** The tagging API lists these for a while after their deletion, so each is asked for again. What remains is a list. */
const STILL_THERE: Record<string, (aws: Aws, id: string) => Promise<unknown[]>> = {
  "ec2:instance": ec2(
    "describe-instances",
    "--filters=Name=instance-id,Values=",
    "Reservations[].Instances[] | [?State.Name!='terminated']",
  ),
  "ec2:natgateway": ec2(
    "describe-nat-gateways",
    "--filter=Name=nat-gateway-id,Values=",
    "NatGateways[?State!='deleted']",
  ),
  "ec2:volume": ec2("describe-volumes", "--filters=Name=volume-id,Values=", "Volumes"),
  "ec2:subnet": ec2("describe-subnets", "--filters=Name=subnet-id,Values=", "Subnets"),
  "ec2:security-group": ec2("describe-security-groups", "--filters=Name=group-id,Values=", "SecurityGroups"),
  "ec2:security-group-rule": ec2(
    "describe-security-group-rules",
    "--filters=Name=security-group-rule-id,Values=",
    "SecurityGroupRules",
  ),
  "ec2:network-interface": ec2(
    "describe-network-interfaces",
    "--filters=Name=network-interface-id,Values=",
    "NetworkInterfaces",
  ),
  // AWS deletes a key after 30 days, and does not charge for the wait.
  "kms:key": (aws, id) =>
    aws("kms", "describe-key", `--key-id=${id}`, "--query=[KeyMetadata] | [?KeyState!='PendingDeletion']"),
};

/** The ARN of all that has the test's tag, or one that EKS or a controller gives the cluster's things. */
export async function leftovers(aws: Aws, name: string, tag: string) {
  const filters = [
    { Key: tag, Values: [name] },
    ...["eks:cluster-name", "elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name"].map((Key) => ({
      Key,
      Values: [name],
    })),
    { Key: `kubernetes.io/cluster/${name}` },
  ];
  const tagged = new Set<string>();
  for (const filter of filters) {
    const found = await aws("resourcegroupstaggingapi", "get-resources", `--tag-filters=${JSON.stringify([filter])}`);
    for (const { ResourceARN } of found.ResourceTagMappingList) tagged.add(ResourceARN);
  }
  const left = new Set<string>();
  for (const arn of tagged) {
    const [, , service, , , resource = ""] = arn.split(":");
    const [type, id = ""] = resource.split("/");
    const remains = await STILL_THERE[`${service}:${type}`]?.(aws, id);
    if (!remains || remains.length > 0) left.add(arn);
  }
  // A region's tagging API does not know IAM, and a log group that EKS makes again has no tag.
  const { Roles } = await aws("iam", "list-roles");
  const { logGroups } = await aws("logs", "describe-log-groups", `--log-group-name-prefix=/aws/eks/${name}/`);
  for (const { RoleName, Arn } of Roles) if (RoleName.startsWith(name)) left.add(Arn);
  for (const { arn } of logGroups) left.add(arn);
  return [...left].sort();
}
