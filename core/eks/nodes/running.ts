/** What a node group that already runs keeps, so that only a change to its nodes replaces them. */
import { sameValue } from "../../objects";
import { type Accelerator, sharedAccelerator } from "./images";

type Tags = Readonly<Record<string, string>>;

/** Marks a group that has `repair`. AWS keeps that setting when it is merely left out, and no look-up shows it. */
export const REPAIR_TAG = "keelson:repair";

/** What its nodes are made of. */
export interface NodeMakeup {
  readonly amiType?: string;
  readonly instanceTypes?: readonly string[];
  readonly capacityType?: string;
  readonly subnetIds?: readonly string[];
  readonly nodeRoleArn?: string;
  readonly version?: string;
  readonly releaseVersion?: string;
  readonly templateId?: string;
  readonly templateVersion?: string;
  /** Of the launch template itself. They make no new version, and yet leave a preview unsure of that. */
  readonly templateTags?: Tags;
  readonly imageId?: string;
  readonly userData?: string;
  readonly keyName?: string;
  readonly vpcSecurityGroupIds?: readonly string[];
  readonly blockDeviceMappings?: readonly { readonly deviceName?: string; readonly ebs?: object }[];
  readonly metadataOptions?: object;
  readonly tagSpecifications?: readonly { readonly resourceType?: string; readonly tags?: Tags }[];
}

export interface RunningGroup extends NodeMakeup {
  readonly nodes: number;
  readonly repair: boolean;
  /** The launch template has a later version than the nodes, as after an update that failed. */
  readonly isBehind: boolean;
}

/** The drivers that the image needs. A group that runs without them keeps its image until it names an `os`. */
export function driversFor(
  namesOs: boolean,
  instanceTypes: readonly string[],
  running: RunningGroup | undefined,
): Accelerator | undefined {
  const keepsImage =
    !namesOs && running?.amiType?.endsWith("_STANDARD") && sameValue(running.instanceTypes, instanceTypes);
  return keepsImage ? undefined : sharedAccelerator(instanceTypes);
}

export type NodeSource = Pick<
  NodeMakeup,
  "amiType" | "instanceTypes" | "capacityType" | "version" | "releaseVersion" | "imageId"
>;

/** The tags that a launch template has for this kind of resource, unless its nodes are about to be replaced anyway. */
export function keptTags(resourceType: string, wanted: NodeSource, running: RunningGroup): Tags | undefined {
  // A group on an image of its own does not follow the cluster's version.
  const { releaseVersion, ...rest } = running.amiType === "CUSTOM" ? { ...wanted, version: undefined } : wanted;
  const differs = Object.entries(rest).some(
    ([key, value]) => value !== undefined && !sameValue(value, running[key as keyof NodeSource]),
  );
  // A release that someone installed by hand may be ahead of the pinned one, which is then not sent again.
  const isNewer = (releaseVersion ?? "").localeCompare(running.releaseVersion ?? "", "en", { numeric: true }) > 0;
  if (differs || isNewer) return undefined;
  return running.tagSpecifications?.find((each) => each.resourceType === resourceType)?.tags;
}
