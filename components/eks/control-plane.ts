import { LogGroup } from "@pulumi/aws/cloudwatch";
import { Tag } from "@pulumi/aws/ec2";
// The engine returns the component's cluster as a reference, which this module turns back into a resource.
import "@pulumi/aws/eks";
import { OpenIdConnectProvider } from "@pulumi/aws/iam";
import { Key } from "@pulumi/aws/kms";
import { Cluster, type ClusterArgs } from "@pulumi/eks/cluster";
import * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { AUTO_MODE_POLICIES } from "../../core/eks/auto-mode";
import { controlPlaneTrust, policyDocument, STS_AUDIENCE } from "../../core/eks/iam";
import { controlPlaneLogGroup } from "../../core/eks/names";
import { secretsEncryptionPermissions } from "../../core/eks/permissions/services";
import type { EksFacts } from "../contracts";
import { whenKnown } from "../resource";
import { adoptControlPlane, adoptOidcProvider } from "./adopted-control-plane";
import { admitToAutoNodes, autoModeTransforms, declareAutoMode } from "./auto-mode";
import { checkArgs, type EksControlPlaneArgs, type LogType, subnetsOf } from "./control-plane-args";
import { listOf } from "./outputs";
import { declareRole, type GrantedRole } from "./role";
import { EksSecurityGroups } from "./security-groups";
import { declareSweeper } from "./sweeper";

export type { EksControlPlaneArgs, LogType };

/** An EKS control plane named `name`, with its role, key, logs, security groups and OIDC provider. */
export class EksControlPlane extends pulumi.ComponentResource {
  readonly securityGroups: EksSecurityGroups;
  /** The cluster's name. Whatever uses it waits for the cluster. */
  readonly clusterName: pulumi.Output<string>;
  /** The same, known at once. An adopted cluster's may differ from `name`. */
  readonly nameInAws: string;
  readonly version: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  readonly certificateAuthority: pulumi.Output<string>;
  /** The addresses of Services, in the cluster's family. */
  readonly serviceCidr: pulumi.Output<string>;
  /** The group that EKS makes itself, and gives to Fargate pods. */
  readonly primarySecurityGroupId: pulumi.Output<string>;
  readonly facts: EksFacts;

  constructor(
    readonly name: string,
    readonly args: EksControlPlaneArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:ControlPlane", name, {}, opts);
    checkArgs(name, args);
    const { survey, vpc, endpoint, permissionsBoundary, tags = {} } = args;
    const child = { parent: this };
    const [{ vpcId }, { adoption }] = [vpc, survey];
    this.nameInAws = adoption?.cluster.name ?? name;
    const { autoMode, nodeRules, ipFamily } = args;
    const rules = { privateCidrs: endpoint.privateCidrs, nodeRules, ipFamily, existing: adoption?.securityGroups };
    this.securityGroups = new EksSecurityGroups(name, { vpcId, ...rules, tags }, child);
    const cluster = adoption ? adoptControlPlane(this, adoption) : this.declareCluster().eksCluster;
    this.clusterName = cluster.name;
    this.version = cluster.version;
    this.endpoint = cluster.endpoint;
    this.certificateAuthority = cluster.certificateAuthority.data;
    this.primarySecurityGroupId = cluster.vpcConfig.clusterSecurityGroupId;
    this.serviceCidr = cluster.kubernetesNetworkConfig[ipFamily === "ipv6" ? "serviceIpv6Cidr" : "serviceIpv4Cidr"];
    if (autoMode) admitToAutoNodes(this);
    for (const [key, value] of Object.entries(adoption ? {} : tags)) {
      new Tag(`${name}/${key}`, { resourceId: this.primarySecurityGroupId, key, value }, child);
    }
    const oidcIssuer = cluster.identities.apply((identities) => identities[0]?.oidcs[0]?.issuer ?? "");
    const oidcProviderArn = adoption
      ? adoptOidcProvider(this, adoption, oidcIssuer)
      : new OpenIdConnectProvider(name, { url: oidcIssuer, clientIdLists: [STS_AUDIENCE], tags }, child).arn;
    this.facts = {
      account: survey.account,
      name: this.clusterName,
      version: this.version,
      vpcId,
      oidcIssuer,
      oidcProviderArn,
      permissionsBoundary,
      tags: whenKnown(tags, (known: Readonly<Record<string, string>>) => known),
    };
    this.registerOutputs({ endpoint: this.endpoint });
  }

