/** Says which changes make Karpenter take its nodes for drifted, and so replace them. */
import { fieldOf } from "../../k0s/spec";
import type { KubernetesObject } from "../../kubernetes/objects";
import { sameValue } from "../../objects";

interface Drift {
  readonly noun: string;
  /** Words for each path under `spec` that drifts every node. */
  readonly all: Readonly<Record<string, string>>;
  /** The same for those that drift only the nodes that they no longer allow. */
  readonly some: Readonly<Record<string, string>>;
}

const DRIFT_BY_KIND = new Map<string, Drift>([
  [
    "EC2NodeClass",
    {
      noun: "class",
      all: {
        tags: "tags",
        amiSelectorTerms: "image",
        blockDeviceMappings: "disk",
        kubelet: "kubelet settings",
        userData: "user data",
        metadataOptions: "metadata options",
        instanceProfile: "instance profile",
      },
      some: { subnetSelectorTerms: "subnets", securityGroupSelectorTerms: "security groups" },
    },
  ],
  [
    "NodePool",
    {
      noun: "pool",
      all: {
        "template.metadata.labels": "labels",
        "template.metadata.annotations": "annotations",
        "template.spec.taints": "taints",
        "template.spec.startupTaints": "startup taints",
        "template.spec.nodeClassRef": "class",
      },
      some: { "template.spec.requirements": "choice of instances" },
    },
  ],
]);

const PACE = "It drains them as its pools' disruption budgets allow.";

export function governsNodes({ apiVersion, kind }: KubernetesObject): boolean {
  return apiVersion.startsWith("karpenter.") && DRIFT_BY_KIND.has(kind);
}

/** Nothing if the objects are not two states of one class or pool, or its nodes stay. */
export function describeDrift(before: KubernetesObject, after: KubernetesObject): string | undefined {
  const { name } = after.metadata;
  const drift = DRIFT_BY_KIND.get(after.kind);
  if (!drift || !governsNodes(after) || before.kind !== after.kind || before.metadata.name !== name) return undefined;
  const changed = (fields: Drift["all"]): string =>
    Object.entries(fields)
      .filter(([path]) => !sameValue(fieldOf(before.spec, path), fieldOf(after.spec, path)))
      .map(([, words]) => words)
      .join(", ");
  const [forAll, forSome] = [changed(drift.all), changed(drift.some)];
  const owner = `the ${drift.noun} ${name}`;
  if (forAll) return `Karpenter will replace every node of ${owner}, to change its ${forAll}. ${PACE}`;
  return forSome
    ? `Karpenter will replace each node of ${owner} that no longer fits its ${forSome}. ${PACE}`
    : undefined;
}

/** An image's alias stands for that of the control plane's version. Auto Mode is a Karpenter that AWS runs. */
export function describeUpgradeDrift(manager: "Karpenter" | "Auto Mode"): string {
  return `${manager} will replace every node that it made, to change its Kubernetes version. ${PACE}`;
}
