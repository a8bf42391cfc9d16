import { repositoryFor } from "../../kubernetes/charts";
import { checkGitOps } from "../../kubernetes/gitops-settings";
import { SYSTEM_NAMESPACES } from "../../kubernetes/objects";
import { type PlannedWorkload, releasesOf } from "../../kubernetes/workloads";
import { own } from "../../objects";
import { isOnInternet, mirroredImages } from "../image-mirror";
import { hasAddon, type NamedEks } from "../spec";
import type { EksSpec } from "../types";
import { type PlannedAddon, plannedAddons } from "./addons";
import type { EksReport } from "./report";

/** The keys that put something on the cluster through its API server. */
const KUBERNETES_KEYS = ["addons", "charts", "manifests", "workloads", "gitops", "traffic"];
const UNREACHABLE = "on the internet, which this VPC has no route to";

export function checkEksPatterns(
  spec: EksSpec,
  clusters: readonly NamedEks[],
  workloads: readonly PlannedWorkload[],
  report: EksReport,
): void {
  const addons = plannedAddons(spec, workloads);
  if (!spec.manageKubernetes) checkAwsOnly(spec, report);
  if (!spec.vpc.internet) {
    checkChartSources(spec, workloads, report);
    checkIsolated(spec, addons, report);
  }
  if (spec.gitops) checkGitOps(spec.gitops, hasAddon(spec, "argo-cd"), report.root, report.whole);
  checkTraffic(spec, clusters, report);
  spec.networkPolicy?.defaultDeny.forEach((namespace, index, all) => {
    const path = ["networkPolicy", "defaultDeny", index];
    if (all.indexOf(namespace) < index) report.tolerated(path, "listed twice", "List each namespace once.");
    if (namespace === "kube-system")
      report.tolerated(path, "would cut DNS off from every pod", "Close other namespaces.");
    const tenant = addons.find((addon) => addon.namespace === namespace)?.name;
    if (tenant && !SYSTEM_NAMESPACES.includes(namespace)) {
      report.tolerated(path, `would cut the add-on ${tenant} off from the API server`, "Close other namespaces.");
    }
  });
}

function checkAwsOnly(spec: EksSpec, report: EksReport): void {
  const [problem, fix] = [
    "needs the API server, and manageKubernetes is false",
    "Move it to the stack that runs inside the VPC.",
  ];
  for (const key of KUBERNETES_KEYS) if (report.hasEntries([key])) report.tolerated([key], problem, fix);
  if (spec.networkPolicy?.defaultDeny.length) report.tolerated(["networkPolicy", "defaultDeny"], problem, fix);
}

function checkChartSources(spec: EksSpec, workloads: readonly PlannedWorkload[], report: EksReport): void {
  for (const workload of workloads) {
    const { name, at } = workload;
    for (const { chart } of releasesOf([workload])) {
      if (!("repository" in chart) || repositoryFor(chart, spec).mirrored) continue;
      if (hasAddon(spec, name)) {
        const problem = `a private cluster takes no chart from the public ${chart.repository}`;
        const fix = "Set `chartMirror`, or a `mirror` under `repositories`.";
        report.missing(["addons", name], problem, fix, "repositories", "chartMirror");
      } else if (isOnInternet(chart.repository)) {
        const problem = "a private cluster takes no chart from a public repository";
        report.whole.tolerated([...at, "repository"], chart.repository, problem, "Set `chartMirror`.");
      }
    }
  }
}

/** Nodes in a VPC with no way out can pull only from a registry that the VPC reaches. */
export function checkImages(addons: readonly PlannedAddon[], imageMirror: string | undefined, report: EksReport): void {
  for (const { name, hasOwnValues } of addons) {
    if (hasOwnValues || (imageMirror !== undefined && mirroredImages(name, imageMirror))) continue;
    const problem = `its images are ${UNREACHABLE}, and imageMirror does not cover it`;
    report.tolerated(["addons", name], problem, "Name its mirrored images in `values`.");
  }
}

function checkIsolated(spec: EksSpec, addons: readonly PlannedAddon[], report: EksReport): void {
  const { imageMirror, gitops } = spec;
  if (imageMirror !== undefined) checkImages(addons, imageMirror, report);
  else if (report.hasEntries(["addons"])) {
    const fix = "Name a registry in ECR that holds copies.";
    report.missing(["imageMirror"], `is required: the add-ons' images are ${UNREACHABLE}`, fix);
  }
  if (imageMirror !== undefined && isOnInternet(imageMirror))
    report.tolerated(["imageMirror"], UNREACHABLE, "Use a private registry in ECR.");
  if (gitops && isOnInternet(gitops.repository)) {
    report.tolerated(
      ["gitops", "repository"],
      UNREACHABLE,
      "Use a Git server that the VPC reaches, or a mirror on one.",
    );
  }
  if (spec.traffic)
    report.tolerated(["traffic"], "needs public load balancers, and this VPC has no internet gateway", "Remove it.");
}

function checkTraffic(spec: EksSpec, clusters: readonly NamedEks[], report: EksReport): void {
  const { traffic } = spec;
  if (!traffic) return;
  const needed = [...(spec.autoMode ? [] : ["aws-load-balancer-controller"]), "external-dns"];
  for (const addon of needed.filter((addon) => !hasAddon(spec, addon))) {
    report.missing(["traffic"], `needs the add-on ${addon}`, "Add it under `addons`.", "addons");
  }
  const domain = spec.addons["external-dns"]?.domain;
  for (const host of Object.keys(traffic.hosts)) {
    if (typeof domain === "string" && !`.${host}`.endsWith(`.${domain}`)) {
      report.tolerated(
        ["traffic", "hosts", host],
        `not in ${domain}, the domain of external-dns`,
        `Use a name that ends in .${domain}.`,
      );
    }
    const serving = clusters.flatMap(({ spec: other }) =>
      other.traffic && own(other.traffic.hosts, host) ? [other.traffic] : [],
    );
    if (serving.length > 1 && serving.every(({ weight }) => weight === 0)) {
      report.tolerated(
        ["traffic", "weight"],
        "with every weight 0, Route 53 shares traffic equally",
        "Give one cluster a weight above 0.",
      );
    }
  }
}
