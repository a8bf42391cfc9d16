import { RolePolicyAttachment } from "@pulumi/aws/iam";
import type * as pulumi from "@pulumi/pulumi";
import { awsPolicyArn } from "../../core/eks/arns";
import { type CoreAddonRole, EBS_POLICY, factsOf, FORMER_EBS_POLICY } from "../../core/eks/core-addons";
import { policyDocument } from "../../core/eks/iam";
import { shortenedName } from "../../core/eks/names";
import { cniIpv6Permissions } from "../../core/eks/permissions/cni";
import { checkCoreAddonRole } from "../../core/eks/rules/core-addons";
import type { IdentityMode } from "../../core/eks/workloads/service-accounts";
import { mapValues } from "../../core/objects";
import { whenKnown } from "../resource";
import type { EksControlPlane } from "./control-plane";
import { enforceOn } from "./outputs";
import { WorkloadIdentity } from "./workload-identity";

/** The role of an add-on that EKS installs. Nothing if it needs none. */
export function declareAddonRole(
  name: string,
  args: CoreAddonRole & { readonly controlPlane: EksControlPlane; readonly addon: string },
  mode: IdentityMode,
  parent: pulumi.Resource,
): WorkloadIdentity | undefined {
  const { controlPlane, addon } = args;
  const given = { serviceAccount: args.serviceAccount, namespace: args.namespace, policyArns: args.policyArns };
  const named = { ...given, policies: mapValues(args.policies ?? {}, () => []) };
  enforceOn<CoreAddonRole>(`core add-on ${name}`, named, (known, report) => checkCoreAddonRole(addon, known, report));
  const { identity } = factsOf(addon);
  const { serviceAccount = identity?.serviceAccount, namespace = identity?.namespace ?? "kube-system" } = given;
  if (serviceAccount === undefined) return undefined;

  const { account } = controlPlane.args.survey;
  const arnOf = (policy: string): string => awsPolicyArn(account, policy);
  const ipv6 = addon === "vpc-cni" && controlPlane.args.ipFamily === "ipv6" && { ipv6: cniIpv6Permissions(account) };
  const arns = args.policyArns ?? (ipv6 ? [] : identity?.policies?.map(arnOf)) ?? [];
  const ebsPolicy = arns.find((arn) => [EBS_POLICY, FORMER_EBS_POLICY].map(arnOf).includes(arn));
  const policies = mapValues({ ...ipv6, ...args.policies }, (statements) =>
    whenKnown<readonly object[], string>(statements, policyDocument),
  );
  const policyArns = [...new Set(arns)].filter((arn) => arn !== ebsPolicy);
  const role = new WorkloadIdentity(
    identity?.irsaOnly ? name : shortenedName(name),
    { cluster: controlPlane.facts, namespace, serviceAccount, mode, policyArns, policies },
    { parent },
  );
  if (ebsPolicy !== undefined) {
    // One attachment holds either policy. Unless the user chooses, it keeps the one that it was made with.
    new RolePolicyAttachment(
      `${name}/aws/policy/${FORMER_EBS_POLICY}`,
      { role: role.roleName, policyArn: ebsPolicy },
      { parent: role, ignoreChanges: args.policyArns ? [] : ["policyArn"] },
    );
  }
  return role;
}
