import { type LiveCluster, versionOfRelease } from "../live";
import type { FoundGroup } from "./plan";

interface GroupSettings {
  readonly instanceTypes: readonly string[];
  readonly min?: number;
  readonly max?: number;
  readonly desired?: number;
  readonly capacity: string;
  readonly os?: string;
  readonly labels: object;
  readonly taints: readonly object[];
  readonly disk?: string;
}

/** EKS writes `NoSchedule` as `NO_SCHEDULE`. */
function effectOf(inAws: string): string {
  return inAws.replace(/_?([A-Z])([A-Z]*)/g, (_, first: string, rest: string) => first + rest.toLowerCase());
}

/** A running group in a stack file's words. */
export function settingsOf(group: FoundGroup): GroupSettings {
  const { instanceTypes = [], template, scalingConfigs, amiType, labels, taints } = group;
  const diskGiB = template ? template.diskGiB : group.diskSize;
  return {
    instanceTypes: template?.instanceType ? [template.instanceType] : instanceTypes,
    min: scalingConfigs[0]?.minSize,
    max: scalingConfigs[0]?.maxSize,
    desired: scalingConfigs[0]?.desiredSize,
    capacity: group.capacityType === "SPOT" ? "spot" : "on-demand",
    disk: diskGiB ? `${diskGiB}GiB` : undefined,
    os: amiType?.startsWith("BOTTLEROCKET") ? "bottlerocket" : undefined,
    labels: labels ?? {},
    taints: (taints ?? []).map(({ key, value, effect }) => ({
      key,
      value: value || undefined,
      effect: effectOf(effect),
    })),
  };
}

/** What to write for a group that the stack lacks. A release holds one that is behind its cluster. */
export function entryFor(group: FoundGroup, cluster: LiveCluster): object {
  const { desired: _desired, ...settings } = settingsOf(group);
  const given = Object.entries(settings).filter(
    ([, value]) => typeof value !== "object" || Object.keys(value).length > 0,
  );
  const isHeld = group.version !== cluster.version && versionOfRelease(group.releaseVersion);
  return { ...Object.fromEntries(given), releaseVersion: isHeld ? group.releaseVersion : undefined };
}
