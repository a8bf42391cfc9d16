import { loadBalancerControllerPermissions } from "../../../core/eks/permissions/load-balancer-controller";
import { accountOf, EKS_CHARTS, needsAws, portIn, serviceAccountFor } from "../aws";
import { defineAddon } from "../entry";

const NAME = "aws-load-balancer-controller";

/** Application Load Balancers for Ingresses, and Network Load Balancers for Services. */
export const awsLoadBalancerController = defineAddon({
  chart: { repository: EKS_CHARTS, name: NAME, version: "3.5.0" },
  namespace: "kube-system",
  // Its webhook refuses every new Service until its pods run, and only it can delete its load balancers.
  foundation: true,
  after: ["karpenter"],
  options: {},

  refuse: (_options, cluster) => needsAws(cluster),

  plan(_options, context) {
    const { fact, cluster } = context;
    return {
      identity: {
        serviceAccount: NAME,
        statements: loadBalancerControllerPermissions(accountOf(context), fact("awsName")),
      },
      ports: (values) => ({ webhooks: [portIn(values, "webhookBindPort", 9443)] }),
      values: {
        // Pods cannot reach instance metadata, where it would otherwise look for these.
        clusterName: fact("awsName"),
        region: fact("region"),
        vpcId: fact("vpcId"),
        serviceAccount: serviceAccountFor(NAME, context),
        defaultTargetType: "ip",
        defaultTags: cluster.eks?.tags ?? {},
        keepTLSSecret: true,
        // These services have no VPC endpoint, and each call to them would wait for a timeout.
        ...(cluster.eks?.isolated && { enableShield: false, enableWaf: false, enableWafv2: false }),
      },
    };
  },
});
