import { hasAddon, hasNodeGroups } from "../spec";
import type { ComputeSpec } from "../types";
import type { EksReport } from "./report";

export function checkAutoMode(spec: ComputeSpec, report: EksReport): void {
  if (!spec.autoMode) return;
  const problem = "cannot go with autoMode, in which EKS starts the nodes itself";
  const fix = "Keep one of the two. For other instances in Auto Mode, add a NodePool under `manifests`.";
  if (hasNodeGroups(spec)) report.mistake(["nodeGroups"], problem, fix);
  if (spec.fargate) report.mistake(["fargate"], problem, fix);
  if (hasAddon(spec, "karpenter")) report.mistake(["addons", "karpenter"], problem, fix);
}
