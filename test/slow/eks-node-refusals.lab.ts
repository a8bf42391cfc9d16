// lab: about 20 s
import assert from "node:assert/strict";
import { renderUserData } from "../../core/eks/nodes/user-data";
import { endpointServices } from "../../core/eks/vpc-endpoints";
import { elements, LabAws } from "../lab/aws";
import { signed } from "../lab/aws/emulators";

describe("the lab's AWS, asked for nodes", () => {
  let aws: LabAws;
  let vpcId: string, subnet: string;
  let made = 0;

  const call = async (service: string, url: string, body: string, type: string) => {
    const headers = { ...signed(service), "content-type": type };
    return (await aws.call(service, { method: "POST", url, headers, body })).body;
  };
  const eks = (url: string, request: object) => call("eks", url, JSON.stringify(request), "application/json");
  const ec2 = (Action: string, parameters: Record<string, string> = {}) =>
    call("ec2", "/", `${new URLSearchParams({ Action, ...parameters })}`, "application/x-www-form-urlencoded");
  const idOf = async (name: string, answer: Promise<string>) => elements(await answer, name)[0]!;
  const cluster = (name: string, request: object = {}) =>
    eks("/clusters", {
      name,
      version: "1.35",
      roleArn: "arn:aws:iam::111122223333:role/eks",
      accessConfig: {},
      resourcesVpcConfig: { subnetIds: [subnet] },
      ...request,
    });
  const group = (request: object) =>
    eks("/clusters/prod/node-groups", { nodegroupName: `group-${made++}`, subnets: [subnet], ...request });
  const template = async (key: string, value: string) => {
    const request = { LaunchTemplateName: `template-${made++}`, [`LaunchTemplateData.${key}`]: value };
    return { id: await idOf("launchTemplateId", ec2("CreateLaunchTemplate", request)), version: "1" };
  };

  before(async () => {
    aws = await LabAws.start();
    vpcId = await idOf("vpcId", ec2("CreateVpc", { CidrBlock: "10.20.0.0/16" }));
    subnet = await idOf("subnetId", ec2("CreateSubnet", { VpcId: vpcId, CidrBlock: "10.20.0.0/24" }));
    assert.match(await cluster("prod"), /"arn"/);
  });
  after(() => aws?.host.stop());

  it("takes an image of the user's own only with no version, release or AMI type", async () => {
    const launchTemplate = await template("ImageId", "ami-0123abcd");
    assert.match(await group({ launchTemplate, version: "1.35" }), /cannot specify version/);
    assert.match(await group({ launchTemplate, amiType: "AL2023_x86_64_STANDARD" }), /cannot specify amiType/);
    assert.match(await group({ launchTemplate }), /nodegroupArn/);
  });

  it("takes Keelson's user data for each system, and not for the other", async () => {
    const types = { al2023: "AL2023_x86_64_STANDARD", bottlerocket: "BOTTLEROCKET_x86_64" };
    for (const family of ["al2023", "bottlerocket"] as const) {
      const launchTemplate = await template("UserData", btoa(renderUserData({ family, kubelet: { maxPods: 9 } })!));
      for (const amiType of Object.values(types)) {
        assert.match(await group({ launchTemplate, amiType }), amiType === types[family] ? /nodegroupArn/ : /must be/);
      }
    }
  });

  it("takes a public subnet only once it gives nodes public addresses", async () => {
    const SubnetId = await idOf("subnetId", ec2("CreateSubnet", { VpcId: vpcId, CidrBlock: "10.20.1.0/24" }));
    const RouteTableId = await idOf("routeTableId", ec2("CreateRouteTable", { VpcId: vpcId }));
    const GatewayId = await idOf("internetGatewayId", ec2("CreateInternetGateway"));
    await ec2("CreateRoute", { RouteTableId, GatewayId, DestinationCidrBlock: "0.0.0.0/0" });
    await ec2("AssociateRouteTable", { RouteTableId, SubnetId });
    assert.match(await group({ subnets: [SubnetId] }), /Ec2SubnetInvalidConfiguration/);
    await ec2("ModifySubnetAttribute", { SubnetId, "MapPublicIpOnLaunch.Value": "true" });
    assert.match(await group({ subnets: [SubnetId] }), /nodegroupArn/);
  });

  it("takes no range of one family for a cluster of the other", async () => {
    const kubernetesNetworkConfig = { ipFamily: "ipv6", serviceIpv4Cidr: "172.20.0.0/16" };
    assert.match(await cluster("six", { kubernetesNetworkConfig }), /not for ipv6/);
    const resourcesVpcConfig = { subnetIds: [subnet], publicAccessCidrs: ["2001:db8::/32"] };
    assert.match(await cluster("four", { resourcesVpcConfig }), /An IPv6 range/);
  });

  it("has every endpoint that Keelson asks of a new region, and no ec2messages there", async () => {
    const region = "ap-southeast-5";
    const endpoint = (service: string) =>
      ec2("CreateVpcEndpoint", { VpcId: vpcId, ServiceName: `com.amazonaws.${region}.${service}` });
    assert.match(await endpoint("ec2messages"), /InvalidServiceName/);
    for (const service of endpointServices({ karpenter: false, podIdentity: false, extra: [], region })) {
      assert.match(await endpoint(service), /<vpcEndpointId>/);
    }
  });
});
