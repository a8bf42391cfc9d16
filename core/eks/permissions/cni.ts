import type { AwsAccount } from "../arns";

/** AWS has no managed policy for the VPC CNI of an IPv6 cluster. */
export function cniIpv6Permissions({ partition }: AwsAccount): object[] {
  const reads = ["Instances", "InstanceTypes", "NetworkInterfaces", "Subnets", "Tags"].map((of) => `ec2:Describe${of}`);
  const interfaces = `arn:${partition}:ec2:*:*:network-interface/*`;
  return [
    { Effect: "Allow", Action: reads, Resource: "*" },
    { Effect: "Allow", Action: ["ec2:AssignIpv6Addresses", "ec2:CreateTags"], Resource: interfaces },
  ];
}
