import type { V1ContainerStatus, V1Job, V1ObjectMeta, V1Pod } from "@kubernetes/client-node";

export interface ObjectName {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** Why something in a cluster is not ready. */
export interface Cause {
  readonly object: ObjectName;
  /** The workload that made the pod. */
  readonly owner?: ObjectName;
  /** Completes a sentence about the object, such as "cannot pull its image". */
  readonly reason: string;
  /** The cluster's own words. */
  readonly detail?: string;
  /** Something has gone wrong. Without it, the object may only need more time. */
  readonly failing?: boolean;
  /** The container whose log says more, and whether that is the log of its run before this one. */
  readonly log?: { readonly container: string; readonly previous: boolean };
  /** What the container or its runtime left as its termination message. Like a log, it may hold a secret. */
  readonly lastWords?: string;
  /** The volume claims that the pod waits for. */
  readonly claims?: readonly string[];
}

type Finding = Omit<Cause, "object" | "owner">;

interface Conditioned {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
}

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"];
const USUAL_WAITS = ["ContainerCreating", "PodInitializing"];

export function conditionOf(object: Conditioned, type: string, status: "True" | "False"): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type && condition.status === status);
}

export function nameOf(kind: string, { metadata }: { readonly metadata?: V1ObjectMeta }): ObjectName {
  return { kind, name: metadata?.name ?? "", namespace: metadata?.namespace };
}

/** The Deployment, Job or other object that a pod belongs to. A pod that nothing made is its own. */
export function workloadOf(pod: V1Pod): ObjectName {
  const { ownerReferences, labels, namespace } = pod.metadata ?? {};
  const owner = ownerReferences?.find(({ controller }) => controller);
  if (!owner) return nameOf("Pod", pod);
  const suffix = `-${labels?.["pod-template-hash"]}`;
  return owner.kind === "ReplicaSet" && owner.name.endsWith(suffix)
    ? { kind: "Deployment", name: owner.name.slice(0, -suffix.length), namespace }
    : { kind: owner.kind, name: owner.name, namespace };
}

export function isReady(pod: V1Pod): boolean {
  return !pod.metadata?.deletionTimestamp && conditionOf(pod, "Ready", "True") !== undefined;
}

/** Why a pod is not ready. Nothing for one that is, or that has done its work. */
export function podCause(pod: V1Pod): Cause | undefined {
  if (isReady(pod) || pod.status?.phase === "Succeeded") return undefined;
  return aboutPod(pod, findingOf(pod));
}

/** Why a Job has not finished: by what its pods show, the newest first, or else by its own word. */
export function jobCause(job: V1Job, pods: readonly V1Pod[]): Cause | undefined {
  if (conditionOf(job, "Complete", "True")) return undefined;
  const failed = conditionOf(job, "Failed", "True");
  const fromPods = firstCause(pods.map(podCause));
  if (fromPods) return fromPods;
  if (failed) return { object: nameOf("Job", job), reason: "failed", detail: failed.message, failing: true };
  const running = pods.find(isReady);
  const log = { container: running?.spec?.containers[0]?.name ?? "", previous: false };
  return running && aboutPod(running, { reason: "has not finished", log });
}

/** What has gone wrong comes before what is merely slow. */
export function firstCause(causes: readonly (Cause | undefined)[]): Cause | undefined {
  return causes.find((cause) => cause?.failing) ?? causes.find(Boolean);
}

export function formatName({ kind, name, namespace }: ObjectName): string {
  return `${kind === "Pod" ? "pod" : kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export function formatCause({ object, owner, reason, detail }: Cause): string {
  const whose = owner && owner.kind !== "Pod" ? ` of ${owner.kind} ${owner.name}` : "";
  return `${formatName(object)}${whose} ${reason}${detail ? `: ${detail.trim()}` : ""}`;
}

function aboutPod(pod: V1Pod, finding: Finding): Cause {
  return { object: nameOf("Pod", pod), owner: workloadOf(pod), ...finding };
}

function findingOf(pod: V1Pod): Finding {
  const { spec, status = {} } = pod;
  if (pod.metadata?.deletionTimestamp) return { reason: "is still ending" };
  if (!spec?.nodeName) return whyUnscheduled(pod);
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const findings = containers.filter(({ ready }) => !ready).flatMap((container) => containerFinding(container) ?? []);
  if (status.phase === "Failed" && status.message) return { reason: "failed", detail: status.message, failing: true };
  return findings.find(({ failing }) => failing) ?? findings[0] ?? { reason: "has not started" };
}

function whyUnscheduled(pod: V1Pod): Finding {
  const detail = conditionOf(pod, "PodScheduled", "False")?.message?.replace(/ (no new claims|preemption:).*/s, "");
  if (detail === undefined) return { reason: "has no node yet" };
  if (!/persistentvolumeclaim/i.test(detail)) return { reason: "has no room on any node", detail };
  const claims = pod.spec?.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
  return { reason: "waits for a volume claim that is not bound", detail, claims };
}

function containerFinding({ name, image, state = {}, lastState }: V1ContainerStatus): Finding | undefined {
  const waiting = state.waiting?.reason ?? "";
  if (PULL_FAILURES.includes(waiting)) {
    return { reason: `cannot pull its image ${image}`, detail: state.waiting?.message, failing: true };
  }
  const ended =
    state.terminated ?? (state.running || waiting === "CrashLoopBackOff" ? lastState?.terminated : undefined);
  // A container that ends well and is started again and again does not do its job either.
  if (ended && (ended.exitCode !== 0 || waiting)) {
    const why = ended.reason && ended.reason !== "Error" ? ` (${ended.reason})` : "";
    const detail = `container ${name} exited with code ${ended.exitCode}${why}`;
    return {
      reason: "crashed",
      detail,
      failing: !state.running,
      log: { container: name, previous: !!state.running },
      lastWords: ended.message,
    };
  }
  if (state.running) return { reason: "runs, but is not ready", log: { container: name, previous: false } };
  if (waiting === "" || USUAL_WAITS.includes(waiting)) return undefined;
  return { reason: `cannot start container ${name}`, detail: state.waiting?.message ?? waiting, failing: true };
}
