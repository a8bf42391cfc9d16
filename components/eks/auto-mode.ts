import type { ClusterArgs } from "@pulumi/eks/cluster";
import * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { AUTO_MODE_OFF, AUTO_NODE_POLICIES, BUILT_IN_POOLS } from "../../core/eks/auto-mode";
import { nodeTrust } from "../../core/eks/iam";
import { mergeInto } from "../overrides";
import type { ControlPlaneParts } from "./control-plane-args";
import { declareRole } from "./role";

/** Auto Mode's part of the arguments of `eks.Cluster`, with its nodes' role. EKS gives that role its access entry. */
export function declareAutoMode(controlPlane: ControlPlaneParts): ClusterArgs["autoMode"] {
  const { autoMode, survey, permissionsBoundary, tags } = controlPlane.args;
  warnOfSwitch(controlPlane);
  if (!autoMode) return undefined;
  const policyArns = AUTO_NODE_POLICIES.map((policy) => awsPolicyArn(survey.account, policy));
  const role = { trust: nodeTrust(survey.account), policyArns, permissionsBoundary, tags };
  const { arn: nodeRoleArn } = declareRole(`${controlPlane.name}-auto-node`, role, controlPlane);
  const nodePools = [...new Set(autoMode.nodePools ?? BUILT_IN_POOLS)];
  return { enabled: true, createNodeRole: false, computeConfig: { nodePools, nodeRoleArn } };
}

/** Auto Mode's nodes wear EKS's own security group, so `nodeRules` go there too. */
export function admitToAutoNodes(controlPlane: ControlPlaneParts): void {
  const { args, securityGroups, primarySecurityGroupId } = controlPlane;
  for (const rule of args.nodeRules ?? [])
    securityGroups.admit("auto-nodes", primarySecurityGroupId, rule, controlPlane);
}

/** `eks.Cluster` has no way to turn Auto Mode off, so this says it to the cluster that it declares. */
export function autoModeTransforms({ args: { autoMode, survey } }: ControlPlaneParts): pulumi.ResourceTransform[] {
  if (autoMode || !survey.autoModeRuns) return [];
  return [
    ({ type, props, opts }) =>
      type === "aws:eks/cluster:Cluster" ? { props: mergeInto(props, AUTO_MODE_OFF), opts } : undefined,
  ];
}

function warnOfSwitch({ name, args: { autoMode, survey } }: ControlPlaneParts): void {
  const moved = "Volumes are kept, but the new nodes cannot mount them until their PersistentVolumes are made anew.";
  if (autoMode && !survey.autoModeRuns && Object.keys(survey.nodeGroups).length > 0) {
    void pulumi.log.warn(`${name}: turning Auto Mode on replaces every node. ${moved}`);
  } else if (!autoMode && survey.autoModeRuns) {
    void pulumi.log.warn(`${name}: turning Auto Mode off deletes its nodes and load balancers at once. ${moved}`);
  }
}
