import type { ObjectName } from "../kubernetes/causes";
import type { KubernetesObject } from "../kubernetes/objects";
import type { NamespaceRequest } from "../kubernetes/workloads";

/** All of these belong to a `keelson` provider that is configured with the cluster's kubeconfig. */
export const CLUSTER_IDENTITY = "keelson:kubernetes:ClusterIdentity";
export const NAMESPACE = "keelson:kubernetes:Namespace";
export const RELEASE_CLAIM = "keelson:kubernetes:ReleaseClaim";
export const RELEASE_RECEIPT = "keelson:kubernetes:ReleaseReceipt";
export const ADMISSION = "keelson:kubernetes:Admission";
export const INSPECT_RELEASE = "keelson:kubernetes:inspectRelease";
export const LOOK_AT_WAIT = "keelson:kubernetes:lookAtWait";

export interface ClusterIdentityInputs {
  /** A digest of the server's address and CA. When it changes, the cluster must prove to be the same one. */
  readonly server: string;
}

export interface ClusterIdentityOutputs {
  /** The UID of `kube-system`. */
  readonly uid: string;
}

interface Owned {
  readonly deployment: string;
  /** The cluster's identifier. When it changes, the work is done again on the new cluster. */
  readonly cluster: string;
}

export interface NamespaceInputs extends Required<NamespaceRequest>, Owned {}

export interface NamespaceOutputs {
  /** We made it, so we delete it. */
  readonly created: boolean;
}

export interface ReleaseName {
  readonly name: string;
  readonly namespace: string;
}

export interface OwnedRelease extends ReleaseName {
  readonly deployment: string;
}

export interface ReleaseRepair {
  /** What is amiss in Helm's record or the marker. Its arrival is a change, and its going is none. */
  readonly repair?: string;
}

/** The claim's own, so that whatever makes the claim run makes the receipt run too. */
export interface ReleaseReceiptInputs extends ReleaseName, Owned, ReleaseRepair {
  /** The chart's archive, relative to the project. */
  readonly chart: string;
  readonly adopt: boolean;
}

export interface ReleaseClaimInputs extends ReleaseReceiptInputs {
  /** A digest of the release's other arguments. */
  readonly settings?: string;
  /** Pulumi leaves the release installed when it removes it. */
  readonly retain?: true;
}

export interface ReleaseClaimOutputs {
  /** Missing for a release that an earlier Keelson installed, until that release changes. */
  readonly waitsForJobs?: true;
}

export interface AdmissionInputs {
  readonly cluster: string;
  /** One object of each custom kind that is about to be applied, and all of Karpenter's, for the preview to compare. */
  readonly samples: readonly KubernetesObject[];
  /** Texts that no message may show. */
  readonly secrets?: readonly string[];
}

export interface LookAtWaitArgs {
  /** The same for every look at one wait. */
  readonly id: string;
  /** Completes "Waiting for …". */
  readonly what: string;
  readonly timeoutSeconds: number;
  /** What is waited for: a release, or else these objects. */
  readonly release?: ReleaseName;
  readonly objects?: readonly ObjectName[];
  /** Texts that no message may show. */
  readonly secrets: readonly string[];
}

/** What is new since the last look. */
export interface LookAtWaitResult {
  readonly status?: string;
  readonly warning?: string;
}
