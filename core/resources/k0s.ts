import type { Login } from "../connection";
import type { K0sSpec } from "../k0s/spec";
import type { Lost } from "./inventory";
import type { K0sNodeSettings } from "./k0s-nodes";
import type { StagedChange } from "./staged";

export const K0S_IDENTITY = "keelson:k0s:Identity";
export const K0S_MEMBERSHIP = "keelson:k0s:Membership";
export const K0S_NODE = "keelson:k0s:Node";
export const K0S_ROLLOUT = "keelson:k0s:Rollout";
export const K0S_CREDENTIALS = "keelson:k0s:Credentials";
export const K0S_READINESS = "keelson:k0s:Readiness";
export const PIN_K0S = "keelson:k0s:pinRelease";

export type K0sRole = "controller" | "worker";
export type K0sArchitecture = "amd64" | "arm64" | "arm";

/** One value for each architecture, or `any` for all of them. */
export type ByArchitecture = Readonly<Partial<Record<K0sArchitecture | "any", string>>>;

export interface K0sIdentityInputs {
  readonly cluster: string;
  readonly hasWorkers: boolean;
  readonly controllersRunWorkloads?: boolean;
  /** By machine, of the members that wait their turn for a rebuild. */
  readonly generations?: Readonly<Record<string, number>>;
  /** While a lost state is rebuilt: the controllers whose marks say which cluster this is. */
  readonly recoverFrom?: readonly K0sMember[];
}

export interface K0sIdentityOutputs {
  /** Random, and the same for the cluster's life. Every member's mark holds it. */
  readonly clusterId: string;
  readonly vrrpPassword: string;
  /** Unless the user says otherwise, controllers that have run workloads go on doing so. */
  readonly workloadsOnControllers: boolean;
  /** The members whose generation has risen, the latest first. */
  readonly rebuilt?: readonly string[];
}

export interface K0sMember {
  readonly machine: string;
  readonly role: K0sRole;
  /** Its hypervisor. Left out for a machine that Keelson did not make. */
  readonly host?: string;
  readonly address: string;
  readonly login: Login;
  /** Differs for every root disk that the machine has had. */
  readonly incarnation: string;
  /** False for a machine that is meant to be off. It stays a member, and is not contacted. */
  readonly running: boolean;
  /** The name that the user gives its node, in place of its hostname. */
  readonly nodeName?: string;
  /** The address that a controller's API server advertises, in place of `address`. */
  readonly apiAddress?: string;
}

/** The pods of k0s's own that a usable cluster has. */
export interface K0sSystemPods {
  /** The `k8s-app` label of each pod that runs on every node. */
  readonly daemons: readonly string[];
  readonly dns: boolean;
}

/** What every step of one cluster knows. */
export interface K0sClusterInputs {
  readonly clusterId: string;
  readonly cluster: string;
  /** Left out when a local binary decides it. */
  readonly version?: string;
  /** `sha256:hex` digests of the k0s binary and of the air-gap image bundle. */
  readonly binary: ByArchitecture;
  readonly bundle: ByArchitecture;
  /** Digest to URL or local path. Where a file comes from is no change. */
  readonly sources: Readonly<Record<string, string>>;
  /** The part of k0s.yaml's `spec` that all controllers share. */
  readonly spec: K0sSpec;
  readonly controllers: readonly K0sMember[];
  readonly readyTimeoutSeconds: number;
  readonly drainTimeoutSeconds: number;
  /** The `k8s-app` label of each pod that must run on a node before the next member's turn. */
  readonly daemons?: readonly string[];
}

/** A backup to start the cluster from. */
export interface K0sRestore {
  readonly path: string;
  /** Names this request. A new one is refused while the cluster still has its data. */
  readonly request: string;
}

export interface K0sMembershipInputs extends K0sClusterInputs {
  readonly workers: readonly K0sMember[];
  readonly workloadsOnControllers: boolean;
  readonly lost: Lost;
  readonly adopt: boolean;
  /** While adopting: the machines whose `kubeletArgs` choose their nodes' addresses. */
  readonly ownNodeIps?: readonly string[];
  /** Where the backup before an upgrade goes. */
  readonly backupFolder: string;
  readonly restore?: K0sRestore;
}

