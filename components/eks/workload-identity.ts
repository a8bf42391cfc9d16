import { PodIdentityAssociation } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { type AwsAccount, clusterArn } from "../../core/eks/arns";
import { podIdentityTrust, type ServiceAccountName, webIdentityTrust } from "../../core/eks/iam";
import { checkIdentity } from "../../core/eks/rules/iam";
import { type IdentityMode, roleAnnotation } from "../../core/eks/workloads/service-accounts";
import { lazy } from "../../core/lazy";
import { isRecord, mapValues, parseJson } from "../../core/objects";
import type * as contracts from "../contracts";
import { type Plain, resolved } from "../resource";
import { enforceOn } from "./outputs";
import { after, declareRole, type RoleArgs } from "./role";

const kubernetes = lazy<typeof import("@pulumi/kubernetes/core/v1")>(__filename, "@pulumi/kubernetes/core/v1");

export interface WorkloadIdentityArgs extends Pick<RoleArgs, "policyArns" | "policies"> {
  /** Another cluster rewrites the trust policy. */
  readonly cluster: contracts.EksFacts;
  /** Other components read it to name their resources. A change rewrites the trust policy. */
  readonly namespace: Plain<string>;
  /** Other components read it to name their resources. A change rewrites the trust policy. */
  readonly serviceAccount: Plain<string>;
  /** Pod Identity adds an association, and needs the core add-on `eks-pod-identity-agent` and EC2 nodes. @default irsa */
  readonly mode?: Plain<IdentityMode>;
  /** Where to make the annotated ServiceAccount. Leave it out where a chart or a workload makes it. @default none */
  readonly access?: Plain<contracts.ClusterAccess>;
}

/** An IAM role that exactly one service account of one cluster may assume. */
export class WorkloadIdentity extends pulumi.ComponentResource implements contracts.WorkloadIdentity {
  /** Whatever uses it waits until pods can assume the role and use its permissions. */
  readonly roleArn: pulumi.Output<string>;
  /** For attaching more policies. */
  readonly roleName: pulumi.Output<string>;
  readonly namespace: string;
  readonly serviceAccount: string;
  readonly ready: readonly pulumi.Resource[] = [this];

  constructor(name: string, args: WorkloadIdentityArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:WorkloadIdentity", name, {}, opts);
    const { cluster, namespace, serviceAccount, policyArns, policies, mode = "irsa", access } = args;
    checkArgs(name, args);
    const { permissionsBoundary, tags } = cluster;
    const trust = trustPolicy(cluster, mode, { namespace, serviceAccount });
    const role = declareRole(name, { trust, policyArns, policies, permissionsBoundary, tags }, this);
    const association = { clusterName: cluster.name, namespace, serviceAccount, roleArn: role.arn, tags };
    const associations = mode === "irsa" ? [] : [new PodIdentityAssociation(name, association, { parent: this })];
    this.roleArn = after(associations, role.arn);
    this.roleName = role.role.name;
    this.namespace = namespace;
    this.serviceAccount = serviceAccount;
    if (access) {
      const metadata = { name: serviceAccount, namespace, annotations: roleAnnotation(mode, this.roleArn) };
      new (kubernetes().ServiceAccount)(name, { metadata }, { parent: this, provider: access.provider });
    }
    this.registerOutputs({ roleArn: this.roleArn });
  }
}

function checkArgs(name: string, { namespace, serviceAccount, policyArns, policies = {} }: WorkloadIdentityArgs): void {
  const statementsIn = (document: string | undefined): Record<string, unknown>[] => {
    const parsed = parseJson(document);
    return isRecord(parsed) ? [parsed.Statement].flat().filter(isRecord) : [];
  };
  const judged = { serviceAccount, policyArns, policies };
  enforceOn<{ policies: Record<string, string> }>(`identity ${name}`, judged, (known, report) => {
    const identity = { namespace, serviceAccount, policyArns, policies: mapValues(known.policies, statementsIn) };
    checkIdentity(name, name, identity, report);
  });
}

function trustPolicy(
  cluster: contracts.EksFacts,
  mode: IdentityMode,
  subject: ServiceAccountName,
): pulumi.Output<string> {
  if (mode === "irsa") {
    return pulumi
      .all([cluster.oidcProviderArn, cluster.oidcIssuer])
      .apply(([providerArn, issuer]) => webIdentityTrust(providerArn, issuer, subject));
  }
  return resolved<{ account: AwsAccount; name: string }>({ account: cluster.account, name: cluster.name }).apply(
    ({ account, name }) => podIdentityTrust(clusterArn(account, name), subject),
  );
}
