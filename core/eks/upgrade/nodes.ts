import type { FargatePods } from "../../resources/eks-checks";
import { type LiveNodeGroup, minorOf, versionOfRelease } from "../live";
import { blocker, type Finding, isUpgrade, someOf, type VersionStep, warning } from "./findings";

/** The last version for which EKS has images of Amazon Linux 2. */
const LAST_AL2_MINOR = 32;

const RESTART = "such as with `kubectl rollout restart deployment -n NAMESPACE`";

export interface GroupChange {
  /** Its name in the stack. One that runs outside the stack has none. */
  readonly key?: string;
  readonly pin?: string;
  readonly live?: LiveNodeGroup;
  readonly adopted?: boolean;
}

export function nodeGroupFindings(step: VersionStep, group: GroupChange): Finding[] {
  return [...releaseFindings(step, group), ...(isUpgrade(step) ? runningFindings(step, group) : [])];
}

/** EKS refuses a release of another version. The provider hides that, since it sends only a release that has changed. */
function releaseFindings(step: VersionStep, { key, pin, live, adopted }: GroupChange): Finding[] {
  if (pin === undefined) return [];
  const [version, isUnchanged] = [versionOfRelease(pin), live?.releaseVersion === pin];
  const path = `nodeGroups.${key}.releaseVersion`;
  if (version === undefined) {
    const text = `${path} is still ${pin}, and the upgrade would ignore it. Set a newer release, or remove it until the upgrade is done.`;
    return isUpgrade(step) && isUnchanged ? [blocker(text)] : [];
  }
  const isHeldBack = adopted && isUnchanged && !isUpgrade(step);
  if (version === step.to || isHeldBack) return [];
  const better = live?.version === step.to && live.releaseVersion ? live.releaseVersion : `a release of ${step.to}`;
  // An upgrade by 0.1.0 left such a pin behind, and that stack works.
  const finding = !isUpgrade(step) && live?.version === step.to ? warning : blocker;
  return [finding(`${path} is ${pin}, which is for ${version}. Set it to ${better}, or remove it.`)];
}

function runningFindings({ from = "", to }: VersionStep, { key, live }: GroupChange): Finding[] {
  if (!live) return [];
  const group = `The node group ${live.nodeGroupName}`;
  if (live.amiType?.startsWith("AL2_") && minorOf(to) > LAST_AL2_MINOR) {
    return [blocker(`${group} runs Amazon Linux 2, which has no image for ${to}. Move its pods to a new group first.`)];
  }
  if (live.amiType === "CUSTOM") {
    return [
      warning(`${group} has an image of its own, which the upgrade leaves alone. Give it one for ${to} afterwards.`),
    ];
  }
  if (minorOf(live.version) < minorOf(from)) {
    const fix =
      key === undefined
        ? "Update it first, with `aws eks update-nodegroup-version`."
        : `Run up with version: "${from}" first, and with no older releaseVersion.`;
    return [blocker(`${group} runs ${live.version}, behind the control plane's ${from}. ${fix}`)];
  }
  return key === undefined ? [warning(`${group} is not in the stack, and stays on ${live.version}.`)] : [];
}

/** A Fargate pod keeps the kubelet that it started with, and AWS wants each on the present version before an upgrade. */
export function fargateFindings(step: VersionStep, { pods = [], failure }: FargatePods): Finding[] {
  const { from = step.to, to } = step;
  if (failure !== undefined) {
    const text = `Fargate pods could not be checked. Make sure that \`kubectl get nodes\` shows none before ${from}. The cause: ${failure}`;
    return isUpgrade(step) ? [warning(text)] : [];
  }
  const behind = pods.filter(({ kubelet }) => minorOf(kubelet) < minorOf(from)).map(({ name }) => name);
  if (behind.length > 0) {
    const text = `Fargate pods run a kubelet older than ${from}: ${someOf(behind)}. Restart them, ${RESTART}.`;
    return [isUpgrade(step) ? blocker(text) : warning(text)];
  }
  if (!isUpgrade(step) || pods.length === 0) return [];
  return [
    warning(`Fargate pods stay on ${from} until they restart. Once the cluster runs ${to}, restart them, ${RESTART}.`),
  ];
}
