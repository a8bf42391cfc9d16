/** IAM changes the tags of an OIDC provider, and ministack keeps those that it was made with. */
import { elements } from "./emulators";
import type { Gap } from "./gaps";

export function iamGaps(): Gap {
  /** By the provider's ARN. A tag that was taken out has no value. */
  const changed = new Map<string, Map<string, string | undefined>>();

  return async (service, message, next) => {
    const query = new URLSearchParams(service === "iam" ? message.body : "");
    const [action, arn] = [query.get("Action"), query.get("OpenIDConnectProviderArn")];
    if (!arn) return next(message);
    const changes = changed.get(arn) ?? changed.set(arn, new Map()).get(arn)!;
    if (action === "TagOpenIDConnectProvider" || action === "UntagOpenIDConnectProvider") {
      for (const [field, key] of query) {
        if (field.startsWith("TagKeys.")) changes.set(key, undefined);
        else if (field.endsWith(".Key")) changes.set(key, query.get(field.replace(/Key$/, "Value")) ?? "");
      }
      return { status: 200, headers: { "content-type": "text/xml" }, body: `<${action}Response/>` };
    }
    const answer = await next(message);
    const withChanges = (_: string, members: string) => {
      const values = elements(members, "Value");
      const tags = new Map([
        ...elements(members, "Key").map((key, index) => [key, values[index]] as const),
        ...changes,
      ]);
      const kept = [...tags].filter(([, value]) => value !== undefined);
      return `<Tags>${kept.map(([key, value]) => `<member><Key>${key}</Key><Value>${value}</Value></member>`).join("")}</Tags>`;
    };
    return { ...answer, body: answer.body.replace(/<Tags>(.*?)<\/Tags>/s, withChanges) };
  };
}
