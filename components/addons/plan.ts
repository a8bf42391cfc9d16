import { fieldOf } from "../../core/k0s/spec";
import type { KubernetesObject } from "../../core/kubernetes/objects";
import { placeholderFor } from "../../core/kubernetes/placeholders";
import type { AddonSpec } from "../../core/kubernetes/schemas";
import { mergeValues } from "../../core/kubernetes/values";
import { defaultClassesAmong } from "../../core/kubernetes/storage-classes";
import type { ReleaseStep, Step, Values, Workload } from "../../core/kubernetes/workloads";
import type { ClusterTraits } from "../../core/kubernetes/traits";
import type { KeyPath, Report } from "../../core/mistakes";
import type { AddonPlan, CatalogueEntry } from "./entry";

const PRIVILEGED = Object.fromEntries(
  ["enforce", "audit", "warn"].map((mode) => [`pod-security.kubernetes.io/${mode}`, "privileged"]),
);

/** Turns a catalogue entry and the user's parsed options into what is installed. */
export function addonWorkload(
  name: string,
  entry: CatalogueEntry,
  options: AddonSpec,
  cluster: ClusterTraits,
  at: KeyPath,
  report: Report,
): Workload {
  const refusal = entry.refuse?.(options, cluster);
  if (refusal) {
    report.mistake(refusal.key ? [...at, refusal.key] : at, undefined, refusal.problem, refusal.fix);
    return { name, after: options.after, namespaces: [], steps: [] };
  }
  entry.check?.(options, { cluster, values: options.values, at, report });

  const { namespace = entry.namespace, releaseName = name, version, adopt, timeout: timeoutSeconds } = options;
  const fact = (key: string): string => placeholderFor(`cluster.${key}`);
  const plan = entry.plan(options, { cluster, namespace, fact, roleArn: placeholderFor("identity.roleArn") });
  const chart = version === undefined ? { ...entry.chart, byDefault: true } : { ...entry.chart, version };
  const values = mergeValues(plan.values, options.values);
  const release: ReleaseStep = { kind: "release", name: releaseName, namespace, chart, values, adopt, timeoutSeconds };
  const crds = entry.crdChart
    ? [{ ...release, name: `${releaseName}-crd`, chart: { ...chart, name: entry.crdChart }, values: {} }]
    : [];
  const { retain, secretValues } = plan;
  const prerequisites = plan.prerequisites ? [objectsStep(plan.prerequisites)] : [];
  const defaultClasses = defaultClassesOf(plan, values);
  const stages = (plan.objects ?? []).filter((objects) => objects.length > 0);

  return {
    name,
    after: [...(entry.after ?? []).filter((other) => cluster.addons.includes(other)), ...options.after],
    foundation: entry.foundation,
    ...(entry.networkPlugin && { networkPlugin: true }),
    ...(plan.nodeNeeds && { nodeNeeds: plan.nodeNeeds }),
    ...(plan.ports && cluster.kind === "eks" && { ports: plan.ports(values) }),
    ...(plan.needsDefaultClass && { needsDefaultClass: true }),
    ...(defaultClasses.length > 0 && { defaultClasses }),
    namespaces: [
      { name: namespace, labels: plan.privileged ? PRIVILEGED : {} },
      ...(plan.namespaces ?? []),
      ...stages.flat().flatMap(({ metadata }) => (metadata.namespace ? [{ name: metadata.namespace }] : [])),
    ],
    identity: plan.identity && { namespace, ...plan.identity },
    steps: [
      ...prerequisites,
      ...crds,
      { ...release, ...(retain && { retain }), ...(secretValues && { secretValues }) },
      ...stages.map(objectsStep),
    ],
  };
}

function objectsStep(objects: readonly KubernetesObject[]): Step {
  return { kind: "objects", objects };
}

function defaultClassesOf({ storageClass, objects = [] }: AddonPlan, values: Values): string[] {
  const ofChart = storageClass && String(fieldOf(values, storageClass.defaultIf)) === "true" ? [storageClass.name] : [];
  return [...ofChart, ...defaultClassesAmong(objects.flat())];
}
