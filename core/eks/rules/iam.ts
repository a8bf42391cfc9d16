import { policyArn } from "../fields";
import { policyDocument, policySize, SIZE_LIMITS } from "../iam";
import { identityName, MAX_AUTO_NAME, MAX_PERMISSION_SET_NAME, permissionSetName } from "../names";
import { identitiesOf } from "../spec";
import type { IdentitySpec } from "../types";
import type { EksReport } from "./report";

export function checkPermissionSets(clusterName: string, permissionSets: object, report: EksReport): void {
  for (const name of Object.keys(permissionSets)) {
    const excess = permissionSetName(clusterName, name).length - MAX_PERMISSION_SET_NAME;
    const fix = `Use at most ${name.length - excess} characters.`;
    if (excess > 0) report.mistake(["permissionSets", name], "the name is too long for Identity Center", fix);
  }
}

export function checkIdentities(
  clusterName: string,
  identities: Readonly<Record<string, IdentitySpec>>,
  report: EksReport,
): void {
  for (const [name, identity] of Object.entries(identitiesOf(identities))) {
    checkIdentity(name, identityName(clusterName, name), identity, report.under("identities", name));
  }
}

export function checkIdentity(name: string, roleName: string, identity: IdentitySpec, report: EksReport): void {
  const { serviceAccount, policyArns = [], policies } = identity;
  const excess = roleName.length - MAX_AUTO_NAME;
  if (excess > 0) {
    const problem = "the name is too long for IAM: its role's name would pass 64 characters";
    report.tolerated([], problem, `Use at most ${name.length - excess} characters.`);
  }
  if (serviceAccount === "default") {
    report.tolerated(
      ["serviceAccount"],
      "would give the role to every pod in the namespace",
      "Name an account of its own.",
    );
  }
  for (const index of policyArns.keys()) report.accepts(["policyArns", index], policyArn);
  const size = Object.values(policies).reduce((sum, statements) => sum + policySize(policyDocument(statements)), 0);
  if (size > SIZE_LIMITS.inline) {
    const problem = `${size} characters, and IAM allows a role ${SIZE_LIMITS.inline} inline`;
    report.mistake(["policies"], problem, "Move some to managed policies, and list those in `policyArns`.");
  }
  for (const [policy, statements] of Object.entries(policies)) {
    statements.forEach((statement, index) => {
      for (const key of ["Action", "Resource"]) {
        if ((statement[key] === undefined) !== (statement[`Not${key}`] === undefined)) continue;
        report.mistake(["policies", policy, index], `needs one of ${key} and Not${key}`, `Give ${key}.`);
      }
    });
  }
}
