import type { AwsAccount } from "../arns";
import { actions, allow, type Statement } from "../iam";

const CLUSTER_TAG = "elbv2.k8s.aws/cluster";

const ec2 = (...names: string[]): string[] => actions("ec2", ...names);
const elb = (...names: string[]): string[] => actions("elasticloadbalancing", ...names);
const describe = (...things: string[]): string[] => things.map((thing) => `Describe${thing}`);

const READS = [
  ...ec2(...describe("AccountAttributes", "Addresses", "AvailabilityZones", "CoipPools", "Instances", "IpamPools")),
  ...ec2(...describe("InternetGateways", "NetworkInterfaces", "RouteTables", "SecurityGroups", "Subnets", "Tags")),
  ...ec2(...describe("VpcPeeringConnections", "Vpcs"), "GetCoipPoolUsage", "GetSecurityGroupsForVpc"),
  ...elb(...describe("CapacityReservation", "ListenerAttributes", "ListenerCertificates", "Listeners", "Rules")),
  ...elb(...describe("LoadBalancerAttributes", "LoadBalancers", "SSLPolicies", "Tags", "TargetGroupAttributes")),
  ...elb(...describe("TargetGroups", "TargetHealth", "TrustStores")),
  ...actions("acm", "DescribeCertificate", "ListCertificates"),
  ...actions("iam", "GetServerCertificate", "ListServerCertificates"),
  ...actions("cognito-idp", "DescribeUserPoolClient"),
];

const FIREWALLS = [
  ...["waf-regional", "wafv2"].flatMap((service) =>
    actions(service, "AssociateWebACL", "DisassociateWebACL", "GetWebACL", "GetWebACLForResource"),
  ),
  ...actions("shield", "CreateProtection", "DeleteProtection", "DescribeProtection", "GetSubscriptionState"),
  ...elb("SetWebAcl"),
];

const LISTENERS = [
  ...elb("CreateListener", "DeleteListener", "ModifyListener", "AddListenerCertificates", "RemoveListenerCertificates"),
  ...elb("CreateRule", "DeleteRule", "ModifyRule", "SetRulePriorities"),
];

const CHANGES = [
  ...elb("DeleteLoadBalancer", "ModifyLoadBalancerAttributes", "ModifyCapacityReservation", "ModifyIpPools"),
  ...elb("SetIpAddressType", "SetSecurityGroups", "SetSubnets", "ModifyListenerAttributes"),
  ...elb("DeleteTargetGroup", "ModifyTargetGroup", "ModifyTargetGroupAttributes"),
  ...ec2("DeleteSecurityGroup"),
];

/**
 * The actions that the AWS Load Balancer Controller documents. Where its own policy accepts the tag of any cluster,
 * this one asks for the cluster's name, so that one cluster cannot delete another's load balancers.
 */
export function loadBalancerControllerPermissions({ partition }: AwsAccount, clusterName: string): Statement[] {
  const arns = (...kinds: string[]): string[] =>
    kinds.map((kind) => `arn:${partition}:elasticloadbalancing:*:*:${kind}/*`);
  const securityGroups = `arn:${partition}:ec2:*:*:security-group/*`;
  const balancers = arns("targetgroup", "loadbalancer/app", "loadbalancer/net");
  const taggedNow = { [`aws:RequestTag/${CLUSTER_TAG}`]: clusterName };
  const ours = { StringEquals: { [`aws:ResourceTag/${CLUSTER_TAG}`]: clusterName } };
  const staysOurs = { ...ours, Null: { [`aws:RequestTag/${CLUSTER_TAG}`]: "true" } };
  return [
    allow([...READS, ...FIREWALLS, ...LISTENERS], "*"),
    allow(["iam:CreateServiceLinkedRole"], "*", {
      StringEquals: { "iam:AWSServiceName": "elasticloadbalancing.amazonaws.com" },
    }),
    // It opens the nodes' security group, which it did not create, to its load balancers.
    allow(ec2("CreateSecurityGroup", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"), "*"),
    allow(ec2("CreateTags"), securityGroups, {
      StringEquals: { ...taggedNow, "ec2:CreateAction": "CreateSecurityGroup" },
    }),
    allow(ec2("CreateTags", "DeleteTags"), securityGroups, staysOurs),
    allow(elb("CreateLoadBalancer", "CreateTargetGroup"), "*", { StringEquals: taggedNow }),
    allow(elb("AddTags"), balancers, {
      StringEquals: { ...taggedNow, "elasticloadbalancing:CreateAction": ["CreateLoadBalancer", "CreateTargetGroup"] },
    }),
    allow(elb("AddTags", "RemoveTags"), balancers, staysOurs),
    allow(elb("AddTags", "RemoveTags"), arns("listener/app", "listener/net", "listener-rule/app", "listener-rule/net")),
    allow(CHANGES, "*", ours),
    allow(elb("RegisterTargets", "DeregisterTargets"), arns("targetgroup")),
  ];
}
