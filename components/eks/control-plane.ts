import { LogGroup } from "@pulumi/aws/cloudwatch";
import { Tag } from "@pulumi/aws/ec2";
// The engine returns the component's cluster as a reference, which this module turns back into a resource.
import "@pulumi/aws/eks";
import { OpenIdConnectProvider } from "@pulumi/aws/iam";
import { Key } from "@pulumi/aws/kms";
import { Cluster, type ClusterArgs } from "@pulumi/eks/cluster";
import * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { AUTO_MODE_POLICIES, type AutoModeSettings } from "../../core/eks/auto-mode";
import { controlPlaneTrust, policyDocument, STS_AUDIENCE } from "../../core/eks/iam";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { controlPlaneLogGroup } from "../../core/eks/names";
import { secretsEncryptionPermissions } from "../../core/eks/permissions/services";
import { checkControlPlaneValues, checkNameLength } from "../../core/eks/rules/cluster";
import { checkRanges, checkSubnetCount, type Ranges } from "../../core/eks/rules/network";
import type { EksFacts } from "../contracts";
import { type Plain, whenKnown } from "../resource";
import { adoptControlPlane, adoptOidcProvider } from "./adopted-control-plane";
import { admitToAutoNodes, autoModeTransforms, declareAutoMode } from "./auto-mode";
import type { ControlPlaneFindings } from "./control-plane-survey";
import type { EksVpc } from "./network";
import type { NodeNetworkSettings } from "./node-settings";
import { enforceOn, listOf } from "./outputs";
import { declareRole, type GrantedRole } from "./role";
import type { NodeFindings } from "./running-nodes";
import { EksSecurityGroups } from "./security-groups";
import type { Survey } from "./survey";
import { declareSweeper } from "./sweeper";
import type { Tags } from "./types";

export type LogType = "api" | "audit" | "authenticator" | "controllerManager" | "scheduler";

export interface EksControlPlaneArgs extends NodeNetworkSettings {
  /** From `surveyEks`, on every run. Its answers decide which resources exist. */
  readonly survey: Plain<Survey & ControlPlaneFindings & NodeFindings>;
  /** Such as `"1.35"`. The next minor version upgrades the control plane, then the nodes. Any other is refused. */
  readonly version: pulumi.Input<string>;
  /** Another VPC replaces the cluster. */
  readonly vpc: EksVpc;
  /** Who may reach the API server. Each private range names a security group's rule. A change is made in place. */
  readonly endpoint: {
    readonly publicCidrs: readonly pulumi.Input<string>[];
    readonly privateCidrs: Plain<readonly string[]>;
  };
  /** EKS runs the nodes, volumes and load balancers. Turning it off deletes its nodes and load balancers. @default off */
  readonly autoMode?: Plain<AutoModeSettings>;
  /** The addresses of Services. A change replaces the cluster. @default chosen by EKS */
  readonly serviceCidr?: pulumi.Input<string>;
  /** The key for Secrets. A change would replace the cluster, so `createEks` refuses it. @default a new key, rotated yearly */
  readonly kmsKeyArn?: pulumi.Input<string>;
  /** The control plane's logs, and how long every log group keeps its own. A change is made in place. */
  readonly logs: { readonly types: pulumi.Input<readonly LogType[]>; readonly retentionDays: pulumi.Input<number> };
  /** Pulumi and AWS both refuse to delete the cluster. It is a resource option, and changes in place. @default false */
  readonly protect?: Plain<boolean>;
  /** The profile and role with which the kubeconfig asks for a token. A change updates the kubeconfig. @default the environment's */
  readonly login?: { readonly [Key in keyof AwsLogin]: pulumi.Input<string> };
  /** A policy's ARN, set on every role. A change is made in place. @default none */
  readonly permissionsBoundary?: pulumi.Input<string>;
  /** Set on every AWS resource. A change is made in place, and reaches nodes with their next image. @default {} */
  readonly tags?: Tags;
  /** The last word on the arguments of `eks.Cluster`. It costs what its change to them does. @default none */
  readonly transform?: Plain<(args: ClusterArgs) => ClusterArgs>;
}

/** An EKS control plane named `name`, with its role, key, logs, security groups and OIDC provider. */
export class EksControlPlane extends pulumi.ComponentResource {
  readonly securityGroups: EksSecurityGroups;
  /** The cluster's name. Whatever uses it waits for the cluster. */
  readonly clusterName: pulumi.Output<string>;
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
    const { logs, tags, survey } = this.args;
    const name = controlPlaneLogGroup(this.name);
    return new LogGroup(
      this.name,
      { name, retentionInDays: logs.retentionDays, tags },
      { parent: this, dependsOn: declareSweeper(this), import: survey.leftoverLogs ? name : undefined },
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

/** EKS never lets their zones change. Auto Mode puts its nodes in them, and so starts with every zone. */
function subnetsOf({ vpc, survey, autoMode }: EksControlPlaneArgs): ClusterArgs["subnetIds"] {
  const { privateSubnetIds: all, controlPlaneSubnetIds: chosen } = vpc;
  if (!chosen) return survey.controlPlaneSubnets ? listOf(survey.controlPlaneSubnets) : [...all];
  const count = survey.controlPlaneSubnetCount ?? (autoMode ? all.length : 0);
  return count > chosen.length ? all.slice(0, count) : [...chosen];
}

function checkArgs(name: string, args: EksControlPlaneArgs): void {
  const { version, kmsKeyArn, permissionsBoundary, serviceCidr, ipFamily, endpoint, vpc } = args;
  const judged = { version, kmsKeyArn, permissionsBoundary, serviceCidr, ipFamily, endpoint, vpc: { cidr: vpc.cidr } };
  enforceOn<Ranges>(`cluster ${name}`, judged, (known, report) => {
    checkNameLength(name, report);
    checkControlPlaneValues(report);
    checkRanges(known, report);
    checkSubnetCount(
      (vpc.controlPlaneSubnetIds ?? vpc.privateSubnetIds).length,
      report.under("vpc", "privateSubnetIds"),
    );
  });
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
