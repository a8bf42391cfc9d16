import { describeRule, resource } from "./support";

const documentOf = (Statement: unknown) => JSON.stringify({ Version: "2012-10-17", Statement });
const policy = (statement: object) => resource("aws:iam/policy:Policy", { policy: documentOf([statement]) });
const everything = { Effect: "Allow", Action: "*", Resource: "*" };
const refused = (stack: any) => ({ stack, says: /allows every action on every resource/ });

describeRule("iam-no-full-access", {
  compliant: {
    "one service": policy({ ...everything, Action: ["s3:*", "ec2:Describe*"] }),
    "one resource": policy({ ...everything, Resource: "arn:aws:s3:::*" }),
    "a denial": policy({ ...everything, Effect: "Deny" }),
    "a narrower managed policy": resource("aws:iam/rolePolicyAttachment:RolePolicyAttachment", {
      policyArn: "arn:aws:iam::aws:policy/AdministratorAccess-Amplify",
    }),
  },
  broken: {
    "single values": { stack: policy(everything), says: /policy\.Statement\[0\] allows every/ },
    lists: refused(
      policy({ ...everything, Action: ["s3:Get*", "*:*"], Resource: ["arn:aws:s3:::a", "arn:aws:*:*:*:*"] }),
    ),
    "a single statement": refused(resource("aws:iam/rolePolicy:RolePolicy", { policy: documentOf(everything) })),
    "an object": refused(resource("aws:iam/userPolicy:UserPolicy", { policy: { Statement: [everything] } })),
    "JSON escapes": refused(
      resource("aws:iam/policy:Policy", { policy: documentOf(everything).replaceAll("*", "\\u002a") }),
    ),
    NotAction: refused(policy({ Effect: "Allow", NotAction: "iam:*", Resource: "*" })),
    NotResource: refused(policy({ Effect: "Allow", Action: "*", NotResource: ["arn:aws:s3:::a"] })),
    "a condition": refused(policy({ ...everything, Condition: { Bool: { "aws:SecureTransport": "true" } } })),
    "a role's inline policy": refused(
      resource("aws:iam/role:Role", { inlinePolicies: [{ policy: documentOf(everything) }] }),
    ),
    AdministratorAccess: refused(
      resource("aws:iam/role:Role", { managedPolicyArns: ["arn:aws-cn:iam::aws:policy/AdministratorAccess"] }),
    ),
    "what cannot be parsed": { stack: resource("aws:iam/policy:Policy", { policy: "{" }), says: /not a JSON policy/ },
  },
  omitted: {
    "no Effect, which Pulumi's documents take for Allow": refused(policy({ Action: "*", Resource: "*" })),
    "an empty inline policy": resource("aws:iam/role:Role", { inlinePolicies: [{}] }),
  },
});

const ISSUER = "oidc.eks.eu-west-1.amazonaws.com/id/AB12";
const GITHUB = "token.actions.githubusercontent.com";
const sub = { [`${ISSUER}:sub`]: "system:serviceaccount:apps:reports" };
const aud = { [`${ISSUER}:aud`]: "sts.amazonaws.com" };
const federated = (issuer: string) => ({ Federated: `arn:aws:iam::111122223333:oidc-provider/${issuer}` });
const role = (Condition?: object, more = {}) =>
  resource("aws:iam/role:Role", {
    assumeRolePolicy: documentOf({
      Effect: "Allow",
      Principal: federated(ISSUER),
      Action: "sts:AssumeRoleWithWebIdentity",
      Condition,
      ...more,
    }),
  });
const subject = (value: unknown, operator = "StringLike") => ({
  stack: role({ StringEquals: aud, [operator]: { [`${ISSUER}:sub`]: value } }),
  says: /does not pin one subject[^]*AB12:sub": "system:serviceaccount:NAMESPACE:NAME/,
});

describeRule("iam-web-identity-pinned", {
  compliant: {
    "both claims": role({ StringEquals: { ...sub, ...aud } }),
    "lists of one, and keys in another case": role({
      StringLike: sub,
      "ForAnyValue:StringEquals": { [`${ISSUER.toLowerCase()}:AUD`]: ["sts.amazonaws.com"] },
    }),
    "another issuer's subject": role(
      { StringEquals: { [`${GITHUB}:sub`]: "repo:a/b:ref:refs/heads/main", [`${GITHUB}:aud`]: "sts.amazonaws.com" } },
      { Principal: federated(GITHUB) },
    ),
    "a service": role(undefined, { Principal: { Service: "ec2.amazonaws.com" }, Action: "sts:*" }),
    SAML: role(undefined, { Principal: { Federated: "arn:aws:iam::1:saml-provider/a" }, Action: "sts:*" }),
  },
  broken: {
    "a wildcard": subject("system:serviceaccount:apps:*"),
    "two accounts": subject(["system:serviceaccount:a:a", "system:serviceaccount:a:b"]),
    "no account": subject("reports"),
    IfExists: subject("system:serviceaccount:a:a", "StringEqualsIfExists"),
    ForAllValues: subject("system:serviceaccount:a:a", "ForAllValues:StringEquals"),
    "a negation": subject("system:serviceaccount:a:a", "StringNotEquals"),
    "a second issuer that the conditions miss": {
      stack: role(
        { StringEquals: { ...sub, ...aud } },
        { Principal: { Federated: [federated(ISSUER).Federated, "accounts.google.com"] } },
      ),
      says: [/accounts\.google\.com:sub/, /accounts\.google\.com:aud/],
    },
    "the action behind a wildcard": {
      stack: role({ StringEquals: sub }, { Action: ["STS:Assume*"] }),
      says: /audience/,
    },
    "the action behind NotAction": {
      stack: role({ StringEquals: sub }, { Action: undefined, NotAction: "sts:TagSession" }),
      says: /audience/,
    },
    anyone: { stack: role(undefined, { Principal: "*" }), says: /trusts every identity provider/ },
  },
  omitted: {
    "no audience": { stack: role({ StringEquals: sub }), says: /does not pin one audience/ },
    "no condition": { stack: role(), says: [/subject/, /audience/] },
  },
});
