/** Where a cluster lives. ARNs and host names are built from these, never from literals. */
export interface AwsAccount {
  readonly partition: string;
  /** Such as `amazonaws.com`. */
  readonly dnsSuffix: string;
  readonly region: string;
  readonly accountId: string;
}

export const PRINCIPAL_ARN = /^arn:aws[a-z-]*:iam::\d{12}:(role|user)\/([\w+=,.@-]+\/)*[\w+=,.@-]{1,64}$/;
export const POLICY_ARN = /^arn:aws[a-z-]*:iam::(\d{12}|aws):policy\/([\w+=,.@-]+\/)*[\w+=,.@-]{1,128}$/;
export const KMS_KEY_ARN = /^arn:aws[a-z-]*:kms:[a-z\d-]+:\d{12}:key\/[\w-]+$/;
export const CERTIFICATE_ARN = /^arn:aws[a-z-]*:acm:[a-z\d-]+:\d{12}:certificate\/[\w-]+$/;

export function awsPolicyArn({ partition }: AwsAccount, name: string): string {
  return `arn:${partition}:iam::aws:policy/${name}`;
}

export function regionalArn({ partition, region, accountId }: AwsAccount, service: string, resource: string): string {
  return `arn:${partition}:${service}:${region}:${accountId}:${resource}`;
}

export function clusterArn(account: AwsAccount, clusterName: string): string {
  return regionalArn(account, "eks", `cluster/${clusterName}`);
}

/**
 * The role or user behind an ARN, without path or session. STS reports a session of `role/team/deploy` as
 * `assumed-role/deploy/<session>`, and names are unique in an account whatever their path.
 */
export function principalOf(arn: string): string {
  const [, partition, , , accountId, resource = ""] = arn.split(":");
  const [type, ...path] = resource.split("/");
  const account = `arn:${partition}:iam::${accountId}`;
  if (type === "assumed-role") return `${account}:role/${path[0]}`;
  return type === "role" || type === "user" ? `${account}:${type}/${path.at(-1)}` : arn;
}

/** IAM names ignore case. */
export function samePrincipal(one: string, other: string): boolean {
  return principalOf(one).toLowerCase() === principalOf(other).toLowerCase();
}
