import { type CoreAddonRole, EBS_POLICY, factsOf, FORMER_EBS_POLICY } from "../core-addons";
import { hasAddon, isFargateOnly } from "../spec";
import type { EksSpec } from "../types";
import { checkIdentity } from "./iam";
import type { EksReport } from "./report";

export function checkCoreAddons(spec: EksSpec, report: EksReport): void {
  for (const [addon, settings] of Object.entries(spec.coreAddons)) {
    const { needsInstances, inAutoMode } = factsOf(addon);
    const here = report.under("coreAddons", addon);
    if (needsInstances && isFargateOnly(spec))
      here.tolerated([], "this cluster does not run that add-on, which needs EC2 nodes", "Remove it.");
    if (inAutoMode && spec.autoMode) here.tolerated([], "Auto Mode does this add-on's work", "Remove it.");
    if (hasAddon(spec, addon)) here.mistake([], "is under `addons` too, and would be installed twice", "Keep one.");
    checkCoreAddonRole(addon, settings, here);
  }
}

export function checkCoreAddonRole(addon: string, role: CoreAddonRole, report: EksReport): void {
  const { identity } = factsOf(addon);
  const { serviceAccount = identity?.serviceAccount, namespace, policyArns, policies = {} } = role;
  const hasPolicies = policyArns !== undefined || Object.keys(policies).length > 0;
  if (report.whole.isSettledUnder(report.root)) return;
  if (serviceAccount === undefined) {
    const fix = "Name it. `aws eks describe-addon-configuration` shows it, under podIdentityConfiguration.";
    if (hasPolicies || namespace !== undefined)
      report.mistake(["serviceAccount"], "is required for a role: Keelson does not know this add-on's account", fix);
    return;
  }
  if (!hasPolicies && !identity?.policies) {
    const fix = "Give it `policyArns` or `policies`. With `policyArns: []`, its role may do nothing.";
    report.mistake([], "its role needs permissions that only you can name", fix);
  }
  if ([EBS_POLICY, FORMER_EBS_POLICY].every((policy) => policyArns?.some((arn) => arn.endsWith(`:policy/${policy}`))))
    report.mistake(["policyArns"], `lists ${EBS_POLICY} and the policy that it succeeds`, "Keep one of the two.");
  // The role's name is shortened to fit, so its length is not judged.
  checkIdentity(addon, "", { namespace: namespace ?? "", serviceAccount, policyArns, policies }, report);
}
