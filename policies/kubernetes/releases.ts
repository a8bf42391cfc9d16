import { defineRule } from "../rule";
import { HELM_RELEASE, HELM_TYPES } from "./types";

const EXACT_VERSION = /^=?v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;

export const helmReleaseNamespace = defineRule({
  name: "helm-release-namespace",
  description: "A Helm release names its namespace.",
  levels: { dev: "mandatory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    const namespace = inputs.get("namespace");
    if (type === HELM_RELEASE && !namespace.isSet) report(namespace, "is not set", "Set the release's `namespace`.");
  },
});

export const helmChartPinned = defineRule({
  name: "helm-chart-pinned",
  description: "A Helm chart has an exact version, or is local.",
  levels: { dev: "mandatory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    if (!HELM_TYPES.includes(type)) return;
    // A component need not show the engine its inputs.
    const chart = inputs.get("chart").text();
    if (chart === undefined || isPinned(chart)) return;
    if (/^(\.{0,2}\/|[A-Z]:\\)/.test(chart) && !inputs.get("repositoryOpts", "repo").isSet) return;
    const version = inputs.get("version");
    if (EXACT_VERSION.test(version.text()?.trim() ?? "")) return;
    const fix = "Set `version` to one version, such as 1.2.3, or `chart` to a local archive.";
    report(version, `is ${version.shown}, so each run may install another chart`, fix);
  },
});

/** An archive, or an OCI reference with a digest or a version for a tag. */
function isPinned(chart: string): boolean {
  if (!chart.startsWith("oci://")) return /\.(tgz|tar\.gz)$/.test(chart);
  return chart.includes("@sha256:") || EXACT_VERSION.test(chart.slice(chart.lastIndexOf(":") + 1));
}
