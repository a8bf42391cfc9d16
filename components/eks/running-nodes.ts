import { getLaunchTemplate } from "@pulumi/aws/ec2";
import type * as pulumi from "@pulumi/pulumi";
import type { LiveNodeGroup } from "../../core/eks/live";
import { NODE_GROUP_TAG } from "../../core/eks/names";
import { REPAIR_TAG, type RunningGroup } from "../../core/eks/nodes/running";

/** Part of the survey. */
export interface NodeFindings {
  /** What the nodes of each group that already runs are made of, by its name in the stack. @default none run */
  readonly runningNodes?: Readonly<Record<string, RunningGroup>>;
}

export async function runningNodes(
  groups: readonly LiveNodeGroup[],
  opts: pulumi.InvokeOptions,
): Promise<Record<string, RunningGroup>> {
  const found = groups.map(async (group) => {
    const name = group.tags?.[NODE_GROUP_TAG];
    return name ? [[name, await describe(group, opts)] as const] : [];
  });
  return Object.fromEntries((await Promise.all(found)).flat());
}

async function describe(group: LiveNodeGroup, opts: pulumi.InvokeOptions): Promise<RunningGroup> {
  const { amiType, instanceTypes, capacityType, subnetIds, nodeRoleArn, version, releaseVersion } = group;
  const used = group.launchTemplates?.[0];
  const template = used?.id ? await getLaunchTemplate({ id: used.id }, opts).catch(unlessDeleted) : undefined;
  return {
    amiType,
    instanceTypes,
    capacityType,
    subnetIds,
    nodeRoleArn,
    version,
    releaseVersion,
    nodes: group.scalingConfigs[0]?.desiredSize ?? 0,
    repair: group.tags?.[REPAIR_TAG] !== undefined,
    isBehind: Number(used?.version) < Number(template?.latestVersion),
    templateId: used?.id,
    templateVersion: used?.version,
    templateTags: template?.tags,
    imageId: template?.imageId,
    userData: template?.userData,
    keyName: template?.keyName,
    vpcSecurityGroupIds: template?.vpcSecurityGroupIds,
    metadataOptions: template?.metadataOptions?.[0],
    tagSpecifications: template?.tagSpecifications,
    blockDeviceMappings: template?.blockDeviceMappings?.map(({ deviceName, ebs }) => ({ deviceName, ebs: ebs[0] })),
  };
}

/** EKS runs a group from a copy, so its template may be gone. That must not stop the run that repairs or removes it. */
function unlessDeleted(error: unknown): undefined {
  if (/no matching EC2 Launch Template|InvalidLaunchTemplateId\.NotFound/i.test(String(error))) return undefined;
  throw error;
}