  private declareCluster(): Cluster {
    const { name, args } = this;
    const { vpc, endpoint, tags, protect = false, transform = (same) => same } = args;
    const keyArn = pulumi.output(args.kmsKeyArn ?? this.declareKey().arn);
    const role = this.declareRole(keyArn);
    const logs = this.declareLogGroup();
    const clusterArgs: ClusterArgs = {
      ...CONTROL_PLANE_ONLY,
      name,
      version: args.version,
      serviceRole: role.arn.apply(() => role.role),
      vpcId: vpc.vpcId,
      subnetIds: subnetsOf(args),
      autoMode: declareAutoMode(this),
      clusterSecurityGroup: this.securityGroups.controlPlane,
      kubernetesServiceIpAddressRange: args.serviceCidr,
      ipFamily: args.ipFamily === "ipv6" ? "ipv6" : undefined,
      endpointPrivateAccess: true,
      // Public is the default. Saying so makes the component poll the endpoint for up to five minutes.
      ...(endpoint.publicCidrs.length > 0
        ? { publicAccessCidrs: [...endpoint.publicCidrs] }
        : { endpointPublicAccess: false }),
      encryptionConfigKeyArn: keyArn,
      enabledClusterLogTypes: listOf<string>(args.logs.types),
      deletionProtection: protect,
      // Even when empty, this keeps the deployer's AWS_PROFILE out of the state.
      providerCredentialOpts: { profileName: args.login?.profile, roleArn: args.login?.roleArn },
      tags,
      clusterTags: { Name: name, ...args.survey.marks },
    };
    const [dependsOn, transforms] = [[logs, this.securityGroups], autoModeTransforms(this)];
    return new Cluster(name, transform(clusterArgs), { parent: this, protect, dependsOn, transforms });
  }

  /** Made before the cluster: otherwise EKS makes it, with no retention. One that EKS left behind is taken over. */
  private declareLogGroup(): LogGroup {
    const { logs, tags, survey, sweep } = this.args;
    const name = controlPlaneLogGroup(this.name);
    if (survey.leftoverLogs) {
      const otherwise = `If Pulumi refuses, update it, or run \`aws logs delete-log-group --log-group-name ${name}\`.`;
      void pulumi.log.info(`The log group ${name} is there already, so the stack takes it over. ${otherwise}`, this);
    }
    return new LogGroup(
      this.name,
      { name, retentionInDays: logs.retentionDays, tags },
      { parent: this, dependsOn: sweep ? [declareSweeper(this)] : [], import: survey.leftoverLogs ? name : undefined },
    );
  }

  private declareKey(): Key {
    const description = `Secrets of the EKS cluster ${this.name}`;
    return new Key(this.name, { description, enableKeyRotation: true, tags: this.args.tags }, { parent: this });
  }

  private declareRole(keyArn: pulumi.Output<string>): GrantedRole {
    const { survey, permissionsBoundary, tags, autoMode } = this.args;
    const policies = ["AmazonEKSClusterPolicy", ...(autoMode ? AUTO_MODE_POLICIES : [])];
    const role = {
      trust: controlPlaneTrust(),
      policyArns: policies.map((policy) => awsPolicyArn(survey.account, policy)),
      policies: { secrets: keyArn.apply((arn) => policyDocument(secretsEncryptionPermissions(arn))) },
    };
    return declareRole(`${this.name}-control-plane`, { ...role, permissionsBoundary, tags }, this);
  }
}

/** With these, `eks.Cluster` declares the cluster and nothing else, and never calls its API server. */
const CONTROL_PLANE_ONLY = {
  authenticationMode: "API",
  bootstrapSelfManagedAddons: false,
  skipDefaultNodeGroup: true,
  skipDefaultSecurityGroups: true,
  createInstanceRole: false,
  useDefaultVpcCni: true,
  kubeProxyAddonOptions: { enabled: false },
  corednsAddonOptions: { enabled: false },
} as const satisfies ClusterArgs;
