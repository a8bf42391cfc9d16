/** The EKS components, for other Pulumi programs. Loading this module loads the AWS SDK. */
export { EksAccess } from "./access";
export { EksCluster, type EksClusterArgs, type EksExtension } from "./cluster";
export { EksConnection } from "./connection";
export { EksControlPlane } from "./control-plane";
export { discoverEks } from "./discovery";
export { EksFargate } from "./fargate";
export { EksHostedZone } from "./hosted-zone";
export { EksKarpenter } from "./karpenter";
export { EksNetwork, type EksVpc } from "./network";
export { EksNodeGroup } from "./node-group";
export { EksSso } from "./sso";
export { surveyEks } from "./survey";
export { declareTeardown } from "./teardown";
export { EksVpcEndpoints } from "./vpc-endpoints";
export { WorkloadIdentity } from "./workload-identity";
export { EksWorkloadSupport, type EksWorkloadSupportArgs } from "./workload-support";
