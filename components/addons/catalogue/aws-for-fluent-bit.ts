import { logWriterPermissions } from "../../../core/eks/permissions/services";
import { accountOf, EKS_CHARTS, needsAws, ON_EVERY_NODE, serviceAccountFor } from "../aws";
import { defineAddon } from "../entry";
import { HEALTH_OVER_IPV6 } from "./fluent-bit";

const NAME = "aws-for-fluent-bit";
/** The chart's port and its judgement of health, which go with the text that holds its address. */
const IPV6_SERVICE = [
  ...HEALTH_OVER_IPV6,
  "HTTP_Port 2020",
  "HC_Period 5",
  "HC_Errors_Count 5",
  "HC_Retry_Failure_Count 5",
];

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
    return {
      privileged: true,
      identity: { serviceAccount: NAME, statements: logWriterPermissions(accountOf(context), logGroupName) },
      values: {
        serviceAccount: serviceAccountFor(NAME, context),
        cloudWatchLogs: { enabled: true, region: context.fact("region"), logGroupName, autoCreateGroup: false },
        ...(context.cluster.eks?.ipv6 && { service: { extraService: IPV6_SERVICE.join("\n") } }),
        ...ON_EVERY_NODE,
      },
    };
  },
});
