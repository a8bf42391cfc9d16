import type { Field } from "../field";
import { defineRule, type Report } from "../rule";
import { coversAction, eachAllow } from "./statements";
import { ROLE } from "./types";

/** `ForAllValues` and `IfExists` also pass a token that lacks the claim, so they pin nothing. */
const PINNING_OPERATOR = /^(ForAnyValue:)?String(Equals|EqualsIgnoreCase|Like)$/i;
const SERVICE_ACCOUNT = /^system:serviceaccount:[^:]+:[^:]+$/;

export const iamWebIdentityPinned = defineRule({
  name: "iam-web-identity-pinned",
  description: "A role that trusts web identities is pinned to one service account and one audience.",
  levels: { dev: "mandatory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    if (type !== ROLE) return;
    eachAllow(inputs.get("assumeRolePolicy"), report, (statement) => {
      if (!coversAction(statement, "sts:AssumeRoleWithWebIdentity")) return;
      const principal = statement.get("Principal");
      const federated = principal.get("Federated").texts();
      if ([...principal.texts(), ...federated].includes("*")) {
        return report(principal, "trusts every identity provider", "Name one OIDC provider under Federated.");
      }
      for (const provider of federated.filter((arn) => !arn.includes(":saml-provider/"))) {
        checkClaims(statement.get("Condition"), provider.replace(/^arn:.*?:oidc-provider\//, ""), report);
      }
    });
  },
});

function checkClaims(condition: Field, issuer: string, report: Report): void {
  const isCluster = /^oidc[.-]eks\./.test(issuer);
  const subject = pinnedValues(condition, `${issuer}:sub`);
  if (!subject.some((value) => !isCluster || SERVICE_ACCOUNT.test(value))) {
    const value = isCluster ? "system:serviceaccount:NAMESPACE:NAME" : "SUBJECT";
    report(condition, "does not pin one subject", `Under StringEquals, set "${issuer}:sub": "${value}".`);
  }
  if (pinnedValues(condition, `${issuer}:aud`).length === 0) {
    report(condition, "does not pin one audience", `Under StringEquals, set "${issuer}:aud": "sts.amazonaws.com".`);
  }
}

/** The value of each test that lets this key have one value only. IAM ignores case in keys. */
function pinnedValues(condition: Field, wanted: string): string[] {
  return condition
    .entries()
    .filter(([operator]) => PINNING_OPERATOR.test(operator))
    .flatMap(([, tests]) => tests.entries())
    .filter(([key]) => key.toLowerCase() === wanted.toLowerCase())
    .map(([, values]) => [...new Set(values.texts())])
    .flatMap((values) => (values.length === 1 ? values : []))
    .filter((value) => !/[*?]|\$\{/.test(value));
}
