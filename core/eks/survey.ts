import type { AwsAccount } from "./arns";

export interface NodeGroupSize {
  readonly min: number;
  readonly max: number;
  readonly desired: number;
}

/** What AWS said before anything was declared. As plain values, these can decide which resources exist. */
export interface EksSurvey {
  readonly account: AwsAccount;
  /** The region's zones that EKS supports. */
  readonly zones: readonly string[];
  /** Who created the cluster, or is about to. */
  readonly creator: string;
  /** Tags for the cluster, which the next survey reads. */
  readonly marks: Readonly<Record<string, string>>;
  /** The version to run, by EKS add-on. */
  readonly addonVersions: Readonly<Record<string, string>>;
  /** The present size of each node group that already runs. */
  readonly nodeGroups: Readonly<Record<string, NodeGroupSize>>;
  /** The cluster runs, and will let the deployer in only once this update has changed it. */
  readonly lockedOut: boolean;
}

/** A survey for drawing or rendering a stack without an AWS account. It is never deployed. */
export function offlineSurvey(region: string): EksSurvey {
  const accountId = "000000000000";
  return {
    account: { partition: "aws", dnsSuffix: "amazonaws.com", region, accountId },
    zones: [..."abcdef"].map((letter) => region + letter),
    creator: `arn:aws:iam::${accountId}:root`,
    marks: {},
    addonVersions: {},
    nodeGroups: {},
    lockedOut: false,
  };
}

/**
 * The size to declare for an autoscaled group, and whether to ignore it. While the bounds stay, the autoscaler's
 * choice is not drift. AWS takes all three numbers together, so new bounds carry the present size, moved inside them.
 */
export function autoscaledSize(wanted: NodeGroupSize, live?: NodeGroupSize): { desired: number; ignore: boolean } {
  if (!live) return { desired: wanted.desired, ignore: true };
  const sameBounds = live.min === wanted.min && live.max === wanted.max;
  return { desired: Math.min(Math.max(live.desired, wanted.min), wanted.max), ignore: sameBounds };
}

/** Why EKS would refuse to move between two versions, if it would. */
export function upgradeProblem(from: string, to: string): string | undefined {
  const minor = (version: string): number => Number(version.split(".")[1]);
  const steps = minor(to) - minor(from);
  if (steps > 1)
    return `runs ${from}, and EKS upgrades one minor version at a time. Set version: "1.${minor(from) + 1}" first.`;
  if (steps < 0) return `runs ${from}, which is newer than ${to}. Set version: "${from}".`;
  return undefined;
}
