import type { K0sSettings } from "../../core/k0s/spec";
import type { ByArchitecture, K0sNodeOptions, K0sRestore } from "../../core/resources/k0s";
import type { Machine } from "../contracts";
import type { Deployment } from "../deployment";

/** A machine with what is particular to it in the cluster. */
export interface K0sMemberArgs extends Partial<K0sNodeOptions> {
  readonly machine: Machine;
  /** Its node's name. Fixed once it has joined, until it is rebuilt. @default the machine's hostname */
  readonly nodeName?: string;
  /** The machine's earlier name. */
  readonly renamedFrom?: string;
  /** False for a machine that is powered off. It stays a member, and catches up when it is on again. @default true */
  readonly running?: boolean;
}

export interface K0sClusterArgs extends K0sSettings {
  readonly deployment: Deployment;
  /** A release tag. Changing it upgrades the cluster. Needed unless `binary` is given. */
  readonly version?: string;
  /** The path of a k0s binary on this computer, or one for each architecture, in place of a download. */
  readonly binary?: string | ByArchitecture;
  /** The path of an air-gap image bundle, or one for each architecture. */
  readonly imageBundle?: string | ByArchitecture;
  /** Where releases are, as `<mirror>/<version>/<file>`. @default k0s's own releases on GitHub */
  readonly mirror?: string;
  /** They join and restart in this order, one at a time. */
  readonly controllers: readonly (Machine | K0sMemberArgs)[];
  /** They join together, and restart in this order. */
  readonly workers?: readonly (Machine | K0sMemberArgs)[];
  /** @default true from the time that the cluster has no workers */
  readonly controllersRunWorkloads?: boolean;
  /** How many workers restart at once. @default 1 */
  readonly batchSize?: number;
  /** @default 300 */
  readonly drainTimeoutSeconds?: number;
  /** Wait until the network plugin, kube-proxy and DNS run, and the API server reaches every kubelet. @default true */
  readonly wait?: boolean;
  /** How long a member may take to become healthy, and then the cluster to be usable. @default 600 */
  readonly readyTimeoutSeconds?: number;
  /** Take over a k0s that already runs on the machines. @default false */
  readonly adopt?: boolean;
  /** Refuse to delete the cluster or any member of it. @default false */
  readonly protect?: boolean;
  readonly renamedFrom?: string;
  /** Former members on these hosts, or with these names, are evicted with no contact. */
  readonly lost?: { readonly hosts?: readonly string[]; readonly machines?: readonly string[] };
  /** Where the backup before an upgrade goes. @default .keelson/backups/<stack> */
  readonly backupFolder?: string;
  /** Start the cluster from a backup. Remove it afterwards. */
  readonly restore?: K0sRestore;
}
