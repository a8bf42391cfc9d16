import { getAddonVersion } from "@pulumi/aws/eks";
import type * as pulumi from "@pulumi/pulumi";
import { CHOSEN_FOR_TAG } from "../../core/eks/names";
import { chooseVersion, goalTag, needsChoice, pinFindings, resumedVersion } from "../../core/eks/upgrade/addons";
import { type Finding, isUpgrade, type VersionStep } from "../../core/eks/upgrade/findings";
import { messageOf, UserError } from "../../core/errors";
import type { OfferedVersions } from "../../core/resources/eks-checks";
import { liveAddon } from "./survey-live";

export interface AddonSituation {
  readonly cluster: string;
  readonly step: VersionStep;
  readonly pin?: string;
  readonly adopted?: boolean;
  readonly clusterTags?: Readonly<Record<string, string>>;
  offered(): Promise<OfferedVersions>;
}

/** AWS moves each add-on's default over time. An add-on keeps its version until the cluster's changes. */
export async function planAddon(
  addon: string,
  { cluster, step, pin, adopted, clusterTags, offered }: AddonSituation,
  opts: pulumi.InvokeOptions,
): Promise<{ version: string; findings: Finding[] }> {
  const live = step.from === undefined ? undefined : await liveAddon(cluster, addon, opts);
  const change = { addon, step, running: live?.addonVersion };
  if (pin !== undefined) {
    const isSettled = pin === change.running && !isUpgrade(step);
    return { version: pin, findings: isSettled ? [] : pinFindings(change, pin, await offered()) };
  }
  if (live && adopted && !isUpgrade(step)) {
    return { version: resumedVersion(live.addonVersion, step, clusterTags?.[goalTag(addon)]), findings: [] };
  }
  if (live?.tags?.[CHOSEN_FOR_TAG] === step.to) return { version: live.addonVersion, findings: [] };
  const version = await defaultVersion(addon, step.to, opts);
  return needsChoice(change, version) ? chooseVersion(change, version, await offered()) : { version, findings: [] };
}

async function defaultVersion(addon: string, version: string, opts: pulumi.InvokeOptions): Promise<string> {
  try {
    return (await getAddonVersion({ addonName: addon, kubernetesVersion: version }, opts)).version;
  } catch (error) {
    if (!/empty result|couldn't find resource/.test(messageOf(error))) throw error;
    const list = `aws eks describe-addon-versions --kubernetes-version ${version}`;
    throw new UserError(`EKS has no add-on named ${addon} for ${version}. \`${list}\` lists them.`);
  }
}
