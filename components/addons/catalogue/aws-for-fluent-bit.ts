import { logWriterPermissions } from "../../../core/eks/permissions/services";
import { accountOf, EKS_CHARTS, needsAws, serviceAccountFor } from "../aws";
import { defineAddon } from "../entry";

const NAME = "aws-for-fluent-bit";

/** Every container's log, to CloudWatch in the cluster's region. */
export const awsForFluentBit = defineAddon({
  chart: { repository: EKS_CHARTS, name: NAME, version: "0.2.0" },
  namespace: "kube-system",
  options: {},

  refuse(_options, cluster) {
    if (!cluster.fargateOnly) return needsAws(cluster);
    return {
      problem: "is a DaemonSet, which Fargate cannot run",
      fix: "Remove it: Keelson already sends the logs of Fargate pods to CloudWatch.",
    };
  },

  plan(_options, context) {
    const logGroupName = context.fact("containerLogGroup");
    const notFargate = { key: "eks.amazonaws.com/compute-type", operator: "NotIn", values: ["fargate"] };
    return {
      privileged: true,
      identity: { serviceAccount: NAME, statements: logWriterPermissions(accountOf(context), logGroupName) },
      values: {
        serviceAccount: serviceAccountFor(NAME, context),
        cloudWatchLogs: { enabled: true, region: context.fact("region"), logGroupName, autoCreateGroup: false },
        tolerations: [{ operator: "Exists" }],
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [notFargate] }] },
          },
        },
      },
    };
  },
});
