import { own, required } from "../../objects";
import type { Difference } from "../../resources/eks-checks";
import { versionOfRelease } from "../live";
import { asYaml, CLUSTER_PART, Differences } from "./differences";
import { entryFor, settingsOf } from "./group-settings";
import { adoptedGroups, foreignGroups, type Found, type FoundGroup, groupPart } from "./plan";
import type { AdoptOptions } from "./settings";

type Named<Value> = Readonly<Record<string, Value>>;

/** These describe a group's subnets, role or launch template, which stay as they are. */
const KEPT = ["zones", "public", "policyArns", "kubelet", "userData"] as const;
/** The provider cannot look these up. */
const UNREAD = ["repair", "maxUnavailable"] as const;
const NEW_GROUP = "To change it, add a new group and then remove this one.";

export interface WantedGroup extends Partial<Record<(typeof KEPT | typeof UNREAD)[number] | "os", unknown>> {
  readonly instanceTypes: readonly string[];
  readonly min: number;
  readonly max: number;
  readonly desired?: number;
  readonly autoscaled: boolean;
  readonly capacity: string;
  /** In MiB. */
  readonly disk: number;
  readonly releaseVersion?: string;
  readonly labels: Named<string>;
  readonly taints: readonly { readonly key: string; readonly value?: string; readonly effect: string }[];
}

interface Wanted {
  readonly nodeGroups: Named<WantedGroup>;
  readonly tags: Named<string>;
}

export function groupDifferences(wanted: Wanted, options: Required<AdoptOptions>, found: Found): Difference[] {
  const keys = Object.keys(wanted.nodeGroups);
  const adopted = adoptedGroups(keys, options.nodeGroups, found);
  const unlisted = new Set(foreignGroups(found).filter((group) => !Object.values(adopted).includes(group)));
  const stray = new Differences(CLUSTER_PART);
  const otherNames: Record<string, string> = {};
  const compared = keys.flatMap((key) => {
    const [group, name] = [own(adopted, key), own(options.nodeGroups, key)];
    if (group) return compareGroup(key, wanted, group, found);
    if (name) stray.refuse(`adopt.nodeGroups.${key}`, `the cluster has no group ${name}. Correct it, or remove it.`);
    const likely = [...unlisted].find(({ nodeGroupName }) => keyFor(nodeGroupName) === key);
    if (!likely) {
      if (!name) stray.note(`nodeGroups.${key}`, "the cluster has no group of this name. Remove it.");
      return [];
    }
    unlisted.delete(likely);
    otherNames[key] = likely.nodeGroupName;
    return compareGroup(key, wanted, likely, found).map(({ text }) => ({ text, part: CLUSTER_PART, lasting: false }));
  });
  for (const group of unlisted) {
    const { nodeGroupName: name } = group;
    const short = keyFor(name);
    const key = keys.includes(short) || short in otherNames ? name.toLowerCase() : short;
    if (key !== name) otherNames[key] = name;
    stray.note(
      "nodeGroups",
      `the stack lacks the group ${name}. Write \`${key}: ${asYaml(entryFor(group, found.cluster))}\`.`,
    );
  }
  if (Object.keys(otherNames).length > 0) {
    const adopt = asYaml({ ...options, nodeGroups: { ...options.nodeGroups, ...otherNames } });
    stray.note("adopt", `some groups have other names in AWS. Write \`adopt: ${adopt}\`.`);
  }
  return [...stray.all, ...compared];
}

/** Terraform ends a group's name with the time and a counter. */
function keyFor(nameInAws: string): string {
  return nameInAws
    .toLowerCase()
    .replace(/-?\d{18}[0-9a-f]{8}$/, "")
    .replaceAll("_", "-");
}

function compareGroup(key: string, { nodeGroups, tags }: Wanted, group: FoundGroup, found: Found): Difference[] {
  const [wanted, live] = [required(nodeGroups, key), settingsOf(group)];
  const differences = new Differences(groupPart(group), `nodeGroups.${key}.`);
  if (live.instanceTypes.length > 0)
    differences.compareFixed("instanceTypes", wanted.instanceTypes, live.instanceTypes, NEW_GROUP);
  differences.compareFixed("capacity", wanted.capacity, live.capacity, NEW_GROUP);
  if (live.disk) differences.compareFixed("disk", `${Math.ceil(wanted.disk / 1024)}GiB`, live.disk, NEW_GROUP);
  const isAl2023 = wanted.os === "al2023" && group.amiType?.startsWith("AL2023");
  if (live.os) differences.compareFixed("os", wanted.os, live.os, NEW_GROUP);
  for (const kept of live.os || isAl2023 ? KEPT : [...KEPT, "os" as const]) {
    if (wanted[kept]) differences.refuse(kept, `an adopted group keeps its own. Remove it. ${NEW_GROUP}`);
  }
  differences.compare("min", wanted.min, live.min);
  differences.compare("max", wanted.max, live.max);
  if (!wanted.autoscaled) differences.compare("desired", wanted.desired ?? wanted.min, live.desired);
  differences.compare("labels", wanted.labels, live.labels);
  const taints = wanted.taints.map(({ key, value, effect }) => ({ key, value: value || undefined, effect }));
  differences.compare("taints", taints, live.taints);
  for (const unread of UNREAD.filter((setting) => wanted[setting] !== undefined)) {
    differences.note(unread, "it cannot be compared. Remove it; the group keeps its own until you set it.");
  }
  compareRelease(wanted, group, found, differences);
  differences.compareTags(tags, group.tags, `the group ${group.nodeGroupName}`);
  return differences.all;
}

/** A group follows the control plane's version unless a release holds it, so one that lags would be upgraded. */
function compareRelease(wanted: WantedGroup, group: FoundGroup, { cluster }: Found, differences: Differences): void {
  const lags = group.version !== cluster.version;
  if (group.amiType === "CUSTOM") {
    if (wanted.releaseVersion) differences.refuse("releaseVersion", "the group has an image of its own. Remove it.");
  } else if (lags && !versionOfRelease(group.releaseVersion)) {
    const command = `aws eks update-nodegroup-version --cluster-name ${cluster.name} --nodegroup-name ${group.nodeGroupName}`;
    differences.note(
      "releaseVersion",
      `the group runs ${group.version}, behind the cluster. Run \`${command}\` first.`,
    );
  } else if (lags || wanted.releaseVersion) {
    differences.compare("releaseVersion", wanted.releaseVersion, group.releaseVersion);
  }
}
