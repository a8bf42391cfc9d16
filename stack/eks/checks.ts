import { MAX_CLUSTER_NAME } from "../../core/eks/names";
import { checkEksCluster, NAME_TOO_LONG } from "../../core/eks/rules/cluster";
import { checkIdentities } from "../../core/eks/rules/iam";
import { checkAssumedRoles } from "../../core/eks/rules/login";
import { EksReport } from "../../core/eks/rules/report";
import type { Report } from "../../core/mistakes";
import { required } from "../../core/objects";
import type { Stack } from "../model";
import type { ExistingClusterSpec } from "../schema/existing";
import { eksClusters } from "./resolve";
import { isExistingEks } from "./workloads";

export function checkEks(stack: Stack, all: Report): void {
  const clusters = eksClusters(stack);
  const given = stack.otherConfig["aws:region"];
  const region = typeof given === "string" ? given : undefined;
  for (const cluster of clusters) {
    const { key, spec } = cluster;
    const { workloads } = required(stack.plans, key);
    checkRegion(stack, all);
    if (spec.manageKubernetes) checkLogin(stack, all);
    checkEksCluster(cluster, { clusters, workloads, region }, new EksReport(all, ["clusters", key], spec));
  }
  for (const [key, spec] of Object.entries(stack.clusters)) {
    if (spec.kind === "existing") checkExisting(stack, key, spec, all);
  }
}

function checkExisting(stack: Stack, key: string, spec: ExistingClusterSpec, all: Report): void {
  const report = new EksReport(all, ["clusters", key], spec);
  if (!isExistingEks(spec)) {
    const [problem, fix] = ["works only on an EKS cluster", "Name the cluster with `eks` or `fromStack`."];
    if (Object.keys(spec.identities).length > 0) report.missing(["identities"], problem, fix, "eks");
    if (spec.defaultStorageClass) report.missing(["defaultStorageClass"], problem, fix, "eks");
    return;
  }
  checkRegion(stack, all);
  if (spec.eks !== undefined) checkLogin(stack, all);
  checkIdentities(key, spec.identities, report);
  if (key.length > MAX_CLUSTER_NAME) report.mistake([], NAME_TOO_LONG, `Use at most ${MAX_CLUSTER_NAME} characters.`);
}

function checkLogin({ otherConfig }: Stack, report: Report): void {
  checkAssumedRoles(otherConfig["aws:assumeRoles"], ["aws:assumeRoles"], report);
}

/** A region from the environment could differ between two deployers, and the second would build a second cluster. */
function checkRegion({ otherConfig }: Stack, report: Report): void {
  const region = otherConfig["aws:region"];
  if (typeof region === "string" && /^[a-z]+(-[a-z]+)+-\d$/.test(region)) return;
  const problem = region === undefined ? "is required for an EKS cluster" : "not an AWS region";
  report.mistake(["aws:region"], region, problem, "Write one under `config:`, such as `aws:region: eu-west-1`.");
}
