import { adoptOptions } from "../adoption/settings";
import { hasAddon, type NamedEks } from "../spec";
import type { EksReport } from "./report";

/** What can be judged without AWS. The rest is compared with the running cluster. */
export function checkAdoption({ awsName, spec }: NamedEks, clusters: readonly NamedEks[], report: EksReport): void {
  const options = adoptOptions(spec, awsName);
  if (!options) return;
  const nameOf = (other: NamedEks): string => adoptOptions(other.spec, other.awsName)?.name ?? other.awsName;
  const twin = clusters.find((other) => other.awsName !== awsName && nameOf(other) === options.name);
  if (twin) report.mistake(["adopt"], `${twin.key} is the same cluster`, "Keep one entry for it.");
  Object.entries(options.nodeGroups).forEach(([key, name], index, all) => {
    const path = ["adopt", "nodeGroups", key];
    if (!Object.hasOwn(spec.nodeGroups, key) && !report.mayHaveLost("nodeGroups")) {
      report.mistake(path, `nodeGroups has no ${key}`, "Describe the group there, or remove this.");
    }
    if (all.findIndex(([, other]) => other === name) < index)
      report.mistake(path, "named twice", "Adopt each group once.");
  });
  const problem = "does not work on an adopted cluster";
  if (spec.fargate) report.mistake(["fargate"], problem, "Remove it. The profiles that it has stay as they are.");
  if (hasAddon(spec, "karpenter")) {
    report.mistake(["addons", "karpenter"], problem, "Remove it. A Karpenter that runs there stays as it is.");
  }
  if (spec.prefixDelegation) {
    report.mistake(["prefixDelegation"], problem, "Set it in coreAddons.vpc-cni.configuration, and kubelet.maxPods.");
  }
}
