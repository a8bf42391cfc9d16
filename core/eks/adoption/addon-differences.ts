import { parseDocument } from "yaml";
import { isRecord, own } from "../../objects";
import type { Difference } from "../../resources/eks-checks";
import type { LiveAddon } from "../live";
import { asYaml, CLUSTER_PART, Differences } from "./differences";
import { addonPart, adoptedAddons, ESSENTIAL_ADDONS, type Found } from "./plan";

const ROLE_KEYS = ["serviceAccount", "namespace", "policyArns", "policies"] as const;

export interface WantedAddon extends Partial<Record<(typeof ROLE_KEYS)[number], unknown>> {
  readonly version?: string;
  readonly configuration?: Readonly<Record<string, unknown>>;
}

interface Wanted {
  /** As the user gave them. An adopted add-on takes none of Keelson's own configuration. */
  readonly coreAddons: Readonly<Record<string, WantedAddon | undefined>>;
  readonly networkPolicy?: unknown;
  /** It enforces network policy with no add-on. */
  readonly autoMode?: unknown;
}

/** EKS keeps the text that it was given, in JSON or YAML. */
export function configurationOf({ configurationValues }: LiveAddon): Record<string, unknown> {
  const parsed: unknown = parseDocument(configurationValues ?? "").toJS();
  return isRecord(parsed) ? parsed : {};
}

export function addonDifferences(wanted: Wanted, found: Found): Difference[] {
  const compared = Object.entries(wanted.coreAddons).flatMap(([addon, settings = {}]) => {
    const live = own(adoptedAddons(found), addon);
    if (live) return compareAddon(addon, settings, live);
    return own(found.addons, addon) ? [] : notInstalled(addon, found);
  });
  return [...compared, ...networkPolicyDifferences(wanted, found)];
}

function compareAddon(addon: string, wanted: WantedAddon, live: LiveAddon): Difference[] {
  const differences = new Differences(addonPart(addon), `coreAddons.${addon}.`);
  if (wanted.version) differences.compare("version", wanted.version, live.addonVersion);
  if (wanted.configuration) differences.compare("configuration", wanted.configuration, configurationOf(live));
  for (const key of ROLE_KEYS.filter((key) => wanted[key] !== undefined)) {
    differences.refuse(key, "an adopted add-on keeps its own role. Remove it.");
  }
  return differences.all;
}

function notInstalled(addon: string, { cluster }: Found): Difference[] {
  const differences = new Differences(CLUSTER_PART, "coreAddons.");
  const problem = "the cluster does not have it as an EKS add-on. Remove it";
  const command = `aws eks create-addon --cluster-name ${cluster.name} --addon-name ${addon}`;
  if (ESSENTIAL_ADDONS.includes(addon)) differences.refuse(addon, `${problem}, or run \`${command}\` first.`);
  else differences.note(addon, `${problem}.`);
  return differences.all;
}

function networkPolicyDifferences({ networkPolicy, autoMode, coreAddons }: Wanted, found: Found): Difference[] {
  const cni = own(found.addons, "vpc-cni");
  const configuration = own(coreAddons, "vpc-cni")?.configuration ?? (cni && configurationOf(cni));
  if (!networkPolicy || autoMode || configuration?.enableNetworkPolicy === "true") return [];
  const differences = new Differences(CLUSTER_PART);
  const needed = asYaml({ "vpc-cni": { configuration: { ...configuration, enableNetworkPolicy: "true" } } });
  differences.refuse(
    "networkPolicy",
    `the cluster's CNI would not enforce it. Remove it, or write \`coreAddons: ${needed}\`.`,
  );
  return differences.all;
}
