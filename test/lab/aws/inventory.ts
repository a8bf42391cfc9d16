import { elements, signed } from "./emulators";
import type { LabAws } from "./index";

const EC2 = {
  DescribeVpcs: "vpcId",
  DescribeSubnets: "subnetId",
  DescribeRouteTables: "routeTableId",
  DescribeInternetGateways: "internetGatewayId",
  DescribeAddresses: "allocationId",
  DescribeSecurityGroups: "groupId",
  DescribeLaunchTemplates: "launchTemplateId",
};

/** The id or name of everything in the account, asked of the emulators and not of the provider. */
export async function inventory({ ministack, moto }: LabAws) {
  const found: string[] = [];
  for (const [Action, id] of Object.entries(EC2)) found.push(...elements(await ministack.query("ec2", { Action }), id));
  for (const [Action, id] of [
    ["DescribeNatGateways", "natGatewayId"],
    ["DescribeVpcEndpoints", "vpcEndpointId"],
  ] as const) {
    const items = (await ministack.query("ec2", { Action })).split(new RegExp(`(?=<${id}>)`));
    found.push(...items.filter((item) => !/<state>deleted/i.test(item)).flatMap((item) => elements(item, id)));
  }
  for (const Action of ["ListRoles", "ListInstanceProfiles", "ListOpenIDConnectProviders"]) {
    found.push(...elements(await ministack.query("iam", { Action }), "Arn"));
  }
  const list = (service: string, target: string, body = {}) => ministack.json(service, "POST", "/", body, target);
  const { Instances } = await moto.json("sso", "POST", "/", {}, "SWBExternalService.ListInstances");
  const zones = await ministack.send({
    method: "GET",
    url: "/2013-04-01/hostedzone",
    headers: signed("route53"),
    body: "",
  });
  found.push(
    ...elements(zones.body, "Id"),
    ...(await ministack.json("eks", "GET", "/clusters")).clusters,
    ...(await list("logs", "Logs_20140328.DescribeLogGroups")).logGroups.map((group: any) => group.logGroupName),
    ...(await list("events", "AWSEvents.ListRules")).Rules.map((rule: any) => rule.Name),
    ...((await list("sqs", "AmazonSQS.ListQueues")).QueueUrls ?? []),
    ...(await moto.json("sso", "POST", "/", Instances[0], "SWBExternalService.ListPermissionSets")).PermissionSets,
  );
  return [...new Set(found)].sort();
}
