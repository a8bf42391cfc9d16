/** Terraform's prefix for each of Pulumi's modules, where the two differ. */
const PREFIXES: Record<string, string> = { index: "", ec2: "" };

const IRREGULAR: Record<string, string> = {
  aws_tag: "aws_ec2_tag",
  aws_iam_open_id_connect_provider: "aws_iam_openid_connect_provider",
};

/** The Terraform resource or data source behind a token such as `aws:eks/nodeGroup:NodeGroup`. */
export function terraformType(token: string) {
  const [, module, member] = /^aws:(\w+)\/(\w+):/.exec(token)!;
  const name = member!.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`).replace(/^get_/, "");
  const type = ["aws", PREFIXES[module!] ?? module, name].filter(Boolean).join("_");
  return IRREGULAR[type] ?? type;
}

/** The input that the real plugin fills with the resource's name and seven random characters. */
export const AUTO_NAMES: Record<string, string> = {
  aws_cloudwatch_event_rule: "name",
  aws_eks_fargate_profile: "fargateProfileName",
  aws_eks_node_group: "nodeGroupName",
  aws_iam_instance_profile: "name",
  aws_iam_role: "name",
  aws_launch_template: "name",
  aws_security_group: "name",
  aws_sqs_queue: "name",
};
