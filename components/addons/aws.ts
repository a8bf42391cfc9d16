import type { AwsAccount } from "../../core/eks/arns";
import { matchesNamespace } from "../../core/eks/nodes/traits";
import { roleAnnotation } from "../../core/eks/workloads/service-accounts";
import { fieldOf } from "../../core/k0s/spec";
import type { Values } from "../../core/kubernetes/workloads";
import type { ClusterTraits } from "../../core/kubernetes/traits";
import type { PlanContext, Refusal } from "./entry";

export const EKS_CHARTS = "https://aws.github.io/eks-charts";

const NOT_FARGATE = { key: "eks.amazonaws.com/compute-type", operator: "NotIn", values: ["fargate"] };

/** The values that put a DaemonSet on every node, however tainted, but for Fargate's, which can run none. */
export const ON_EVERY_NODE = {
  tolerations: [{ operator: "Exists" }],
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [NOT_FARGATE] }] },
    },
  },
};

/** The cluster's account, as placeholders. */
export function accountOf({ fact }: PlanContext): AwsAccount {
  return {
    partition: fact("partition"),
    dnsSuffix: fact("dnsSuffix"),
    region: fact("region"),
    accountId: fact("accountId"),
  };
}

export function needsAws({ aws, kind }: ClusterTraits): Refusal | undefined {
  if (aws) return undefined;
  const fix = kind === "existing" ? "Name the cluster with `eks` or `fromStack`." : "Remove this add-on.";
  return { problem: "works only on an EKS cluster", fix };
}

/** On Fargate a pod shares its address with a kubelet, and so cannot listen on 10250. */
export function runsOnFargate({ cluster, namespace }: Pick<PlanContext, "cluster" | "namespace">): boolean {
  return cluster.fargateOnly === true || matchesNamespace(cluster.eks?.fargateNamespaces ?? [], namespace);
}

/** The port at a dotted path of a chart's values, or else the chart's default. */
export function portIn(values: Values, path: string, byDefault: number): number {
  const port = Number(fieldOf(values, path));
  return Number.isInteger(port) && port > 0 && port <= 65_535 ? port : byDefault;
}

/** The usual `serviceAccount` values of a chart, tied to the plan's identity. */
export function serviceAccountFor(name: string, { cluster, roleArn }: PlanContext): Values {
  return { create: true, name, annotations: roleAnnotation(cluster.eks?.identityMode ?? "irsa", roleArn) };
}
