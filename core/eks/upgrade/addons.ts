import compare from "semver/functions/compare-loose";
import type { OfferedVersions } from "../../resources/eks-checks";
import { minorOf } from "../live";
import { blocker, type Finding, isUpgrade, type VersionStep, warning } from "./findings";

const CNI = "vpc-cni";

export interface AddonChange {
  readonly addon: string;
  readonly step: VersionStep;
  /** Its version now, if it is installed. */
  readonly running?: string;
}

/** AWS supports the VPC CNI only one minor version at a time. */
function isJump({ addon, running }: AddonChange, version: string): boolean {
  return addon === CNI && running !== undefined && minorOf(version) > minorOf(running) + 1;
}

function newestWithoutJump(change: AddonChange, versions: readonly string[]): string | undefined {
  return versions
    .filter((version) => !isJump(change, version))
    .toSorted(compare)
    .at(-1);
}

/** Judges a pin that is new, or that the cluster's new version must go with. */
export function pinFindings(change: AddonChange, pin: string, { versions, failure }: OfferedVersions): Finding[] {
  const { addon, step, running } = change;
  const key = `coreAddons.${addon}.version`;
  if (failure !== undefined && !isJump(change, pin)) {
    const text = `${key} could not be checked. Allow eks:DescribeAddonVersions, or try again. The cause: ${failure}`;
    return [isUpgrade(step) ? blocker(text) : warning(text)];
  }
  const better = newestWithoutJump(change, versions ?? []);
  if (isJump(change, pin)) {
    const problem = `${key} would go from ${running} to ${pin}, and the VPC CNI moves one minor version at a time.`;
    return [blocker(`${problem} ${better ? `Set it to ${better}, and run up first.` : stepsFirst(change)}`)];
  }
  if (!versions || versions.includes(pin)) return [];
  const fix = better ? `Set it to ${better}, or remove it.` : "Remove it.";
  return [blocker(`${key} is ${pin}, which EKS does not offer for ${step.to}. ${fix}`)];
}

/** Whether `chooseVersion` could choose anything but EKS's default. */
export function needsChoice(change: AddonChange, standard: string): boolean {
  return isJump(change, standard) || (change.running !== undefined && compare(change.running, standard) > 0);
}

/** For an add-on with no pin: EKS's default, unless that is a step back or a jump. */
export function chooseVersion(
  change: AddonChange,
  standard: string,
  { versions, failure }: OfferedVersions,
): { version: string; findings: Finding[] } {
  const { addon, step, running = standard } = change;
  if (!isJump(change, standard)) {
    return { version: versions && !versions.includes(running) ? standard : running, findings: [] };
  }
  if (!versions && failure === undefined) return { version: standard, findings: [] };
  const version = newestWithoutJump(change, versions ?? []);
  const jump = `EKS's default ${addon} for ${step.to} is ${standard}, more than one minor version after ${running}.`;
  if (version) {
    const text = `${jump} It goes to ${version}. To catch up, raise coreAddons.${addon}.version, one minor version for each up.`;
    return { version, findings: [warning(text)] };
  }
  const cause = failure === undefined ? "" : ` Other versions could not be listed: ${failure}`;
  return { version: standard, findings: [blocker(`${jump} ${stepsFirst(change)}${cause}`)] };
}

function stepsFirst({ addon, step, running = "" }: AddonChange): string {
  const stay = isUpgrade(step) ? `With version: "${step.from}", set` : "Set";
  return `${stay} coreAddons.${addon}.version to a v1.${minorOf(running) + 1} release, and go on one minor version for each up.`;
}

/**
 * An upgrade notes on an adopted cluster where each add-on is to go, as `1.36 v1.20.1-eksbuild.1`. Without that, a run
 * that failed at the nodes would leave the later add-ons behind for good.
 */
export function goalTag(addon: string): string {
  return `keelson:upgrade:${addon}`;
}

/** The version of an adopted add-on while the cluster's stays. */
export function resumedVersion(running: string, { to }: VersionStep, noted = ""): string {
  const [kubernetes, goal] = noted.split(" ");
  return kubernetes === to && goal && compare(goal, running) > 0 ? goal : running;
}
