import type { KeyPath, Report } from "../../mistakes";
import { isRecord } from "../../objects";

const FIX =
  "Describe it as a profile in ~/.aws/config, with role_arn, source_profile and external_id. Then name that in aws:profile, and remove aws:assumeRoles.";

/** `aws eks get-token` assumes one role and takes no external ID, so the API server would refuse the deployer. */
export function checkAssumedRoles(assumeRoles: unknown, at: KeyPath, report: Report): void {
  const roles = [assumeRoles].flat().filter(isRecord);
  if (roles.length > 1) {
    report.mistake(at, undefined, "is a chain of roles, and Kubernetes clients can assume only one", FIX);
  } else if (roles[0]?.externalId) {
    report.mistake([...at, 0, "externalId"], undefined, "cannot be passed on by Kubernetes clients", FIX);
  }
}
