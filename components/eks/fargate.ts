import { LogGroup } from "@pulumi/aws/cloudwatch";
import { FargateProfile } from "@pulumi/aws/eks";
import { SecurityGroupIngressRule } from "@pulumi/aws/vpc";
import * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { fargateTrust, policyDocument } from "../../core/eks/iam";
import { fargateLogGroup } from "../../core/eks/names";
import { logWriterPermissions } from "../../core/eks/permissions/services";
import type { Plain } from "../resource";
import type { EksControlPlane } from "./control-plane";
import { declareRole } from "./role";
import type { Tags } from "./types";

export interface FargateProfileSettings {
  /** At most five. `*` and `?` are wildcards. The rules on where pods run read them. A change replaces the profile. */
  readonly namespaces: Plain<readonly string[]>;
  /** Only pods with all these labels. A change replaces the profile. @default any pod */
  readonly labels?: Tags;
}

export interface EksFargateArgs {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
  /** Changing a profile replaces it, and its pods. */
  readonly profiles: Plain<Readonly<Record<string, FargateProfileSettings>>>;
}

/** Fargate profiles, the role that starts their pods, and the log group that the pods write to. */
export class EksFargate extends pulumi.ComponentResource {
  readonly profiles: EksFargateArgs["profiles"];

  constructor(name: string, { controlPlane, profiles }: EksFargateArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Fargate", name, {}, opts);
    this.profiles = profiles;
    const { survey, vpc, permissionsBoundary, tags } = controlPlane.args;
    const { account } = survey;
    const logGroup = fargateLogGroup(controlPlane.name);
    const logs = new LogGroup(
      name,
      { name: logGroup, retentionInDays: controlPlane.args.logs.retentionDays, tags },
      { parent: this },
    );
    const role = declareRole(
      `${name}-fargate`,
      {
        trust: fargateTrust(account, controlPlane.nameInAws),
        policyArns: [awsPolicyArn(account, "AmazonEKSFargatePodExecutionRolePolicy")],
        policies: { logs: policyDocument(logWriterPermissions(account, logGroup)) },
        permissionsBoundary,
        tags,
      },
      this,
    );
    const rules = this.connectToNodes(name, controlPlane);
    for (const [profile, { namespaces, labels }] of Object.entries(profiles)) {
      const profileArgs = {
        clusterName: controlPlane.clusterName,
        podExecutionRoleArn: role.arn,
        subnetIds: [...vpc.privateSubnetIds],
        selectors: namespaces.map((namespace) => ({ namespace, labels })),
        tags,
      };
      // The name must not begin with "eks", which a cluster's might.
      const dependsOn = [logs, ...rules, ...(vpc.egress ?? [])];
      new FargateProfile(`fargate-${name}-${profile}`, profileArgs, { parent: this, dependsOn });
    }
    this.registerOutputs();
  }

  /** Fargate pods wear EKS's own security group. Without these rules, they and pods on nodes cannot talk. */
  private connectToNodes(name: string, controlPlane: EksControlPlane): pulumi.Resource[] {
    const groups = { fargate: controlPlane.primarySecurityGroupId, nodes: controlPlane.securityGroups.nodes.id };
    const admit = (to: keyof typeof groups, from: keyof typeof groups): pulumi.Resource =>
      new SecurityGroupIngressRule(
        `${name}-${to}-from-${from}`,
        {
          securityGroupId: groups[to],
          referencedSecurityGroupId: groups[from],
          ipProtocol: "-1",
          tags: controlPlane.args.tags,
        },
        { parent: this },
      );
    return [admit("fargate", "nodes"), admit("nodes", "fargate")];
  }
}
