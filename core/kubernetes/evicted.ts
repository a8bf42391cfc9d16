import type { V1Pod } from "@kubernetes/client-node";
import { type Cause, firstCause, formatName, isReady, podCause, workloadOf } from "./causes";

/** A drain leaves the pods of the first two, and those of the others do not come back to serve. */
const NOT_REPLACED = ["DaemonSet", "Node", "Job", "Pod"];

function podsOf(pods: readonly V1Pod[], workload: string): V1Pod[] {
  return pods.filter((pod) => formatName(workloadOf(pod)) === workload);
}

/** For each workload that a drain of this node takes a ready pod from, how many it has in the cluster. */
export function readyPodsOfEvicted(pods: readonly V1Pod[], node: string): Record<string, number> {
  const ready = pods.filter(isReady);
  const owners = ready.filter(({ spec }) => spec?.nodeName === node).map(workloadOf);
  const names = owners.filter(({ kind }) => !NOT_REPLACED.includes(kind)).map(formatName);
  return Object.fromEntries(names.map((name) => [name, podsOf(ready, name).length]));
}

/** Why a workload has fewer ready pods than it had. One that has been scaled down since owes only those that it has. */
export function shortfallCause(pods: readonly V1Pod[], before: Readonly<Record<string, number>>): Cause | undefined {
  const live = pods.filter(
    ({ metadata, status }) => !metadata?.deletionTimestamp && !["Failed", "Succeeded"].includes(status?.phase ?? ""),
  );
  return firstCause(
    Object.entries(before).flatMap(([workload, count]) => {
      const own = podsOf(live, workload);
      return own.filter(isReady).length < count ? own.map(podCause) : [];
    }),
  );
}
