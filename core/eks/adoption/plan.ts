/** Which of the things that run are taken over. */
import { own } from "../../objects";
import type { LiveAddon, LiveCluster, LiveNodeGroup } from "../live";
import { CHOSEN_FOR_TAG, NODE_GROUP_TAG } from "../names";

type Named<Value> = Readonly<Record<string, Value>>;

/** A cluster runs these even when EKS does not manage them, and would break if Keelson took its own copy away. */
export const ESSENTIAL_ADDONS = ["vpc-cni", "kube-proxy", "coredns"];

/** Keelson gives these to its own clusters unasked. */
const USUAL_ADDONS = [...ESSENTIAL_ADDONS, "aws-ebs-csi-driver"];

export interface LiveTemplate {
  readonly instanceType?: string;
  /** Of the disk that holds pods' data. Left out where it cannot be read. */
  readonly diskGiB?: number;
  readonly securityGroupIds: readonly string[];
}

export interface FoundGroup extends LiveNodeGroup {
  readonly template?: LiveTemplate;
}

/** All that AWS said of a cluster that is to be adopted. */
export interface Found {
  readonly cluster: LiveCluster;
  readonly groups: readonly FoundGroup[];
  /** Those of the stack's core add-ons that are installed. */
  readonly addons: Named<LiveAddon>;
  /** The stack's principals that have an access entry which Keelson did not make. */
  readonly foreignEntries: readonly string[];
  /** Read only where the stack names one. */
  readonly keyArn?: string;
}

export function foreignGroups({ groups }: Pick<Found, "groups">): FoundGroup[] {
  return groups.filter(({ tags }) => !tags?.[NODE_GROUP_TAG]);
}

/** By their names in the stack. A name that Keelson has made a group for stays with that group. */
export function adoptedGroups(keys: readonly string[], names: Named<string>, found: Found): Named<FoundGroup> {
  const pairs = keys.flatMap((key) => {
    const name = own(names, key);
    const isTaken =
      Object.values(names).includes(key) || found.groups.some(({ tags }) => tags?.[NODE_GROUP_TAG] === key);
    const group = foreignGroups(found).find(
      ({ nodeGroupName }) => nodeGroupName === (name ?? (isTaken ? undefined : key)),
    );
    return group ? [[key, group] as const] : [];
  });
  return Object.fromEntries(pairs);
}

export function adoptedAddons({ addons }: Found): Named<LiveAddon> {
  return Object.fromEntries(Object.entries(addons).filter(([, { tags }]) => !tags?.[CHOSEN_FOR_TAG]));
}

/** Those that Keelson would install unasked. The cluster does without them, or has them in another way. */
export function addonsLeftOut(listed: readonly string[], found: Found): string[] {
  return USUAL_ADDONS.filter((addon) => !listed.includes(addon) && !own(adoptedAddons(found), addon));
}

export function groupPart({ nodeGroupName }: LiveNodeGroup): string {
  return `node group ${nodeGroupName}`;
}

export function addonPart(addon: string): string {
  return `add-on ${addon}`;
}
