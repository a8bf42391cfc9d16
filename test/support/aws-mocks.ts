/** What AWS adds to a resource's inputs, and answers to look-ups, for an empty account in eu-west-1. */
export const ACCOUNT = "111122223333";

export const issuerOf = (cluster: string) => `https://oidc.eks.eu-west-1.amazonaws.com/id/${cluster.toUpperCase()}`;

export function awsOutputs({ type, name, inputs }: any): object {
  const autoName = inputs.name ?? `${name}-0a1b2c3`;
  switch (type) {
    case "eks:index:Cluster":
      return {
        eksCluster: {
          name: inputs.name,
          version: inputs.version,
          endpoint: `https://${inputs.name}.eks.example`,
          certificateAuthority: { data: "Q0E=" },
          vpcConfig: { clusterSecurityGroupId: `${name}-primary-id` },
          identities: [{ oidcs: [{ issuer: issuerOf(inputs.name) }] }],
        },
      };
    case "aws:iam/openIdConnectProvider:OpenIdConnectProvider":
      return { arn: `arn:aws:iam::${ACCOUNT}:oidc-provider/${inputs.url.replace("https://", "")}` };
    case "aws:iam/role:Role":
      return { name: autoName, arn: `arn:aws:iam::${ACCOUNT}:role/${autoName}` };
    case "aws:ec2/launchTemplate:LaunchTemplate":
      return { latestVersion: 1 };
    case "aws:route53/zone:Zone":
      return { zoneId: "Z0123456789", nameServers: ["ns.example.net"] };
    default: {
      const arn = `arn:aws:${/^aws:(\w+)/.exec(type)?.[1]}:eu-west-1:${ACCOUNT}:${autoName}`;
      return type.startsWith("aws:") ? { name: autoName, arn, url: `https://aws.example/${autoName}` } : {};
    }
  }
}

export function awsCall(token: string, args: any): object {
  const answers: Record<string, () => object> = {
    locateDeployer: () => ({ localAddresses: ["192.168.1.20"], publicAddress: "203.0.113.7" }),
    probeCluster: () => ({ outcome: "admitted" }),
    getPartition: () => ({ partition: "aws", dnsSuffix: "amazonaws.com" }),
    getRegion: () => ({ region: "eu-west-1" }),
    getCallerIdentity: () => ({ accountId: ACCOUNT, arn: `arn:aws:sts::${ACCOUNT}:assumed-role/ci/session` }),
    getAvailabilityZones: () => ({ names: ["eu-west-1a", "eu-west-1b", "eu-west-1c"] }),
    getClusters: () => ({ names: [] }),
    getNodeGroups: () => ({ names: [] }),
    getAddonVersion: () => ({ version: `v${args.kubernetesVersion}.1-eksbuild.1` }),
    getInstances: () => ({ arns: ["arn:aws:sso:::instance/ssoins-1"], identityStoreIds: ["d-1"] }),
    getGroup: () => ({ groupId: `id of ${args.alternateIdentifier.uniqueAttribute.attributeValue}` }),
    getRoles: () => ({ arns: [`arn:aws:iam::${ACCOUNT}:role${args.pathPrefix}${/\w[\w-]+/.exec(args.nameRegex)}0f`] }),
  };
  const answer = answers[token.split(":").at(-1)!];
  if (!answer) throw new Error(`the test does not answer ${token}`);
  return answer();
}
