import { splitAtPlaceholders } from "../../kubernetes/placeholders";
import { leavesOf } from "../../objects";
import { nodeGroupFields, osName, ownImage } from "../nodes/fields";
import { acceleratorOf, imageOf, isNitro, sharedAccelerator } from "../nodes/images";
import type { KubeletSettings, NodeNetwork } from "../nodes/options";
import { renderUserData } from "../nodes/user-data";
import type { NodeGroupSpec } from "../types";
import type { EksReport } from "./report";

const AMAZON_LINUX_RELEASE = /^\d+\.\d+\.\d+-20\d{6}$/;
/** What nodeadm sets from Kubernetes 1.34, unless it is given another. */
const AMAZON_LINUX_CRITICAL_SECONDS = 30;

/** The values that the schema judges in a stack file. */
export function checkOptionValues({ os, kubelet = {} }: NodeGroupSpec, report: EksReport): void {
  if (typeof os === "string") report.accepts(["os"], osName);
  else for (const [key, field] of Object.entries(ownImage.shape)) report.accepts(["os", key], field);
  for (const key of ["zones", "policyArns", "maxUnavailable"] as const) report.accepts([key], nodeGroupFields[key]);
  for (const [key, value] of Object.entries(kubelet)) {
    if (!leavesOf(value).includes(undefined))
      report.accepts(["kubelet", key], nodeGroupFields.kubelet, { [key]: value });
  }
}

/** A group's image, kubelet and user data. */
export function checkNodeOptions(group: NodeGroupSpec, report: EksReport): void {
  const { instanceTypes = [], zones = [], policyArns = [], kubelet = {}, userData } = group;
  checkImage(group, report);
  checkKubelet(kubelet, report.under("kubelet"));
  checkShutdown(group, report.under("kubelet"));
  for (const [key, list] of Object.entries({ zones, policyArns })) {
    list.forEach((item, index) => {
      if (list.indexOf(item) < index) report.tolerated([key, index], "listed twice", "List each once.");
    });
  }
  if (instanceTypes.some(acceleratorOf) && !sharedAccelerator(instanceTypes)) {
    const problem = "mixes kinds of accelerator, or types with and without one, so the nodes get no drivers";
    report.whole.warning([...report.root, "instanceTypes"], undefined, problem, "Make a group for each kind.");
  }
  if (userData !== undefined && splitAtPlaceholders(userData).length === 1 && !report.mayHaveLost("os")) {
    const settings = { family: imageOf(group.os).family, kubelet, userData };
    report.whole.attempt([...report.root, "userData"], undefined, () => renderUserData(settings));
  }
}

function checkImage({ os, releaseVersion, kubelet = {}, userData }: NodeGroupSpec, report: EksReport): void {
  const { family, image, rootDevice } = imageOf(os);
  if (releaseVersion !== undefined && image !== undefined) {
    report.mistake(["releaseVersion"], "names a release of EKS's images, and `os` an image of your own", "Remove it.");
  } else if (family === "bottlerocket" && AMAZON_LINUX_RELEASE.test(releaseVersion ?? "")) {
    report.mistake(["releaseVersion"], "a release of Amazon Linux", "Remove it, or write one such as 1.42.0-5ed15786.");
  }
  if (family !== "other") return;
  const unknown = "Keelson does not know this image";
  if (rootDevice === undefined)
    report.mistake(["os", "rootDevice"], `is required, since ${unknown}`, "Give the AMI's, such as /dev/sda1.");
  if (userData === undefined)
    report.mistake(["userData"], `is required, since ${unknown}`, "Give the user data that joins it to the cluster.");
  if (Object.keys(kubelet).length > 0)
    report.mistake(["kubelet"], `has no effect, since ${unknown}`, "Set the kubelet up in `userData`.");
}

/** A kubelet with any of these does not start. */
function checkKubelet(kubelet: KubeletSettings, report: EksReport): void {
  const { imageGCLowThresholdPercent: low = 80, imageGCHighThresholdPercent: high = 85 } = kubelet;
  const isKnown = (key: keyof KubeletSettings): boolean => !(key in kubelet) || typeof kubelet[key] === "number";
  if (isKnown("imageGCLowThresholdPercent") && isKnown("imageGCHighThresholdPercent") && low >= high) {
    const fix = "Set it lower than imageGCHighThresholdPercent. The defaults are 80 and 85.";
    report.mistake(["imageGCLowThresholdPercent"], `${low} is not below the high threshold, ${high}`, fix);
  }
  for (const signal of Object.keys(kubelet.evictionSoft ?? {})) {
    if (!Object.hasOwn(kubelet.evictionSoftGracePeriod ?? {}, signal))
      report.mistake(["evictionSoft", signal], "has no grace period", "Give it one in evictionSoftGracePeriod.");
  }
}

/** Nor does a kubelet start whose time for critical pods is longer than its time for all. */
function checkShutdown({ os, kubelet = {} }: NodeGroupSpec, report: EksReport): void {
  const [whole, part] = ["shutdownGracePeriod", "shutdownGracePeriodCriticalPods"] as const;
  const [total, critical] = [secondsIn(kubelet[whole]), secondsIn(kubelet[part])];
  if (part in kubelet && !(whole in kubelet)) report.mistake([part], `is a part of ${whole}`, "Set that too.");
  else if (critical > total) report.mistake([part], `longer than ${whole}, of which it is a part`, "Shorten it.");
  else if (!(part in kubelet) && imageOf(os).family === "al2023" && total < AMAZON_LINUX_CRITICAL_SECONDS) {
    const problem = `shorter than the ${AMAZON_LINUX_CRITICAL_SECONDS}s that Amazon Linux keeps for critical pods`;
    report.mistake([whole], problem, `Set ${part} too.`);
  }
}

/** NaN for a period that is not known yet. */
function secondsIn(period = ""): number {
  const parts = [...period.matchAll(/(\d+)([hms])/g)];
  if (parts.length === 0 || parts.map(([text]) => text).join("") !== period) return NaN;
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * 60 ** "smh".indexOf(unit), 0);
}

export function checkPrefixSupport(
  { instanceTypes = [] }: NodeGroupSpec,
  { prefixDelegation, ipFamily }: NodeNetwork,
  report: EksReport,
): void {
  if (!prefixDelegation && ipFamily !== "ipv6") return;
  instanceTypes.forEach((type, index) => {
    const problem = `too old for ${ipFamily === "ipv6" ? "IPv6 pods" : "prefix delegation"}`;
    if (!isNitro(type)) report.mistake(["instanceTypes", index], problem, "Use a Nitro type, such as t3 or m7i.");
  });
}
