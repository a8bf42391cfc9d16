/** What AWS adds to a resource's inputs, and answers to look-ups, for an empty account in eu-west-1. */
import { fieldOf } from "../core/k0s/spec";
import type { Answers, MockedResource, Outputs } from "./types";

export const ACCOUNT = "111122223333";

export function issuerOf(cluster: unknown): string {
  return `https://oidc.eks.eu-west-1.amazonaws.com/id/${String(cluster).toUpperCase()}`;
}

function autoName({ name, inputs }: MockedResource): string {
  return String(inputs.name ?? `${name}-0a1b2c3`);
}

export function anyAwsOutputs(resource: MockedResource): object {
  const [name, service] = [autoName(resource), /^aws:(\w+)/.exec(resource.type)?.[1]];
  return { name, arn: `arn:aws:${service}:eu-west-1:${ACCOUNT}:${name}`, url: `https://aws.example/${name}` };
}

export const AWS_OUTPUTS: Outputs = {
  "eks:index:Cluster": ({ name, inputs }) => ({
    eksCluster: {
      name: inputs.name,
      version: inputs.version,
      endpoint: `https://${inputs.name}.eks.example`,
      certificateAuthority: { data: "Q0E=" },
      vpcConfig: { clusterSecurityGroupId: `${name}-primary-id` },
      kubernetesNetworkConfig:
        inputs.ipFamily === "ipv6"
          ? { serviceIpv6Cidr: "fd00:ec2::/108" }
          : { serviceIpv4Cidr: inputs.kubernetesServiceIpAddressRange ?? "172.20.0.0/16" },
      identities: [{ oidcs: [{ issuer: issuerOf(inputs.name) }] }],
    },
  }),
  "aws:eks/cluster:Cluster": ({ name, inputs }) => ({
    endpoint: `https://${inputs.name}.eks.example`,
    certificateAuthority: { data: "Q0E=" },
    vpcConfig: { clusterSecurityGroupId: `${name}-primary-id` },
    kubernetesNetworkConfig: { serviceIpv4Cidr: "172.20.0.0/16" },
    identities: [{ oidcs: [{ issuer: issuerOf(inputs.name) }] }],
  }),
  "aws:iam/openIdConnectProvider:OpenIdConnectProvider": ({ inputs }) => ({
    arn: `arn:aws:iam::${ACCOUNT}:oidc-provider/${String(inputs.url).replace("https://", "")}`,
  }),
  "aws:iam/role:Role": (role) => ({ name: autoName(role), arn: `arn:aws:iam::${ACCOUNT}:role/${autoName(role)}` }),
  "aws:iam/policy:Policy": (policy) => ({ arn: `arn:aws:iam::${ACCOUNT}:policy/${autoName(policy)}` }),
  "aws:kms/key:Key": (key) => ({ arn: `arn:aws:kms:eu-west-1:${ACCOUNT}:key/${autoName(key)}` }),
  "aws:acm/certificate:Certificate": (certificate) => ({
    arn: `arn:aws:acm:eu-west-1:${ACCOUNT}:certificate/${autoName(certificate)}`,
  }),
  "aws:ec2/vpc:Vpc": ({ inputs }) =>
    inputs.assignGeneratedIpv6CidrBlock ? { ipv6CidrBlock: "2001:db8:0:100::/56" } : {},
  "aws:ec2/launchTemplate:LaunchTemplate": () => ({ latestVersion: 1 }),
  "aws:route53/zone:Zone": () => ({ zoneId: "Z0123456789", nameServers: ["ns.example.net"] }),
};

/** Fails a look-up as the provider does for what is not there. The SDK shows a failed call's `details`. */
export function absent(): never {
  const details = "couldn't find resource";
  throw Object.assign(new Error(details), { details });
}

export const AWS_ANSWERS: Answers = {
  locateDeployer: () => ({ localAddresses: ["192.168.1.20"], publicAddress: "203.0.113.7" }),
  probeCluster: () => ({ outcome: "admitted" }),
  readInsights: () => ({ insights: [] }),
  listAddonVersions: () => ({}),
  listFargatePods: () => ({ pods: [] }),
  readSecretsKey: () => ({}),
  getAddon: absent,
  getAccessEntry: absent,
  getLogGroups: () => ({ logGroupNames: [] }),
  getPartition: () => ({ partition: "aws", dnsSuffix: "amazonaws.com" }),
  getRegion: () => ({ region: "eu-west-1" }),
  getCallerIdentity: () => ({ accountId: ACCOUNT, arn: `arn:aws:sts::${ACCOUNT}:assumed-role/ci/session` }),
  getAvailabilityZones: () => ({ names: ["eu-west-1a", "eu-west-1b", "eu-west-1c"] }),
  getClusters: () => ({ names: [] }),
  getNodeGroups: () => ({ names: [] }),
  getAddonVersion: ({ kubernetesVersion }) => ({ version: `v${kubernetesVersion}.1-eksbuild.1` }),
  getInstances: () => ({ arns: ["arn:aws:sso:::instance/ssoins-1"], identityStoreIds: ["d-1"] }),
  getGroup: (args) => ({ groupId: `id of ${fieldOf(args, "alternateIdentifier.uniqueAttribute.attributeValue")}` }),
  getRoles: ({ pathPrefix, nameRegex }) => ({
    arns: [`arn:aws:iam::${ACCOUNT}:role${pathPrefix}${/\w[\w-]+/.exec(String(nameRegex))}0f`],
  }),
};
