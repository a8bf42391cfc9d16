import type * as z from "zod";
import type { RemoteChart } from "../../core/kubernetes/charts";
import type { NodeNeeds } from "../../core/kubernetes/node-needs";
import type { KubernetesObject } from "../../core/kubernetes/objects";
import type { ClusterTraits } from "../../core/kubernetes/traits";
import type { IdentityRequest, NamespaceRequest, Values, WorkloadPorts } from "../../core/kubernetes/workloads";
import type { KeyPath, Report } from "../../core/mistakes";

export interface PlanContext {
  readonly cluster: ClusterTraits;
  /** The release's namespace. */
  readonly namespace: string;
  /** A placeholder for one of `ClusterAccess.facts`. It can stand in any text of the plan, but cannot be examined. */
  fact(name: string): string;
  /** A placeholder for the role of the plan's `identity`. */
  readonly roleArn: string;
}

export interface AddonPlan {
  /** The user's `values` are merged over these. */
  readonly values: Values;
  /** The keys of `values` that hold credentials. They are stored as secrets, however they were given. */
  readonly secretValues?: readonly string[];
  /** Its pods need the host's network or disks, so its namespace gets the `privileged` pod-security labels. */
  readonly privileged?: boolean;
  /** Besides the release's own, and those of `objects`. */
  readonly namespaces?: readonly NamespaceRequest[];
  /** Made before the release, and removed after it. */
  readonly identity?: Omit<IdentityRequest, "namespace">;
  /** What the nodes must have first. A k0s cluster gives it to them. */
  readonly nodeNeeds?: NodeNeeds;
  /** What must be let through to its pods, given the values with the user's. An EKS cluster opens these. */
  ports?(values: Values): WorkloadPorts;
  /** Uninstalling the release would erase data, so it stays in the cluster when it leaves the stack. */
  readonly retain?: boolean;
  /** The StorageClass that the chart makes, and the dotted path of the value that makes it the default. */
  readonly storageClass?: { readonly name: string; readonly defaultIf: string };
  /** It claims a volume of the default StorageClass, on a cluster that has none but what the stack installs. */
  readonly needsDefaultClass?: boolean;
  /** Objects that the release's pods cannot start without. They precede it, and outlive it. */
  readonly prerequisites?: readonly KubernetesObject[];
  /** Stages that follow the release. Each waits for the one before, and is removed before it. */
  readonly objects?: readonly (readonly KubernetesObject[])[];
}

export interface Refusal {
  /** The option at fault, if it is not the add-on as a whole. */
  readonly key?: string;
  readonly problem: string;
  readonly fix: string;
}

export type OptionsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

export interface CheckContext {
  readonly cluster: ClusterTraits;
  /** The user's own Helm values. */
  readonly values: Values;
  /** Where the add-on is asked for. */
  readonly at: KeyPath;
  readonly report: Report;
}

/** One add-on. It is plain data and pure functions: `keelson check` loads it, so it must not load a Pulumi SDK. */
export interface CatalogueEntry<Shape extends z.ZodRawShape = z.ZodRawShape, PlainKey extends string = string> {
  /** With the default version. */
  readonly chart: RemoteChart;
  /** A chart of the same repository and version that holds the CRDs, and is installed first. */
  readonly crdChart?: string;
  /** The default. */
  readonly namespace: string;
  /** Its own options, besides those of `AddonOverrides`. */
  readonly options: Shape;
  /** The options whose values it examines, or names resources by. In any other, a text or number may be a placeholder. */
  readonly plain?: readonly PlainKey[];
  /** The add-ons that it follows, where the cluster has them. */
  readonly after?: readonly string[];
  /** Every other add-on, chart and manifest follows it, except other foundations and what they are `after`. */
  readonly foundation?: boolean;
  /** It gives pods their network, and so precedes even the foundations. */
  readonly networkPlugin?: boolean;
  /** Why it cannot work on this cluster, or with these options. */
  refuse?(options: OptionsOf<Shape>, cluster: ClusterTraits): Refusal | undefined;
  /** Reports each mistake and doubt in its options. `plan` is called all the same. */
  check?(options: OptionsOf<Shape>, context: CheckContext): void;
  plan(options: OptionsOf<Shape>, context: PlanContext): AddonPlan;
}

/** Infers the type of an entry's options from their schema. */
export function defineAddon<Shape extends z.ZodRawShape, PlainKey extends keyof Shape & string = never>(
  entry: CatalogueEntry<Shape, PlainKey>,
): CatalogueEntry<Shape, PlainKey> {
  return entry;
}
