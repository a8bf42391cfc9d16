export interface EndpointNeeds {
  readonly karpenter: boolean;
  readonly podIdentity: boolean;
  /** It asks EKS about every managed node group. */
  readonly clusterAutoscaler?: boolean;
  /** The same as `clusterAutoscaler`. */
  readonly scalesFromZero?: boolean;
  /** Default: one that has every service. */
  readonly region?: string;
  /** Services that the user's workloads call, such as `secretsmanager`. */
  readonly extra: readonly string[];
}

/** Nodes, image pulls, IRSA, logs, Session Manager, autoscaling and load balancers. */
const ALWAYS = [
  "ec2",
  "ecr.api",
  "ecr.dkr",
  "s3",
  "sts",
  "logs",
  "kms",
  "ssm",
  "ssmmessages",
  "autoscaling",
  "elasticloadbalancing",
];

/** The regions that opened before 2024. Later ones have no `ec2messages`, and their agents use `ssmmessages` alone. */
const WITH_EC2_MESSAGES =
  /^(us-(gov-)?(east|west)-[12]|ca-(central|west)-1|sa-east-1|eu-(west-[123]|(central|south)-[12]|north-1)|ap-(east-1|south-[12]|northeast-[123]|southeast-[1-4])|me-(south|central)-1|af-south-1|il-central-1|cn-north(west)?-1)$/;

/** The AWS services that a cluster must reach from a VPC with no route to the internet. */
export function endpointServices(needs: EndpointNeeds): string[] {
  const { karpenter, podIdentity, clusterAutoscaler, scalesFromZero, region, extra } = needs;
  const services = [...ALWAYS, ...extra];
  if (karpenter) services.push("sqs", "eks");
  if (region === undefined || WITH_EC2_MESSAGES.test(region)) services.push("ec2messages");
  if (clusterAutoscaler || scalesFromZero) services.push("eks");
  if (podIdentity) services.push("eks-auth");
  return [...new Set(services)].sort();
}

/** Gateway endpoints are routes, and cost nothing. */
export function isGatewayService(service: string): boolean {
  return service === "s3" || service === "dynamodb";
}
