import { awsPolicyArn } from "../../core/eks/arns";
import { policyDocument } from "../../core/eks/iam";
import { cniIpv6Permissions } from "../../core/eks/permissions/cni";
import type { EksControlPlane } from "./control-plane";
import { nodeRoleArgs, type RoleArgs } from "./role";

/** A node's role. An adopted cluster's CNI may have no role of its own, and then uses that of its node. */
export function nodeRoleIn({ args: { survey, ipFamily } }: EksControlPlane): RoleArgs {
  const usual = nodeRoleArgs(survey.account);
  if (!survey.adoption?.cniUsesNodeRole) return usual;
  if (ipFamily === "ipv6") return { ...usual, policies: { cni: policyDocument(cniIpv6Permissions(survey.account)) } };
  return { ...usual, policyArns: [...(usual.policyArns ?? []), awsPolicyArn(survey.account, "AmazonEKS_CNI_Policy")] };
}
