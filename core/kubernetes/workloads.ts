import type { KeyPath } from "../mistakes";
import type { ChartSource } from "./charts";
import type { NodeNeeds } from "./node-needs";
import type { KubernetesObject } from "./objects";

export type Values = Readonly<Record<string, unknown>>;

/** One add-on, chart or set of manifests as plain data. Its text can hold the placeholders of `placeholders.ts`. */
export interface Workload {
  /** Unique in its cluster. */
  readonly name: string;
  /** The workloads that must be ready before this one starts, and that outlive it. */
  readonly after: readonly string[];
  /** Others may rely on it unasked, as on a load balancer or a StorageClass, so it precedes all that it can. */
  readonly foundation?: boolean;
  /** It gives pods their network. It precedes even the foundations, and a k0s cluster's readiness is judged after it. */
  readonly networkPlugin?: boolean;
  /** What the nodes must have before it is installed. */
  readonly nodeNeeds?: NodeNeeds;
  /** What must be let through to its pods. */
  readonly ports?: WorkloadPorts;
  /** The StorageClasses that this add-on makes the cluster's default. */
  readonly defaultClasses?: readonly string[];
  /** It claims a volume of the default StorageClass, on a cluster that has none but what the stack installs. */
  readonly needsDefaultClass?: boolean;
  readonly namespaces: readonly NamespaceRequest[];
  readonly identity?: IdentityRequest;
  /** Installed in this order, and removed in the reverse. */
  readonly steps: readonly Step[];
  /** What its own placeholders stand for: the Outputs that a program gave as options. */
  readonly late?: Values;
}

export interface WorkloadPorts {
  /** The TCP ports on which the API server calls its pods. */
  readonly webhooks?: readonly number[];
  /** The host ports that anyone may reach, on nodes that have a public address. */
  readonly public?: readonly { readonly ports: string; readonly protocol: "tcp" | "udp" }[];
}

export interface PlannedWorkload extends Workload {
  /** Where the stack file or the program asks for it. */
  readonly at: KeyPath;
}

export type Step = ReleaseStep | ObjectsStep;

export interface ReleaseStep {
  readonly kind: "release";
  /** Unique in its cluster. A change of name or namespace installs the release anew. */
  readonly name: string;
  readonly namespace: string;
  readonly chart: ChartSource;
  readonly values: Values;
  /** The keys of `values` that are stored as secrets. @default [] */
  readonly secretValues?: readonly string[];
  /** Takes over a release of this name that someone else installed. @default false */
  readonly adopt?: boolean;
  /** How long Helm waits for the release to be ready. @default 600 */
  readonly timeoutSeconds?: number;
  /** Uninstalling it would erase data, so it stays in the cluster when it leaves the stack. @default false */
  readonly retain?: boolean;
}

export interface ObjectsStep {
  readonly kind: "objects";
  readonly objects: readonly KubernetesObject[];
}

/** A namespace that is created if it is absent. Labels and annotations go only on one that we created. */
export interface NamespaceRequest {
  readonly name: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Cloud permissions for a service account. */
export interface IdentityRequest {
  readonly namespace: string;
  readonly serviceAccount: string;
  /** The statements of an inline IAM policy. */
  readonly statements?: readonly object[];
  readonly policyArns?: readonly string[];
}

/** The releases of some workloads. */
export function releasesOf(workloads: readonly Workload[]): ReleaseStep[] {
  return workloads.flatMap((workload) => workload.steps).filter((step) => step.kind === "release");
}
