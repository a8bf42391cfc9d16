import { AccessEntry, AccessPolicyAssociation } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { ACCESS_LEVELS, type AccessLevel, policyOf } from "../../core/eks/access";
import { samePrincipal } from "../../core/eks/arns";
import { principalLabel } from "../../core/eks/names";
import { checkGrants } from "../../core/eks/rules/access";
import { keyWhere } from "../../core/objects";
import { type Plain } from "../resource";
import type { EksControlPlane } from "./control-plane";
import { enforceOn, listOf } from "./outputs";

/** AWS keeps an entry's groups and username when they are no longer given. An entry that loses one of these tags is replaced. */
const [GROUPS_TAG, USERNAME_TAG] = ["keelson:has-groups", "keelson:has-username"];

export interface Grant {
  /** It names the policy's association, so a change replaces that. */
  readonly access: Plain<AccessLevel>;
  /** A change replaces the policy's association. @default the whole cluster */
  readonly namespaces?: pulumi.Input<readonly string[]>;
}

export interface PrincipalGrant extends Partial<Grant> {
  /** A role's or user's ARN, which names its access entry. A principal may have one grant of each policy. */
  readonly principal: Plain<string>;
  /** Any access policy, by name or ARN, in place of `access`. It names the association. @default that of `access`, or none */
  readonly policy?: Plain<string>;
  /** Kubernetes groups. A change is made in place, and taking out the last replaces the entry. @default none */
  readonly groups?: Plain<readonly string[]>;
  /** Its name in Kubernetes. A change is made in place, and taking it out replaces the entry. @default chosen by EKS */
  readonly username?: Plain<string>;
}

export interface EksAccessArgs {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
  /** One that is taken out ends that access at once. */
  readonly grants: Plain<readonly PrincipalGrant[]>;
}

/** Access entries for roles and users. The cluster's creator is left out: EKS has made it an administrator. */
export class EksAccess extends pulumi.ComponentResource {
  constructor(name: string, { controlPlane, grants }: EksAccessArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Access", name, {}, opts);
    const { creator } = controlPlane.args.survey;
    const listed = grants
      .map((grant, index) => ({ ...grant, at: ["grants", index], principalAt: ["grants", index, "principal"] }))
      .filter(({ principal }) => !samePrincipal(principal, creator));
    // EKS also takes an account's root, which a stack file does not.
    const judged = listed.filter(({ principal }) => !principal.endsWith(":root"));
    enforceOn<object>(`cluster ${name}`, { grants }, (_, report) => checkGrants(judged, report));
    for (const principal of new Set(listed.map((grant) => grant.principal))) {
      const own = grants.filter((grant) => grant.principal === principal);
      declareAccess(`${name}-${principalLabel(principal)}`, controlPlane, principal, own, this);
    }
    if (grants.some((grant) => samePrincipal(grant.principal, creator) && (grant.groups?.length || grant.username))) {
      const reason = "created the cluster, so EKS made its access entry and it is an administrator";
      void pulumi.log.warn(`${creator} ${reason}. Its groups and username in \`access\` are not applied.`, this);
    }
    this.registerOutputs();
  }
}

/** One principal's access entry, and a policy association for each of its grants that has a policy. */
export function declareAccess(
  name: string,
  { clusterName, args }: EksControlPlane,
  principalArn: pulumi.Input<string>,
  grants: readonly Omit<PrincipalGrant, "principal">[],
  parent: pulumi.Resource,
): void {
  const groups = [...new Set(grants.flatMap((grant) => grant.groups ?? []))].sort();
  const userName = grants.find((grant) => grant.username !== undefined)?.username;
  const marks = { ...(groups.length > 0 && { [GROUPS_TAG]: "true" }), ...(userName && { [USERNAME_TAG]: "true" }) };
  const tags = Object.keys(marks).length > 0 ? { ...args.tags, ...marks } : args.tags;
  const replaceOnChanges = [GROUPS_TAG, USERNAME_TAG].filter((tag) => !(tag in marks)).map((tag) => `tags["${tag}"]`);
  const kubernetesGroups = groups.length > 0 ? groups : undefined;
  // AWS knows both by their principal, so a replacement made first would collide, or be deleted with the old one.
  const opts = { parent, deleteBeforeReplace: true };
  const entry = new AccessEntry(
    name,
    { clusterName, principalArn, type: "STANDARD", kubernetesGroups, userName, tags },
    { ...opts, replaceOnChanges },
  );
  for (const grant of grants) {
    const policy = policyOf(grant);
    if (policy === undefined) continue;
    const policyArn = `arn:${args.survey.account.partition}:eks::aws:cluster-access-policy/${policy}`;
    const { namespaces } = grant;
    const accessScope = namespaces ? { type: "namespace", namespaces: listOf(namespaces) } : { type: "cluster" };
    // One name however the policy is given, so that a grant can move between `viewers` and `access`.
    const label = keyWhere<AccessLevel, string>(ACCESS_LEVELS, (known) => known === policy) ?? policy;
    new AccessPolicyAssociation(
      `${name}-${label}`,
      { clusterName, principalArn: entry.principalArn, policyArn, accessScope },
      opts,
    );
  }
}
