import { integer } from "../../fields";
import { MAX_AUTO_NAME, nodeGroupName } from "../names";
import { archOf } from "../spec";
import type { NodeGroupSpec } from "../types";
import { checkNodeOptions } from "./node-options";
import type { EksReport } from "./report";

/** More than any quota allows. The schema holds a stack file to the default quota. */
const MAX_NODES = 100_000;
const RESERVED_LABEL = /^(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)\//;

export function checkNodeGroup(clusterName: string, name: string, group: NodeGroupSpec, report: EksReport): void {
  const { min = 0, max = MAX_NODES, desired = min, instanceTypes = [], arch, labels = {} } = group;
  const excess = nodeGroupName(clusterName, name).length - MAX_AUTO_NAME;
  if (excess > 0)
    report.tolerated([], "the name is too long for EKS", `Use at most ${name.length - excess} characters.`);
  report.accepts(["min"], integer(0, MAX_NODES));
  report.accepts(["max"], integer(1, MAX_NODES));
  if (min > max) report.mistake(["min"], `above max, which is ${max}`, "Lower min, or raise max.");
  // A running group takes its present size in place of `desired`.
  else if (desired < min || desired > max)
    report.tolerated(["desired"], "outside min and max", `Use a number from ${min} to ${max}.`);
  const arches = new Set(instanceTypes.map(archOf));
  if (arches.size > 1)
    report.mistake(["instanceTypes"], "mixes x86 and Arm, and a group has one image", "Make a group for each.");
  else if (arch && arches.size > 0 && !arches.has(arch))
    report.tolerated(["arch"], `${instanceTypes[0]} is not ${arch}`, "Remove it, or choose other types.");
  for (const label of Object.keys(labels).filter((key) => RESERVED_LABEL.test(key))) {
    report.mistake(["labels", label], "EKS keeps this prefix for itself", "Use a prefix of your own, or none.");
  }
  checkNodeOptions(group, report);
}

export function checkDisk(sizeGiB: number, report: EksReport): void {
  if (sizeGiB < 20) report.tolerated([], "smaller than the node image", "Use 20GiB or more.");
}
