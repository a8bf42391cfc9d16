import type { ClusterArgs } from "@pulumi/eks/cluster";
import type * as pulumi from "@pulumi/pulumi";
import type { AutoModeSettings } from "../../core/eks/auto-mode";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { checkControlPlaneValues, checkNameLength } from "../../core/eks/rules/cluster";
import { checkRanges, checkSubnetCount, type Ranges } from "../../core/eks/rules/network";
import type { Plain } from "../resource";
import type { ControlPlaneFindings } from "./control-plane-survey";
import type { EksVpc } from "./network";
import type { NodeNetworkSettings } from "./node-settings";
import { enforceOn, listOf } from "./outputs";
import type { NodeFindings } from "./running-nodes";
import type { EksSecurityGroups } from "./security-groups";
import type { Survey } from "./survey";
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
  /** After the cluster's deletion, removes the interfaces and log group that AWS leaves. It needs Keelson's plugin, and a change touches nothing. @default false */
  readonly sweep?: Plain<boolean>;
  /** The last word on the arguments of `eks.Cluster`. It costs what its change to them does. @default none */
  readonly transform?: Plain<(args: ClusterArgs) => ClusterArgs>;
}

/** An `EksControlPlane`, as the functions that declare its parts see it. */
export interface ControlPlaneParts extends pulumi.Resource {
  readonly name: string;
  readonly args: EksControlPlaneArgs;
  readonly securityGroups: EksSecurityGroups;
  readonly primarySecurityGroupId: pulumi.Output<string>;
}

/** EKS never lets their zones change. Auto Mode puts its nodes in them, and so starts with every zone. */
export function subnetsOf({ vpc, survey, autoMode }: EksControlPlaneArgs): ClusterArgs["subnetIds"] {
  const { privateSubnetIds: all, controlPlaneSubnetIds: chosen } = vpc;
  if (!chosen) return survey.controlPlaneSubnets ? listOf(survey.controlPlaneSubnets) : [...all];
  const count = survey.controlPlaneSubnetCount ?? (autoMode ? all.length : 0);
  return count > chosen.length ? all.slice(0, count) : [...chosen];
}

export function checkArgs(name: string, args: EksControlPlaneArgs): void {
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
