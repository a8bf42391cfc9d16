import * as eks from "@pulumi/aws/eks";
import type * as pulumi from "@pulumi/pulumi";
import type { LiveAddon, LiveNodeGroup } from "../../core/eks/live";
import { NODE_GROUP_TAG } from "../../core/eks/names";
import type { NodeGroupSize } from "../../core/eks/survey";
import { messageOf } from "../../core/errors";

/** The provider's own words for it, and those of EKS, IAM and EC2. A look-up's error carries nothing but text. */
const ABSENCE = /couldn't find resource|ResourceNotFoundException|NoSuchEntity|no matching EC2|Id\.NotFound/;

/** For what the provider cannot list. A passing fault or a missing permission must not pass for absence. */
export function unlessAbsent<Found>(lookUp: Promise<Found>): Promise<Found | undefined> {
  return lookUp.catch((error: unknown) => {
    if (ABSENCE.test(messageOf(error))) return undefined;
    throw error;
  });
}

export function liveAddon(
  clusterName: string,
  addonName: string,
  opts: pulumi.InvokeOptions,
): Promise<LiveAddon | undefined> {
  return unlessAbsent(eks.getAddon({ clusterName, addonName }, opts));
}

export async function liveNodeGroups(clusterName: string, opts: pulumi.InvokeOptions): Promise<LiveNodeGroup[]> {
  const { names } = await eks.getNodeGroups({ clusterName }, opts);
  return Promise.all(
    names.map(async (nodeGroupName) => ({
      ...(await eks.getNodeGroup({ clusterName, nodeGroupName }, opts)),
      nodeGroupName,
    })),
  );
}

/** Of the groups that Keelson made or adopted, by their names in the stack. */
export function sizesOf(
  groups: readonly LiveNodeGroup[],
  adopted: Readonly<Record<string, LiveNodeGroup>> = {},
): Record<string, NodeGroupSize> {
  const named = [...groups.map((group) => [group.tags?.[NODE_GROUP_TAG], group] as const), ...Object.entries(adopted)];
  const sizes = named.flatMap(
    ([
      key,
      {
        scalingConfigs: [size],
      },
    ]) => (key && size ? [[key, { min: size.minSize, max: size.maxSize, desired: size.desiredSize }] as const] : []),
  );
  return Object.fromEntries(sizes);
}
