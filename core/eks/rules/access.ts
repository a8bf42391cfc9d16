import type { KeyPath } from "../../mistakes";
import { type AccessGrant, policyOf } from "../access";
import { samePrincipal } from "../arns";
import { accessPolicy, kubernetesGroup, kubernetesUser, principalArn } from "../fields";
import type { EksReport } from "./report";

export interface ListedGrant extends Omit<AccessGrant, "namespaces"> {
  readonly namespaces?: unknown;
  readonly at: KeyPath;
  /** Where its principal is written. @default `at` */
  readonly principalAt?: KeyPath;
}

export function checkGrants(listed: readonly ListedGrant[], report: EksReport): void {
  for (const [index, grant] of listed.entries()) {
    const { principal, username, at, principalAt = at } = grant;
    if (!report.accepts(principalAt, principalArn, principal)) continue;
    const earlier = listed.slice(0, index).filter((other) => samePrincipal(other.principal, principal));
    const spelling = earlier[0]?.principal ?? principal;
    const policy = policyOf(grant);
    if (policy && earlier.some((other) => other.principal === principal && policyOf(other) === policy))
      report.mistake(principalAt, "listed twice", "List it once, with all its namespaces.");
    else if (spelling !== principal)
      report.mistake(principalAt, `another spelling of ${spelling}`, "Write both the same.");
    if (principal.includes(":role/aws-service-role/"))
      report.mistake(principalAt, "EKS admits no service-linked role", "Remove it.");
    if (username !== undefined && earlier.some((other) => (other.username ?? username) !== username))
      report.mistake([...at, "username"], "this principal already has another", "Give it one username.");
    checkContents(grant, report.under(...at));
  }
}

function checkContents(grant: ListedGrant, report: EksReport): void {
  const { groups = [], username, namespaces } = grant;
  for (const index of groups.keys()) report.accepts(["groups", index], kubernetesGroup);
  report.accepts(["username"], kubernetesUser);
  report.accepts(["policy"], accessPolicy);
  if (policyOf(grant) !== undefined || report.whole.isSettledUnder(report.root)) return;
  if (namespaces !== undefined) {
    const fix = "Add a `policy`. The rights of groups are those of your own RoleBindings.";
    report.mistake(["namespaces"], "limits a policy, and this entry has none", fix);
  } else if (groups.length === 0 && username === undefined) {
    report.mistake([], "grants nothing", "Give it `groups` or a `policy`.");
  }
}
