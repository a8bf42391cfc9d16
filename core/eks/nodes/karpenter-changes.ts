import type { KubernetesObject } from "../../kubernetes/objects";
import { isRecord, sameValue } from "../../objects";

/** The fields of an EC2NodeClass at whose change Karpenter takes every node of the class for drifted. */
const DRIFTING_FIELDS = {
  tags: "tags",
  amiSelectorTerms: "image",
  blockDeviceMappings: "disk",
  kubelet: "kubelet settings",
  userData: "user data",
  metadataOptions: "metadata options",
  instanceProfile: "instance profile",
};

/** Nothing if the objects are not two states of one node class, or its nodes stay. */
export function describeDrift(before: KubernetesObject, after: KubernetesObject): string | undefined {
  const isOneClass = [before, after].every(
    ({ kind, metadata }) => kind === "EC2NodeClass" && metadata.name === after.metadata.name,
  );
  const field = ({ spec }: KubernetesObject, key: string): unknown => (isRecord(spec) ? spec[key] : undefined);
  const changed = Object.entries(DRIFTING_FIELDS).filter(([key]) => !sameValue(field(before, key), field(after, key)));
  if (!isOneClass || changed.length === 0) return undefined;
  return (
    `Karpenter will replace every node of the class ${after.metadata.name}, to change its ` +
    `${changed.map(([, words]) => words).join(", ")}. It drains them as the disruption budgets of their pools allow.`
  );
}
