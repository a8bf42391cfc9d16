/**
 * A stand-in for Pulumi's `eks` plugin. It declares what version 4.3 of `eks.Cluster` declares when confined to the
 * control plane, and fails on any arguments with which the real one would do more.
 */
import { Cluster } from "@pulumi/aws/eks";
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import "@pulumi/aws/ec2";
import "@pulumi/aws/iam";

function refuseMore(args: any) {
  const more = {
    "write aws-auth": args.authenticationMode !== "API",
    "make a node group": !args.skipDefaultNodeGroup,
    "make security groups": !args.skipDefaultSecurityGroups,
    "make a role": !args.serviceRole || args.createInstanceRole,
    "make a role for Auto Mode": args.autoMode?.enabled && args.autoMode.createNodeRole !== false,
    "install the CNI": !args.useDefaultVpcCni,
    "install kube-proxy": args.kubeProxyAddonOptions?.enabled !== false,
    "install CoreDNS": args.corednsAddonOptions?.enabled !== false,
    "call the API server": args.endpointPublicAccess || args.storageClasses,
    "fetch a thumbprint": args.createOidcProvider,
    "use the default VPC": !args.vpcId,
  };
  const found = Object.entries(more).flatMap(([what, happens]) => (happens ? [what] : []));
  if (found.length) throw new Error(`The real eks.Cluster would also ${found.join(", ")}.`);
}

async function construct(name: string, type: string, args: any, opts: pulumi.ComponentResourceOptions) {
  refuseMore(args);
  const parent = new pulumi.ComponentResource(type, name, {}, opts);
  const keyArn = args.encryptionConfigKeyArn;
  const serviceIpv4Cidr = args.kubernetesServiceIpAddressRange;
  const { ipFamily = "ipv4" } = args;
  const auto = args.autoMode?.enabled ? { enabled: true } : undefined;
  const network = { serviceIpv4Cidr: ipFamily === "ipv4" ? serviceIpv4Cidr : undefined, ipFamily };
  const eksCluster = new Cluster(
    `${name}-eksCluster`,
    {
      name: args.name,
      version: args.version,
      roleArn: pulumi.output<any>(args.serviceRole).apply((role) => role.arn),
      bootstrapSelfManagedAddons: args.bootstrapSelfManagedAddons ?? true,
      vpcConfig: {
        securityGroupIds: args.clusterSecurityGroup && [args.clusterSecurityGroup.id],
        subnetIds: args.subnetIds,
        endpointPrivateAccess: args.endpointPrivateAccess,
        endpointPublicAccess: args.endpointPublicAccess,
        publicAccessCidrs: args.publicAccessCidrs,
      },
      kubernetesNetworkConfig: (serviceIpv4Cidr || args.ipFamily || auto) && { ...network, elasticLoadBalancing: auto },
      computeConfig:
        auto &&
        pulumi
          .output<any>(args.autoMode.computeConfig)
          .apply((given) => ({ ...auto, nodePools: ["general-purpose", "system"], ...given })),
      storageConfig: auto && { blockStorage: auto },
      upgradePolicy: args.upgradePolicy,
      enabledClusterLogTypes: args.enabledClusterLogTypes,
      encryptionConfig: keyArn && { provider: { keyArn }, resources: ["secrets"] },
      accessConfig: { authenticationMode: args.authenticationMode, bootstrapClusterCreatorAdminPermissions: true },
      deletionProtection: args.deletionProtection,
      tags: pulumi.all([args.clusterTags, args.tags]).apply(([own, all]) => ({ Name: name, ...own, ...all })),
    },
    { parent, ignoreChanges: ["accessConfig.bootstrapClusterCreatorAdminPermissions", "bootstrapSelfManagedAddons"] },
  );
  const profile = args.providerCredentialOpts ? args.providerCredentialOpts.profileName : process.env.AWS_PROFILE;
  const kubeconfig = eksCluster.endpoint.apply((server) =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "aws",
      clusters: [{ name: "aws", cluster: { server: "https://unused.invalid" } }],
      contexts: [{ name: "aws", context: { cluster: "aws" } }],
      preferences: { extensions: [{ name: "inputs", extension: { server, profile } }] },
    }),
  );
  new Provider(`${name}-eks-k8s`, { kubeconfig }, { parent });
  return { urn: parent.urn, state: { eksCluster } };
}

void pulumi.provider.main({ version: "4.3.0", construct }, process.argv.slice(2));
