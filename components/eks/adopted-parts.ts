import { Addon, NodeGroup } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { configurationOf } from "../../core/eks/adoption/addon-differences";
import { type LiveAddon, versionOfRelease } from "../../core/eks/live";
import { describeNewRelease, type PlannedRelease } from "../../core/eks/nodes/changes";
import { updateConfig } from "../../core/eks/nodes/updates";
import { own, sameValue, stableJson } from "../../core/objects";
import { whenKnown } from "../resource";
import { adoptedTags, importing } from "./adopted-control-plane";
import { ADOPTED_TYPES } from "./adoption";
import type { EksCoreAddonArgs } from "./core-addon";
import { EFFECTS, type EksNodeGroupArgs, sizeOf } from "./node-group";
import { listOf } from "./outputs";

const KEPT_OF_GROUP = ["nodeRoleArn", "remoteAccess", "subnetIds", "warmPoolConfig"];
const KEPT_OF_ADDON = ["namespaceConfig", "podIdentityAssociations", "serviceAccountRoleArn", "tags"];

type GroupArgs = Omit<EksNodeGroupArgs, "roleArn">;

/** Nothing unless the survey found this group running. Its instance types, image and disk stay, since they are left out. */
export function adoptNodeGroup(args: GroupArgs, parent: pulumi.Resource): NodeGroup | undefined {
  const { controlPlane, group, releaseVersion, repair, maxUnavailable, after } = args;
  const { adoption } = controlPlane.args.survey;
  const live = adoption && own(adoption.nodeGroups, group);
  if (!live) return undefined;
  const { nodeGroupName, launchTemplates: [template] = [] } = live;
  const { desired, ignore } = sizeOf(args);
  const kept = [
    ...KEPT_OF_GROUP,
    ...(template ? ["launchTemplate.version"] : []),
    ...(ignore ? ["scalingConfig.desiredSize"] : []),
    ...(repair === undefined ? ["nodeRepairConfig"] : []),
  ];
  const [name, id] = [`${controlPlane.name}/${nodeGroupName}`, `${adoption.cluster.name}:${nodeGroupName}`];
  const version = whenKnown(releaseVersion, (release?: string) => versionOfRelease(release) ?? controlPlane.version);
  if (pulumi.runtime.isDryRun() && live.amiType !== "CUSTOM") {
    const planned = { version: controlPlane.args.version, releaseVersion };
    whenKnown<PlannedRelease, unknown>(planned, (known) => {
      const warning = describeNewRelease(group, known, live);
      if (warning) void pulumi.log.warn(warning, parent);
    });
  }
  return new NodeGroup(
    name,
    {
      clusterName: controlPlane.clusterName,
      nodeGroupName,
      nodeRoleArn: live.nodeRoleArn,
      subnetIds: listOf(live.subnetIds),
      launchTemplate: template && { id: template.id, version: template.version },
      // EKS takes no version for a group whose launch template names the image.
      version: live.amiType === "CUSTOM" ? undefined : (version as pulumi.Input<string>),
      releaseVersion,
      scalingConfig: { minSize: args.min, maxSize: args.max, desiredSize: desired },
      updateConfig: maxUnavailable === undefined ? undefined : whenKnown(maxUnavailable, updateConfig),
      nodeRepairConfig: repair === undefined ? undefined : { enabled: repair },
      labels: args.labels,
      taints: args.taints?.map((taint) => ({ ...taint, effect: EFFECTS[taint.effect] })),
      tags: adoptedTags(live.tags, controlPlane),
    },
    { ...importing(adoption, { type: ADOPTED_TYPES.nodeGroup, name, id, kept, after }), parent },
  );
}

/** Nothing unless the survey found this add-on installed. It keeps its role, and its configuration unless one is given. */
export function adoptAddon(
  { controlPlane, addon, after }: EksCoreAddonArgs,
  parent: pulumi.Resource,
): Addon | undefined {
  const { adoption, addonVersions } = controlPlane.args.survey;
  const found = adoption && own(adoption.addons, addon);
  if (!found) return undefined;
  const { live, given: { version = addonVersions[addon], configuration } = {} } = found;
  const configurationValues = configuration && whenKnown(configuration, (known?: object) => textOf(known, live));
  const changes = { version, configurationValues: configurationValues ?? live.configurationValues };
  const isUnchanged = changes.version === live.addonVersion && changes.configurationValues === live.configurationValues;
  const kept = [
    ...KEPT_OF_ADDON,
    ...(configuration ? [] : ["configurationValues"]),
    // AWS does not store it, so an import would take it for a change.
    ...(isUnchanged ? ["resolveConflictsOnUpdate"] : []),
  ];
  const [name, id] = [`${controlPlane.name}-${addon}`, `${adoption.cluster.name}:${addon}`];
  return new Addon(
    name,
    {
      clusterName: controlPlane.clusterName,
      addonName: addon,
      addonVersion: version,
      configurationValues,
      resolveConflictsOnUpdate: "PRESERVE",
    },
    { ...importing(adoption, { type: ADOPTED_TYPES.addon, name, id, kept, after }), parent },
  );
}

/** The same settings in other words would restart its pods. */
function textOf(configuration: object | undefined, live: LiveAddon): string {
  return sameValue(configuration, configurationOf(live)) ? (live.configurationValues ?? "") : stableJson(configuration);
}
