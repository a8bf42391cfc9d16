import type { KubernetesObject } from "../../kubernetes/objects";
import { type PlannedWorkload, releasesOf } from "../../kubernetes/workloads";
import { matchesNamespace } from "../nodes/traits";
import { hasAddon, hasNodeGroups, identitiesOf, isFargateOnly, nodesTolerating, systemNodes } from "../spec";
import type { ComputeSpec } from "../types";
import { type PlannedAddon, plannedAddons } from "./addons";
import { checkAutoMode, checkAutoPlacement } from "./auto-mode";
import type { EksReport } from "./report";

const PROFILES = ["fargate", "profiles"];
const MAX_PROFILES = 10;
const TOLERANT_ADDONS = ["cluster-autoscaler", "aws-for-fluent-bit", "fluent-bit"];

/** The cluster's own pods must have somewhere to run, or `up` would wait for them in vain. */
export function checkCapacity(spec: ComputeSpec, report: EksReport): void {
  if (spec.autoMode) return checkAutoMode(spec, report);
  if (!spec.fargate && !hasNodeGroups(spec)) {
    const problem = hasAddon(spec, "karpenter")
      ? "Karpenter has nowhere to run: it cannot start the node for its own controller"
      : "the cluster has nowhere to run pods";
    return report.missing(["nodeGroups"], problem, "Add a node group, or `fargate`.", "fargate", "autoMode");
  }
  if (hasNodeGroups(spec) && systemNodes(spec) === 0 && !onFargate(spec, "kube-system")) {
    const fix = "Keep one group with `min` of 1 or more, and no taint but CriticalAddonsOnly.";
    report.missing(["nodeGroups"], "CoreDNS and the controllers have nowhere to run", fix);
  }
  const profiles = Object.values(spec.fargate?.profiles ?? {});
  if (profiles.length > MAX_PROFILES)
    report.tolerated(PROFILES, `EKS allows ${MAX_PROFILES}`, "Merge some; each takes five namespaces.");
  if (!isFargateOnly(spec) && profiles.some(({ namespaces, labels }) => namespaces.includes("*") && !labels)) {
    const fix = "List the namespaces that belong there.";
    report.tolerated(PROFILES, "sends every pod to Fargate, so the nodes would stay empty", fix);
  }
  if (!hasNodeGroups(spec)) checkProfilesTake(["kube-system"], spec, report);
}

/** So must the pods of all that is installed, and Fargate cannot run everything. */
export function checkPlacement(spec: ComputeSpec, workloads: readonly PlannedWorkload[], report: EksReport): void {
  if (spec.autoMode) return checkAutoPlacement(spec, workloads, report);
  const addons = plannedAddons(spec, workloads);
  const hasSystemPods = systemNodes(spec) > 0 || onFargate(spec, "kube-system");
  if (hasNodeGroups(spec) && hasSystemPods && !hasAddon(spec, "karpenter")) checkUntaintedNodes(spec, addons, report);
  if (!spec.fargate) return;
  if (!hasNodeGroups(spec)) {
    const needed = isFargateOnly(spec) ? releasesOf(workloads) : addons.filter(({ name }) => name === "karpenter");
    const namespaces = needed.map(({ namespace }) => namespace).filter((namespace) => namespace !== "kube-system");
    checkProfilesTake(namespaces, spec, report);
  }
  checkFargateLimits(spec, workloads, report);
}

function checkUntaintedNodes(spec: ComputeSpec, addons: readonly PlannedAddon[], report: EksReport): void {
  if (nodesTolerating(spec, []) > 0) return;
  for (const { name, namespace, hasOwnValues } of addons) {
    if (TOLERANT_ADDONS.includes(name) || hasOwnValues || onFargate(spec, namespace)) continue;
    const fix = "Keep one group with `min` of 1 or more and no taint, or give the add-on tolerations in `values`.";
    report.missing(["addons", name], "has nowhere to run, since every node is tainted", fix, "nodeGroups");
  }
}

function checkProfilesTake(namespaces: readonly string[], spec: ComputeSpec, report: EksReport): void {
  for (const namespace of namespaces.filter((namespace) => !onFargate(spec, namespace))) {
    const fix = `Add ${namespace} to a profile that has no labels.`;
    report.missing(PROFILES, `pods in ${namespace} have nowhere to run`, fix);
  }
}

function checkFargateLimits(spec: ComputeSpec, workloads: readonly PlannedWorkload[], report: EksReport): void {
  for (const { at, steps } of workloads) {
    const objects = steps.flatMap((step): readonly KubernetesObject[] => (step.kind === "objects" ? step.objects : []));
    if (isFargateOnly(spec) && objects.some(({ kind }) => kind === "DaemonSet")) {
      const fix = "Use a sidecar, or add a node group.";
      report.whole.tolerated(at, undefined, "holds a DaemonSet, which Fargate cannot run", fix);
    }
  }
  const noPolicy = "the VPC CNI enforces no network policy on Fargate";
  if (spec.networkPolicy && isFargateOnly(spec))
    report.tolerated(["networkPolicy"], noPolicy, "Remove it, or run on node groups.");
  else {
    spec.networkPolicy?.defaultDeny.forEach((namespace, index) => {
      if (onFargate(spec, namespace))
        report.tolerated(["networkPolicy", "defaultDeny", index], noPolicy, "Run this namespace on nodes.");
    });
  }

  const noAgent = "Pod Identity needs an agent, which Fargate cannot run";
  const controllers = workloads.flatMap(({ identity }) => identity ?? []);
  if (
    spec.identityMode === "pod-identity" &&
    (isFargateOnly(spec) || controllers.some(({ namespace }) => onFargate(spec, namespace)))
  ) {
    report.tolerated(["identityMode"], noAgent, "Use irsa.");
  }
  for (const [name, { mode, namespace }] of Object.entries(identitiesOf(spec.identities, spec.identityMode))) {
    if (mode === "pod-identity" && (isFargateOnly(spec) || onFargate(spec, namespace))) {
      report.tolerated(["identities", name], noAgent, "Set `mode: irsa`.");
    }
  }
}

/** Whether a profile takes every pod of the namespace. */
function onFargate({ fargate }: ComputeSpec, namespace: string): boolean {
  return Object.values(fargate?.profiles ?? {}).some(
    ({ namespaces, labels }) => !labels && matchesNamespace(namespaces, namespace),
  );
}
