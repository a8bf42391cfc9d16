import { getLogGroups } from "@pulumi/aws/cloudwatch";
import { getSubnet } from "@pulumi/aws/ec2";
import type { GetClusterResult } from "@pulumi/aws/eks";
import type * as pulumi from "@pulumi/pulumi";
import { controlPlaneLogGroup } from "../../core/eks/names";
import { UserError } from "../../core/errors";
import { type InputsOf, isPlain, resolved } from "../resource";

/** What the control plane must know of what AWS has already. */
export interface ControlPlaneFindings {
  /** Of an existing VPC's private subnets, those in the zones that the running control plane has. */
  readonly controlPlaneSubnets?: pulumi.Input<readonly string[]>;
  /** How many subnets the running control plane has. */
  readonly controlPlaneSubnetCount?: number;
  /** There is no cluster, and its log group is there, as EKS may leave it after a deletion. */
  readonly leftoverLogs?: boolean;
  readonly autoModeRuns?: boolean;
}

interface Situation {
  readonly name: string;
  readonly live?: GetClusterResult;
  readonly existingVpc?: InputsOf<{ readonly privateSubnets: readonly string[] }>;
}

/** Throws if the control plane would lose one of its zones. */
export async function surveyControlPlane(
  { name, live, existingVpc }: Situation,
  opts: pulumi.InvokeOptions,
): Promise<ControlPlaneFindings> {
  if (!live) {
    const logGroup = controlPlaneLogGroup(name);
    const { logGroupNames = [] } = await getLogGroups({ logGroupNamePrefix: logGroup }, opts);
    return logGroupNames.includes(logGroup) ? { leftoverLogs: true } : {};
  }
  const running = live.vpcConfig?.subnetIds ?? [];
  const keep = (wanted: readonly string[]): Promise<readonly string[]> => inZonesOf(running, wanted, name, opts);
  const subnets = existingVpc?.privateSubnets;
  return {
    autoModeRuns: live.computeConfigs?.[0]?.enabled,
    controlPlaneSubnetCount: running.length || undefined,
    controlPlaneSubnets:
      subnets &&
      (isPlain<readonly string[]>(subnets) ? await keep(subnets) : resolved<readonly string[]>(subnets).apply(keep)),
  };
}

/** EKS fixes a control plane's zones when it is made. A subnet in another zone is for nodes alone. */
async function inZonesOf(
  running: readonly string[],
  wanted: readonly string[],
  name: string,
  opts: pulumi.InvokeOptions,
): Promise<readonly string[]> {
  const same = wanted.length === running.length && wanted.every((id) => running.includes(id));
  if (same || running.length === 0) return wanted;
  const zoneOf = async (id: string): Promise<string> => (await getSubnet({ id }, opts)).availabilityZone;
  const [fixed, zones] = await Promise.all([
    Promise.all(running.map((id) => zoneOf(id).catch(ignoreAbsence))),
    Promise.all(wanted.map(zoneOf)),
  ]);
  // The zone of a subnet that was deleted cannot be told, so EKS must judge.
  if (fixed.includes(undefined)) return wanted;
  const lost = [...new Set(fixed)].filter((zone) => !zones.some((other) => other === zone)).join(" and ");
  if (lost) {
    throw new UserError(
      `The EKS cluster ${name} has its control plane in ${lost}, which EKS cannot change. Keep a subnet there in vpc.privateSubnets.`,
    );
  }
  return wanted.filter((_, index) => fixed.includes(zones[index]));
}

function ignoreAbsence(error: unknown): undefined {
  if (!/no matching EC2 Subnet|InvalidSubnetID\.NotFound/i.test(String(error))) throw error;
  return undefined;
}
