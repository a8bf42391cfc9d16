import { AccessEntry, AccessPolicyAssociation } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { samePrincipal } from "../../core/eks/arns";
import { principalLabel } from "../../core/eks/names";
import type { EksControlPlane } from "./control-plane";

const ACCESS_POLICIES = {
  admin: "AmazonEKSClusterAdminPolicy",
  edit: "AmazonEKSEditPolicy",
  view: "AmazonEKSViewPolicy",
} as const;

export interface Grant {
  readonly access: keyof typeof ACCESS_POLICIES;
  /** Default: the whole cluster. */
  readonly namespaces?: readonly string[];
}

export interface PrincipalGrant extends Grant {
  /** A role's or user's ARN. A principal may have one grant of each level. */
  readonly principal: string;
}

export interface EksAccessArgs {
  readonly controlPlane: EksControlPlane;
  readonly grants: readonly PrincipalGrant[];
}

/** Access entries for roles and users. The cluster's creator is left out: EKS has made it an administrator. */
export class EksAccess extends pulumi.ComponentResource {
  constructor(name: string, { controlPlane, grants }: EksAccessArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Access", name, {}, opts);
    const { creator } = controlPlane.args.survey;
    for (const principal of new Set(grants.map((grant) => grant.principal))) {
      if (samePrincipal(principal, creator)) continue;
      const own = grants.filter((grant) => grant.principal === principal);
      declareAccess(`${name}-${principalLabel(principal)}`, controlPlane, principal, own, this);
    }
    this.registerOutputs();
  }
}

/** One principal's access entry, and a policy association for each of its grants. */
export function declareAccess(
  name: string,
  { clusterName, args }: EksControlPlane,
  principalArn: pulumi.Input<string>,
  grants: readonly Grant[],
  parent: pulumi.Resource,
): void {
  // AWS knows both by their principal, so a replacement made first would collide, or be deleted with the old one.
  const opts = { parent, deleteBeforeReplace: true };
  const entry = new AccessEntry(name, { clusterName, principalArn, type: "STANDARD", tags: args.tags }, opts);
  for (const { access, namespaces } of grants) {
    const policyArn = `arn:${args.survey.account.partition}:eks::aws:cluster-access-policy/${ACCESS_POLICIES[access]}`;
    const accessScope = namespaces ? { type: "namespace", namespaces: [...namespaces] } : { type: "cluster" };
    new AccessPolicyAssociation(
      `${name}-${access}`,
      { clusterName, principalArn: entry.principalArn, policyArn, accessScope },
      opts,
    );
  }
}
