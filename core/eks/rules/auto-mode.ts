import type { PlannedWorkload } from "../../kubernetes/workloads";
import { hasAddon, hasNodeGroups } from "../spec";
import type { ComputeSpec } from "../types";
import { plannedAddons } from "./addons";
import type { EksReport } from "./report";

export function checkAutoMode(spec: ComputeSpec, report: EksReport): void {
  if (!spec.autoMode) return;
  const problem = "cannot go with autoMode, in which EKS starts the nodes itself";
  const fix = "Keep one of the two. For other instances in Auto Mode, add a NodePool under `manifests`.";
  if (hasNodeGroups(spec)) report.mistake(["nodeGroups"], problem, fix);
  if (spec.fargate) report.mistake(["fargate"], problem, fix);
  if (hasAddon(spec, "karpenter")) report.mistake(["addons", "karpenter"], problem, fix);
}

/** The pool `system` takes only pods that tolerate its taint. */
export function checkAutoPlacement(spec: ComputeSpec, workloads: readonly PlannedWorkload[], report: EksReport): void {
  const objects = workloads.flatMap(({ steps }) =>
    steps.flatMap((step) => (step.kind === "objects" ? step.objects : [])),
  );
  if (
    spec.autoMode?.nodePools?.includes("general-purpose") !== false ||
    objects.some(({ kind }) => kind === "NodePool")
  )
    return;
  const fix = "Add general-purpose to autoMode.nodePools, or a NodePool under `manifests`, or tolerations in `values`.";
  for (const { name } of plannedAddons(spec, workloads).filter(({ hasOwnValues }) => !hasOwnValues))
    report.missing(["addons", name], "has nowhere to run, since the pool `system` is tainted", fix, "manifests");
}
