import type { V1LabelSelector, V1Pod } from "@kubernetes/client-node";
import { own } from "../objects";

/** Whether a label selector takes a pod. An empty one takes all, and a missing one none. */
export function selects(selector: V1LabelSelector | undefined, pod: V1Pod): boolean {
  if (!selector) return false;
  const label = (key: string): string | undefined => own(pod.metadata?.labels ?? {}, key);
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => label(key) === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values }) => {
      const value = label(key);
      const found = value !== undefined && (operator.endsWith("In") ? values?.includes(value) === true : true);
      return ["In", "Exists"].includes(operator) ? found : !found;
    })
  );
}
