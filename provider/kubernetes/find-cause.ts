import type { V1Pod } from "@kubernetes/client-node";
import {
  type Cause,
  firstCause,
  isReady,
  jobCause,
  nameOf,
  type ObjectName,
  podCause,
  workloadOf,
} from "../../core/kubernetes/causes";
import { selects } from "../../core/kubernetes/selectors";
import { type ClusterReader, createdAt, listAll } from "./reader";

const MAKE_PODS = ["DaemonSet", "Deployment", "Job", "StatefulSet"];

/** Why some objects are not ready, as far as their pods, claims and events tell. */
export async function findCause(reader: ClusterReader, objects: readonly ObjectName[]): Promise<Cause | undefined> {
  const namespaces = [...new Set(objects.flatMap(({ namespace }) => namespace ?? []))];
  const inNamespace = (namespace: string): Promise<(Cause | undefined)[]> =>
    new NamespaceSearch(reader, namespace, objects).causes();
  return firstCause((await Promise.all(namespaces.map(inNamespace))).flat());
}

class NamespaceSearch {
  private readonly objects: readonly ObjectName[];
  private pods: readonly V1Pod[] = [];

  constructor(
    private readonly reader: ClusterReader,
    private readonly namespace: string,
    objects: readonly ObjectName[],
  ) {
    this.objects = objects.filter((object) => object.namespace === namespace);
  }

  /** What a pod suffers from comes first, since a claim or a Service often only waits for that pod. */
  async causes(): Promise<(Cause | undefined)[]> {
    this.pods = await listAll(this.reader, "pods", this.namespace);
    const own = this.objects.filter(({ kind }) => kind !== "Job").flatMap((object) => this.podsOf(object));
    // A workload replaces a pod that was evicted or is ending.
    const current = own.filter(
      (pod) => workloadOf(pod).kind === "Pod" || (pod.status?.phase !== "Failed" && !pod.metadata?.deletionTimestamp),
    );
    const others = await Promise.all([this.jobs(), this.refusedPods(), this.claims(), this.services()]);
    return [...current.map(podCause), ...others.flat()];
  }

  private podsOf({ kind, name }: ObjectName): V1Pod[] {
    return this.pods.filter((pod) => workloadOf(pod).kind === kind && workloadOf(pod).name === name);
  }

  /** The objects of one kind that are asked about, as they are now. */
  private async live<Plural extends "jobs" | "persistentvolumeclaims" | "services">(
    kind: string,
    plural: Plural,
  ): ReturnType<typeof listAll<Plural>> {
    const names = this.objects.filter((object) => object.kind === kind).map(({ name }) => name);
    const all = names.length === 0 ? [] : await listAll(this.reader, plural, this.namespace);
    return all.filter(({ metadata }) => names.includes(metadata?.name ?? ""));
  }

  private async jobs(): Promise<(Cause | undefined)[]> {
    return (await this.live("Job", "jobs")).map((job) => jobCause(job, this.podsOf(nameOf("Job", job))));
  }

  /** A quota, a pod-security level or a webhook may refuse a pod, which then never exists. */
  private async refusedPods(): Promise<Cause[]> {
    const makers = this.objects.filter(({ kind }) => MAKE_PODS.includes(kind));
    const refusals =
      makers.length === 0 ? [] : await listAll(this.reader, "events", this.namespace, "reason=FailedCreate");
    return makers.flatMap((object) => {
      const newestPod = createdAt(this.podsOf(object)[0] ?? {});
      const refusal = refusals.find(({ involvedObject: { kind, name = "" }, lastTimestamp }) => {
        const maker = kind === "ReplicaSet" ? ["Deployment", name.replace(/-[^-]+$/, "")] : [kind, name];
        return maker.join() === [object.kind, object.name].join() && new Date(lastTimestamp ?? 0).getTime() > newestPod;
      });
      return refusal ? { object, reason: "cannot create its pods", detail: refusal.message } : [];
    });
  }

  private async claims(): Promise<Cause[]> {
    return (await this.live("PersistentVolumeClaim", "persistentvolumeclaims"))
      .filter(({ status }) => status?.phase !== "Bound")
      .map((claim) => ({ object: nameOf("PersistentVolumeClaim", claim), reason: "is not bound" }));
  }

  private async services(): Promise<(Cause | undefined)[]> {
    return (await this.live("Service", "services")).map((service) => {
      const { type, selector } = service.spec ?? {};
      const object = nameOf("Service", service);
      if (type === "LoadBalancer" && !service.status?.loadBalancer?.ingress?.length) {
        return { object, reason: "has no address from a load balancer" };
      }
      const behind = this.pods.filter((pod) => selector && selects({ matchLabels: selector }, pod));
      if (!selector || behind.some(isReady)) return undefined;
      return firstCause(behind.map(podCause)) ?? { object, reason: "has no pod behind it" };
    });
  }
}
