import { type AwsAccount, regionalArn } from "./arns";

/** Operator, then context key, then the values allowed. */
export type Condition = Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;

export interface Statement {
  readonly Effect: "Allow" | "Deny";
  readonly Principal?: "*" | Readonly<Record<string, string | readonly string[]>>;
  readonly Action: readonly string[];
  readonly Resource?: readonly string[];
  readonly Condition?: Condition;
}

/** IAM counts a document's characters without white space. A role's inline policies share one allowance. */
export const SIZE_LIMITS = { trust: 2048, inline: 10240 } as const;

export const STS_AUDIENCE = "sts.amazonaws.com";

export function policyDocument(statements: readonly object[]): string {
  return JSON.stringify({ Version: "2012-10-17", Statement: statements });
}

export function policySize(document: string): number {
  return document.replace(/\s/g, "").length;
}

/** `actions("ec2", "RunInstances")` is `["ec2:RunInstances"]`. */
export function actions(service: string, ...names: string[]): string[] {
  return names.map((name) => `${service}:${name}`);
}

export function allow(Action: readonly string[], resources: string | readonly string[], when?: Condition): Statement {
  return { Effect: "Allow", Action, Resource: [resources].flat(), ...(when && { Condition: when }) };
}

export interface ServiceAccountName {
  readonly namespace: string;
  readonly serviceAccount: string;
}

/** IRSA: only this service account of this cluster, with a token meant for STS. */
export function webIdentityTrust(providerArn: string, issuerUrl: string, subject: ServiceAccountName): string {
  const issuer = issuerUrl.replace(/^https:\/\//, "");
  const statement: Statement = {
    Effect: "Allow",
    Principal: { Federated: providerArn },
    Action: ["sts:AssumeRoleWithWebIdentity"],
    Condition: {
      StringEquals: {
        [`${issuer}:sub`]: `system:serviceaccount:${subject.namespace}:${subject.serviceAccount}`,
        [`${issuer}:aud`]: STS_AUDIENCE,
      },
    },
  };
  return policyDocument([statement]);
}

/** Pod Identity: EKS tags each session with the pod's cluster, namespace and service account. */
export function podIdentityTrust(clusterArn: string, subject: ServiceAccountName): string {
  return serviceTrust("pods.eks.amazonaws.com", ["sts:AssumeRole", "sts:TagSession"], {
    StringEquals: {
      "aws:RequestTag/eks-cluster-arn": clusterArn,
      "aws:RequestTag/kubernetes-namespace": subject.namespace,
      "aws:RequestTag/kubernetes-service-account": subject.serviceAccount,
    },
  });
}

export function controlPlaneTrust(): string {
  return serviceTrust("eks.amazonaws.com", ["sts:AssumeRole", "sts:TagSession"]);
}

export function nodeTrust({ dnsSuffix }: AwsAccount): string {
  return serviceTrust(`ec2.${dnsSuffix}`, ["sts:AssumeRole"]);
}

export function fargateTrust(account: AwsAccount, clusterName: string): string {
  return serviceTrust("eks-fargate-pods.amazonaws.com", ["sts:AssumeRole"], {
    ArnLike: { "aws:SourceArn": regionalArn(account, "eks", `fargateprofile/${clusterName}/*`) },
  });
}

function serviceTrust(Service: string, Action: string[], when?: Condition): string {
  const statement: Statement = { Effect: "Allow", Principal: { Service }, Action, ...(when && { Condition: when }) };
  return policyDocument([statement]);
}