export interface K0sRosterEntry extends K0sMember {
  readonly nodeName: string;
}

export interface K0sMembershipOutputs {
  /** Everyone who may be in the cluster, kept so that they can be evicted once the stack drops them. */
  readonly roster: readonly K0sRosterEntry[];
}

export interface K0sNodeOptions {
  /** They change with no restart. @default none */
  readonly labels: Readonly<Record<string, string>>;
  /** Each as `key=value:Effect` or `key:Effect`. They change with no restart. @default none */
  readonly taints: readonly string[];
  /** More flags for `k0s install`. A change restarts k0s on the member. @default none */
  readonly flags: readonly string[];
  /** More flags for the kubelet. A change restarts k0s on the member. @default none */
  readonly kubeletArgs: readonly string[];
}

export interface K0sMemberInputs extends K0sClusterInputs, K0sMember, K0sNodeOptions, K0sNodeSettings {
  /** Whether the member runs a kubelet. */
  readonly workloads: boolean;
  readonly vrrpPassword: string;
}

export interface K0sNodeInputs extends K0sMemberInputs {
  /** For the controller that joins first: all other members. It sends them k0s while it starts a new cluster. */
  readonly followers?: readonly K0sMember[];
  readonly restore?: K0sRestore;
}

export interface K0sNodeOutputs {
  /** Tells this creation from an earlier one. A delete ignores a machine whose mark has another. */
  readonly nonce: string;
  /** The member has been part of a working cluster, so it will never start an empty one. */
  readonly joined: boolean;
  readonly condition:
    "running" | "off" | "joining" | "stopped" | "not serving" | "not installed" | "node missing" | "unreachable";
}

export interface K0sRolloutInputs extends K0sMemberInputs {
  readonly staged?: StagedChange;
  /** For a controller, a UTC date. Certificates that are due are renewed when it moves. */
  readonly today?: string;
}

export interface K0sRolloutOutputs {
  /** Empty while unknown. */
  readonly installedVersion: string;
  /** The address at which a worker's kubelet looks for the API. */
  readonly apiServer: string;
  /** The UTC date from which its certificates are renewed. Empty if there are none to renew, and missing while unknown. */
  readonly renewOn?: string;
}

/** What a machine's rebuild needs in order to take its turn in its cluster. */
export interface K0sRebuildTurn extends Pick<K0sMember, "role" | "nodeName"> {
  /** Its `controllers` leave out those whose turn is now or later. */
  readonly cluster: K0sClusterInputs;
  readonly earlier: readonly Omit<K0sMemberInputs, keyof K0sClusterInputs>[];
  /** Whether another member comes after it. */
  readonly followed: boolean;
}

/** In place of a turn, for a controller that the line has no room for. */
export const NO_TURN = "none";

/** What makes a cluster usable. */
export interface K0sUsability extends K0sSystemPods {
  readonly wait: boolean;
  /** The members that are on and run pods. */
  readonly nodes: readonly Pick<K0sMember, "machine" | "address" | "nodeName">[];
  /** A digest of all that restarts or rebuilds a member, so that the cluster is judged again afterwards. */
  readonly revision: string;
}

export interface K0sReadinessInputs extends Pick<K0sClusterInputs, "clusterId" | "cluster" | "controllers"> {
  readonly readyTimeoutSeconds?: number;
  readonly usability?: K0sUsability;
}

export interface K0sCredentialsInputs extends K0sReadinessInputs {
  /** Where the deployer reaches the API. */
  readonly endpoint: string;
  /** A UTC date. Credentials that are about to expire are renewed when it moves. */
  readonly today: string;
  readonly restore?: K0sRestore;
}

export interface K0sCredentialsOutputs {
  readonly kubeconfig: string;
}

export interface PinK0sArgs {
  readonly version: string;
  readonly mirror: string;
  readonly lockFile?: string;
}

export interface PinK0sResult {
  readonly digests: ByArchitecture;
}
