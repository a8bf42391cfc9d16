/** A cluster as other tools leave it, made by calls of the API alone. */
import { ACCOUNT, elements, REGION, signed } from "./emulators";
import type { LabAws } from "./index";

export const FOREIGN = { name: "Shop_Production-1700000000-old", terraformGroup: "batch-20260101000000000000000001" };

export async function makeForeignCluster(aws: LabAws) {
  const { name, terraformGroup } = FOREIGN;
  const make = async (service: string, Action: string, id: string, parameters: Record<string, string>) =>
    elements(await aws.ministack.query(service, { Action, ...parameters }), id)[0]!;
  const eks = async (path: string, body: object) => {
    const headers = { ...signed("eks"), "content-type": "application/json" };
    const answer = await aws.call("eks", { method: "POST", url: path, headers, body: JSON.stringify(body) });
    if (answer.status >= 300) throw new Error(answer.body);
  };
  const role = (RoleName: string, Service: string) => {
    const Statement = [{ Effect: "Allow", Principal: { Service }, Action: "sts:AssumeRole" }];
    const AssumeRolePolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
    return make("iam", "CreateRole", "Arn", { RoleName, AssumeRolePolicyDocument });
  };

  const VpcId = await make("ec2", "CreateVpc", "vpcId", { CidrBlock: "192.168.0.0/16" });
  const subnet = (zone: string, CidrBlock: string) =>
    make("ec2", "CreateSubnet", "subnetId", { VpcId, CidrBlock, AvailabilityZone: REGION + zone });
  const subnets = [await subnet("a", "192.168.0.0/19"), await subnet("b", "192.168.32.0/19")];
  const group = (GroupName: string) =>
    make("ec2", "CreateSecurityGroup", "groupId", { VpcId, GroupName, GroupDescription: "Theirs" });
  const nodeSecurityGroup = await group("shop-node");
  const nodeRole = await role("shop-node", "ec2.amazonaws.com");
  const { KeyMetadata } = await aws.ministack.json("kms", "POST", "/", {}, "TrentService.CreateKey");
  await eks("/clusters", {
    name,
    version: "1.35",
    roleArn: await role("shop-cluster", "eks.amazonaws.com"),
    resourcesVpcConfig: { subnetIds: subnets, securityGroupIds: [await group("shop-cluster")] },
    accessConfig: { authenticationMode: "API_AND_CONFIG_MAP", bootstrapClusterCreatorAdminPermissions: true },
    encryptionConfig: [{ provider: { keyArn: KeyMetadata.Arn }, resources: ["secrets"] }],
    logging: { clusterLogging: [{ enabled: true, types: ["audit"] }] },
    tags: { Name: "shop/ControlPlane", "alpha.eksctl.io/cluster-name": name },
  });

  const template = await make("ec2", "CreateLaunchTemplate", "launchTemplateId", {
    LaunchTemplateName: "shop-batch",
    "LaunchTemplateData.SecurityGroupId.1": nodeSecurityGroup,
    "LaunchTemplateData.BlockDeviceMapping.1.DeviceName": "/dev/xvda",
    "LaunchTemplateData.BlockDeviceMapping.1.Ebs.VolumeSize": "80",
  });
  const common = { subnets, nodeRole, amiType: "AL2023_x86_64_STANDARD", version: "1.35" };
  await eks(`/clusters/${name}/node-groups`, {
    ...common,
    nodegroupName: "web",
    instanceTypes: ["m5.large"],
    diskSize: 30,
    scalingConfig: { minSize: 2, maxSize: 6, desiredSize: 4 },
    updateConfig: { maxUnavailable: 1 },
    labels: { "alpha.eksctl.io/nodegroup-name": "web" },
    tags: { "alpha.eksctl.io/nodegroup-type": "managed" },
  });
  await eks(`/clusters/${name}/node-groups`, {
    ...common,
    nodegroupName: terraformGroup,
    instanceTypes: ["c6i.large", "c5.large"],
    capacityType: "SPOT",
    launchTemplate: { id: template, version: "1" },
    scalingConfig: { minSize: 0, maxSize: 3, desiredSize: 1 },
    updateConfig: { maxUnavailablePercentage: 33 },
    taints: [{ key: "batch", effect: "NO_SCHEDULE" }],
  });
  const addonVersion = "v1.35.1-eksbuild.1";
  const configurationValues = "env:\n  WARM_IP_TARGET: '5'\n";
  await eks(`/clusters/${name}/addons`, { addonName: "vpc-cni", addonVersion, configurationValues });
  await eks(`/clusters/${name}/addons`, { addonName: "coredns", addonVersion });
  await eks(`/clusters/${name}/access-entries`, { principalArn: `arn:aws:iam::${ACCOUNT}:role/theirs` });
  return { vpcId: VpcId, subnets, nodeSecurityGroup, keyArn: KeyMetadata.Arn, configurationValues };
}
