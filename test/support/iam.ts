/** IAM's evaluation of one policy document, written from the IAM user guide for the operators that Keelson uses. */
export interface Request {
  action: string;
  resource?: string;
  principal?: string;
  context?: Record<string, string | string[]>;
}

const like = (pattern: string, value: string) =>
  new RegExp(
    `^${pattern
      .replace(/[.+^${}()|[\]\\]/g, "\\$&")
      .replaceAll("*", ".*")
      .replaceAll("?", ".")}$`,
  ).test(value);

function holds(operator: string, allowed: string[], actual?: string | string[]) {
  if (operator === "Null") return allowed.includes(String(actual === undefined));
  if (actual === undefined) return operator.endsWith("IfExists") || operator.startsWith("ForAllValues:");
  const base = operator.replace(/^ForAllValues:|IfExists$/g, "");
  if (!["StringEquals", "StringLike", "ArnLike", "ArnEquals", "Bool"].includes(base)) throw new Error(operator);
  const wild = base === "StringLike" || base.startsWith("Arn");
  return [actual].flat().every((value) => allowed.some((entry) => (wild ? like(entry, value) : entry === value)));
}

function applies(statement: any, { action, resource = "*", principal, context = {} }: Request) {
  const { Action, Resource = "*", Principal = "*", Condition = {} } = statement;
  return (
    [Action].flat().some((pattern) => like(pattern.toLowerCase(), action.toLowerCase())) &&
    [Resource].flat().some((pattern) => like(pattern, resource)) &&
    (Principal === "*" || Object.values(Principal).flat().includes(principal)) &&
    Object.entries<any>(Condition).every(([operator, keys]) =>
      Object.entries<any>(keys).every(([key, allowed]) => holds(operator, [allowed].flat(), context[key])),
    )
  );
}

export function allows(policy: string | readonly object[], request: Request) {
  const statements: any[] = typeof policy === "string" ? JSON.parse(policy).Statement : policy;
  const effects = statements.filter((statement) => applies(statement, request)).map(({ Effect }) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}

/** The request that a pod makes with a token of this issuer. */
export function assumeWithToken(
  providerArn: string,
  issuerUrl: string,
  account: string,
  audience = "sts.amazonaws.com",
) {
  const issuer = issuerUrl.replace("https://", "");
  const context = { [`${issuer}:sub`]: `system:serviceaccount:${account}`, [`${issuer}:aud`]: audience };
  return { action: "sts:AssumeRoleWithWebIdentity", principal: providerArn, context };
}
