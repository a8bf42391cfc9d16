/** Says in plain words what an update does to a group's nodes. */
import { isRecord, sameValue } from "../../objects";
import { type LiveNodeGroup, versionOfRelease } from "../live";
import type { NodeMakeup, RunningGroup } from "./running";

/** Stands for a value that only the update will give, and so is a new one. */
export const NOT_YET_KNOWN = Symbol("not yet known");

export type PlannedMakeup = { readonly [Key in keyof NodeMakeup]: NodeMakeup[Key] | typeof NOT_YET_KNOWN };

type Aspects = readonly (readonly [key: keyof NodeMakeup, words: string])[];

/** EKS cannot change these in a group. */
const NEEDS_NEW_GROUP: Aspects = [
  ["amiType", "operating system or drivers"],
  ["templateId", "kind of image"],
  ["instanceTypes", "instance types"],
  ["capacityType", "capacity"],
  ["subnetIds", "subnets"],
  ["nodeRoleArn", "role"],
];

const NEEDS_NEW_NODES: Aspects = [
  ["version", "Kubernetes version"],
  ["releaseVersion", "release"],
  ["imageId", "image"],
  ["userData", "kubelet settings or user data"],
  ["blockDeviceMappings", "disk"],
  ["vpcSecurityGroupIds", "security groups"],
  ["metadataOptions", "metadata options"],
  ["keyName", "SSH key"],
  ["tagSpecifications", "instance tags"],
];

/** Left out, these are a launch template's default. Any other is then left as it is. */
const EMPTY_BY_DEFAULT = ["imageId", "userData", "keyName"];
const UNORDERED = ["subnetIds", "vpcSecurityGroupIds"];

/** Nothing if the nodes stay. `pace` is how many are replaced at once, such as `33%`. */
export function describeReplacement(
  group: string,
  planned: PlannedMakeup,
  running: RunningGroup,
  pace: string,
): string | undefined {
  const changed = (aspects: Aspects): string[] =>
    aspects.filter(([key]) => differs(key, planned[key], running[key])).map(([, words]) => words);
  const [forGroup, forNodes] = [changed(NEEDS_NEW_GROUP), changed(NEEDS_NEW_NODES)];
  const headline = `This replaces every node of the group ${group} (${running.nodes} now)`;
  if (forGroup.length > 0) {
    return `${headline}, to change its ${forGroup.join(", ")}. A new group starts, and then the old one is drained and deleted.`;
  }
  const how = `Nodes are drained and replaced ${pace} at a time.`;
  if (forNodes.length === 0 && hasNewTemplate(planned, running)) forNodes.push("launch template");
  return forNodes.length > 0 ? `${headline}, to change its ${forNodes.join(", ")}. ${how}` : undefined;
}

/** Covers what only an override sets, and an update that failed between the template and its nodes. */
function hasNewTemplate({ templateVersion, templateTags }: PlannedMakeup, running: RunningGroup): boolean {
  if (templateVersion !== NOT_YET_KNOWN) return differs("templateVersion", templateVersion, running.templateVersion);
  return running.isBehind || sameValue(templateTags, running.templateTags);
}

export interface PlannedRelease {
  /** The control plane's. */
  readonly version: string;
  readonly releaseVersion?: string;
}

/** For an adopted group, of whose nodes only the release can change. */
export function describeNewRelease(group: string, planned: PlannedRelease, live: LiveNodeGroup): string | undefined {
  const { releaseVersion = live.releaseVersion } = planned;
  const version = versionOfRelease(planned.releaseVersion) ?? planned.version;
  if (version === live.version && releaseVersion === live.releaseVersion) return undefined;
  const what = version === live.version ? "release" : "Kubernetes version";
  return `This replaces every node of the group ${group} (${live.scalingConfigs[0]?.desiredSize} now), to change its ${what}.`;
}

export function describeRemoval(group: string, { nodes }: RunningGroup): string {
  return `This removes every node of the group ${group} (${nodes} now). They are drained and deleted.`;
}

function differs(key: keyof NodeMakeup, planned: unknown, running: unknown): boolean {
  if (planned === NOT_YET_KNOWN) return true;
  if (EMPTY_BY_DEFAULT.includes(key)) return (planned ?? "") !== (running ?? "");
  if (!planned || !running) return false;
  if (UNORDERED.includes(key)) return !sameValue((planned as string[]).toSorted(), (running as string[]).toSorted());
  return key === "tagSpecifications" ? !sameValue(planned, running) : !holds(running, planned);
}

/** AWS fills in what a request leaves out, so only what is given is compared. */
function holds(running: unknown, planned: unknown): boolean {
  if (Array.isArray(planned)) {
    const items: unknown[] = Array.isArray(running) ? running : [];
    return items.length === planned.length && planned.every((item, index) => holds(items[index], item));
  }
  if (!isRecord(planned)) return !planned || planned === running;
  return Object.entries(planned).every(([key, value]) => holds(isRecord(running) ? running[key] : undefined, value));
}
