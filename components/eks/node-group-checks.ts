import { checkDisk, checkNodeGroup } from "../../core/eks/rules/node-group";
import { checkOptionValues, checkPrefixSupport } from "../../core/eks/rules/node-options";
import type { NodeGroupSpec } from "../../core/eks/types";
import { placeholderFor } from "../../core/kubernetes/placeholders";
import { isPlain } from "../resource";
import type { EksNodeGroupArgs } from "./node-group-args";
import { enforceOn } from "./outputs";

/** Throws every mistake in a node group's arguments. */
export function checkNodeGroupArgs(args: EksNodeGroupArgs): void {
  const { controlPlane, group, min, max, desired, instanceTypes, arch = "amd64", labels, diskGiB } = args;
  const { os, zones, policyArns, kubelet, maxUnavailable, releaseVersion } = args;
  const { prefixDelegation, ipFamily } = controlPlane.args;
  // An Output is left out at first, and an image of another family must not then seem to lack its user data.
  const userData = args.userData === undefined || isPlain(args.userData) ? args.userData : placeholderFor("userData");
  const options = { os, zones, policyArns, kubelet, userData, maxUnavailable, releaseVersion };
  const judged = { min, max, desired, instanceTypes, arch, labels, diskGiB, ...options };
  enforceOn<NodeGroupSpec & { diskGiB?: number }>(
    `node group ${controlPlane.name}-${group}`,
    judged,
    (known, report) => {
      checkNodeGroup(controlPlane.name, group, known, report);
      checkOptionValues(known, report);
      checkPrefixSupport(known, { prefixDelegation, ipFamily }, report);
      if (known.diskGiB !== undefined) checkDisk(known.diskGiB, report.under("diskGiB"));
    },
  );
}
