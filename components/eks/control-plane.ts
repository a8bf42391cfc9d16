import { LogGroup } from "@pulumi/aws/cloudwatch";
import { Tag } from "@pulumi/aws/ec2";
// The engine returns the component's cluster as a reference, which this module turns back into a resource.
import "@pulumi/aws/eks";
import { OpenIdConnectProvider } from "@pulumi/aws/iam";
import { Key } from "@pulumi/aws/kms";
import { Cluster, type ClusterArgs } from "@pulumi/eks/cluster";
import * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { controlPlaneTrust, policyDocument, STS_AUDIENCE } from "../../core/eks/iam";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { secretsEncryptionPermissions } from "../../core/eks/permissions/services";
import type { EndpointAccess } from "../../core/eks/preflight";
import type { EksSurvey } from "../../core/eks/survey";
import type { EksFacts } from "../contracts";
import type { EksVpc } from "./network";
import { declareRole, type GrantedRole } from "./role";
import { EksSecurityGroups } from "./security-groups";
import type { Tags } from "./types";

export type LogType = "api" | "audit" | "authenticator" | "controllerManager" | "scheduler";

export interface EksControlPlaneArgs {
  /** From `surveyEks`. */
  readonly survey: EksSurvey;
  /** Such as `"1.35"`. */
  readonly version: string;
  readonly vpc: EksVpc;
  readonly endpoint: EndpointAccess;
  /** Default: chosen by EKS. Changing it replaces the cluster. */
  readonly serviceCidr?: string;
  /** Default: a new key, rotated yearly. Changing it replaces the cluster. */
  readonly kmsKeyArn?: string;
  readonly logs: { readonly types: readonly LogType[]; readonly retentionDays: number };
  /** Pulumi and AWS both refuse to delete the cluster. Default: false. */
  readonly protect?: boolean;
  readonly login?: AwsLogin;
  /** Set on every role. */
  readonly permissionsBoundary?: string;
  readonly tags?: Tags;
  readonly transform?: (args: ClusterArgs) => ClusterArgs;
}

/** An EKS control plane named `name`, with its role, key, logs, security groups and OIDC provider. */
export class EksControlPlane extends pulumi.ComponentResource {
  readonly securityGroups: EksSecurityGroups;
  /** The cluster's name. Whatever uses it waits for the cluster. */
  readonly clusterName: pulumi.Output<string>;
  readonly version: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  readonly certificateAuthority: pulumi.Output<string>;
  /** The group that EKS makes itself, and gives to Fargate pods. */
  readonly primarySecurityGroupId: pulumi.Output<string>;
  readonly facts: EksFacts;

  constructor(
    readonly name: string,
    readonly args: EksControlPlaneArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:ControlPlane", name, {}, opts);
    const { survey, vpc, endpoint, permissionsBoundary, tags = {} } = args;
    const child = { parent: this };
    const { vpcId } = vpc;
    this.securityGroups = new EksSecurityGroups(name, { vpcId, privateCidrs: endpoint.privateCidrs, tags }, child);
    const cluster = this.declareCluster().eksCluster;
    this.clusterName = cluster.name;
    this.version = cluster.version;
    this.endpoint = cluster.endpoint;
    this.certificateAuthority = cluster.certificateAuthority.data;
    this.primarySecurityGroupId = cluster.vpcConfig.clusterSecurityGroupId;
    for (const [key, value] of Object.entries(tags)) {
      new Tag(`${name}/${key}`, { resourceId: this.primarySecurityGroupId, key, value }, child);
    }
    const oidcIssuer = cluster.identities.apply((identities) => identities[0]?.oidcs[0]?.issuer ?? "");
    const oidc = new OpenIdConnectProvider(name, { url: oidcIssuer, clientIdLists: [STS_AUDIENCE], tags }, child);
    this.facts = {
      account: survey.account,
      name: this.clusterName,
      version: this.version,
      vpcId,
      oidcIssuer,
      oidcProviderArn: oidc.arn,
      permissionsBoundary,
      tags,
    };
    this.registerOutputs({ endpoint: this.endpoint });
  }

  private declareCluster(): Cluster {
    const { name, args } = this;
    const { vpc, endpoint, tags, protect = false, transform = (same) => same } = args;
    const keyArn = pulumi.output(args.kmsKeyArn ?? this.declareKey().arn);
    const role = this.declareRole(keyArn);
    // Made first: otherwise EKS makes it, with no retention, and it outlives the cluster.
    const logs = new LogGroup(
      name,
      { name: `/aws/eks/${name}/cluster`, retentionInDays: args.logs.retentionDays, tags },
      { parent: this },
    );
    const clusterArgs: ClusterArgs = {
      ...CONTROL_PLANE_ONLY,
      name,
      version: args.version,
      serviceRole: role.arn.apply(() => role.role),
      vpcId: vpc.vpcId,
      subnetIds: [...(vpc.controlPlaneSubnetIds ?? vpc.privateSubnetIds)],
      clusterSecurityGroup: this.securityGroups.controlPlane,
      kubernetesServiceIpAddressRange: args.serviceCidr,
      endpointPrivateAccess: true,
      // Public is the default. Saying so makes the component poll the endpoint for up to five minutes.
      ...(endpoint.publicCidrs.length > 0
        ? { publicAccessCidrs: [...endpoint.publicCidrs] }
        : { endpointPublicAccess: false }),
      encryptionConfigKeyArn: keyArn,
      enabledClusterLogTypes: [...args.logs.types],
      deletionProtection: protect,
      // Even when empty, this keeps the deployer's AWS_PROFILE out of the state.
      providerCredentialOpts: { profileName: args.login?.profile, roleArn: args.login?.roleArn },
      tags,
      clusterTags: { Name: name, ...args.survey.marks },
    };
    return new Cluster(name, transform(clusterArgs), { parent: this, protect, dependsOn: [logs, this.securityGroups] });
  }

  private declareKey(): Key {
    const description = `Secrets of the EKS cluster ${this.name}`;
    return new Key(this.name, { description, enableKeyRotation: true, tags: this.args.tags }, { parent: this });
  }

  private declareRole(keyArn: pulumi.Output<string>): GrantedRole {
    const { survey, permissionsBoundary, tags } = this.args;
    const role = {
      trust: controlPlaneTrust(),
      policyArns: [awsPolicyArn(survey.account, "AmazonEKSClusterPolicy")],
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
