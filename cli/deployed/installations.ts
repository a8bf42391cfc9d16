import { RELEASE_CLAIM, type ReleaseName } from "../../core/resources/kubernetes";
import { nameOf, type StackState, type StateResource } from "../engine/state";

const KINDS: Readonly<Record<string, Installation["kind"]>> = {
  "keelson:k0s:K0sCluster": "k0s",
  "keelson:kubernetes:ExistingCluster": "existing",
};
const WORKLOADS = "keelson:kubernetes:Workloads";

/** What the state has on one cluster. */
export interface Installation {
  readonly cluster: string;
  readonly kind: "k0s" | "eks" | "existing";
  /** The providers that hold the cluster's kubeconfig. All of `resources` depend on them. */
  readonly providers: readonly StateResource[];
  readonly resources: readonly StateResource[];
}

/** The clusters that have something installed. */
export function installationsIn({ resources: all }: StackState): Installation[] {
  return all
    .filter(({ type }) => type === WORKLOADS)
    .map((workloads) => ({
      cluster: nameOf(workloads),
      kind: KINDS[all.find(({ urn }) => urn === workloads.parent)?.type ?? ""] ?? "eks",
      providers: all.filter(({ type, parent }) => parent === workloads.parent && type.startsWith("pulumi:providers:")),
      resources: all.filter(({ parent }) => parent === workloads.urn),
    }))
    .filter(({ resources }) => resources.length > 0);
}

/** The kubeconfig of the last `up`, from a state that was read with its secrets. */
export function kubeconfigOf({ providers }: Installation): string | undefined {
  return providers.map(({ inputs }) => inputs?.kubeconfig).find((text) => typeof text === "string");
}

/** By their claims, which the state has even for a release whose install was cut short. */
export function releasesIn({ resources }: Pick<Installation, "resources">): ReleaseName[] {
  return resources.filter(({ type }) => type === RELEASE_CLAIM).map(({ inputs }) => inputs as unknown as ReleaseName);
}
