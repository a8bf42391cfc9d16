import type * as pulumi from "@pulumi/pulumi";
import type { BackupSettings } from "../../core/k0s/backups";
import type { NodeFiles } from "../../core/k0s/node-files";
import type { ProxySettings } from "../../core/k0s/proxy";
import type { K0sSettings } from "../../core/k0s/spec";
import type { ByArchitecture, K0sNodeOptions, K0sRestore } from "../../core/resources/k0s";
import type { RegistrySettings } from "../../core/resources/k0s-nodes";
import type { Machine } from "../contracts";
import type { Deployment } from "../deployment";
import type { DeepInput, InputsOf, Plain } from "../resource";

/** A machine with what is particular to it in the cluster. */
export interface K0sMemberArgs extends Partial<InputsOf<K0sNodeOptions>> {
  /** Another is another member. */
  readonly machine: Plain<Machine>;
  /** Its node's name. Fixed once it has joined, until it is rebuilt. @default the machine's hostname */
  readonly nodeName?: pulumi.Input<string>;
  /** The address that a controller's API server advertises. A change restarts k0s in turn. @default the machine's address */
  readonly apiAddress?: pulumi.Input<string>;
  /** Files to put on it, by path. One that leaves gets back what it had before. A change restarts k0s on it. @default none */
  readonly files?: DeepInput<NodeFiles>;
  /** The machine's earlier name, so that its resources stay. @default the machine's own `renamedFrom` */
  readonly renamedFrom?: Plain<string>;
  /** A member that is off catches up when it is on again. The quorum is judged first. @default the machine's `power` */
  readonly running?: Plain<boolean>;
}

export interface K0sClusterArgs extends InputsOf<Omit<K0sSettings, "cni">>, Plain<Pick<K0sSettings, "cni">> {
  /** It cannot change. @default the first controller's */
  readonly deployment?: Plain<Deployment>;
  /** A release tag. A change upgrades the cluster, member by member. @default none: `binary` must then be given */
  readonly version?: pulumi.Input<string>;
  /** The path of a k0s binary, or one for each architecture. Other contents upgrade the cluster. @default a download */
  readonly binary?: DeepInput<string | ByArchitecture>;
  /** The path of an air-gap image bundle, or one for each architecture. A change restarts members in turn. @default none */
  readonly imageBundle?: DeepInput<string | ByArchitecture>;
  /** Where releases are, as `<mirror>/<version>/<file>`. A change restarts nothing. @default k0s's own on GitHub */
  readonly mirror?: pulumi.Input<string>;
  /** How nodes reach registries, by host, or `*` for mirrors of all. A change restarts the nodes in turn. @default none */
  readonly registries?: DeepInput<Readonly<Record<string, RegistrySettings>>>;
  /** The proxy of k0s and its containerd. A URL serves both HTTP and HTTPS. A change restarts members in turn. @default none */
  readonly proxy?: DeepInput<string | ProxySettings>;
  /** Has each controller back the cluster up by a timer. A change restarts nothing. @default none */
  readonly backups?: DeepInput<BackupSettings>;
  /** Each has resources of its own. They join and restart in this order, one at a time. */
  readonly controllers: Plain<readonly (Machine | K0sMemberArgs)[]>;
  /** Each has resources of its own. They join together, and restart in this order. @default none */
  readonly workers?: Plain<readonly (Machine | K0sMemberArgs)[]>;
  /** A change restarts the controllers in turn. @default true for a cluster without workers, even after it gains some */
  readonly controllersRunWorkloads?: pulumi.Input<boolean>;
  /** How many workers restart at once. It decides what waits for what, and a change restarts nothing. @default 1 */
  readonly batchSize?: Plain<number>;
  /** How long a drain may take. A change restarts nothing. @default 300 */
  readonly drainTimeoutSeconds?: pulumi.Input<number>;
  /** Wait until pods can run, resolve names and be reached by the API server. A change restarts nothing. @default true */
  readonly wait?: pulumi.Input<boolean>;
  /** How long a member may take to be healthy, and the cluster to be usable. A change restarts nothing. @default 600 */
  readonly readyTimeoutSeconds?: pulumi.Input<number>;
  /** Take over a k0s that already runs on the machines. Changes are judged by it first. @default false */
  readonly adopt?: Plain<boolean>;
  /** Refuse to delete the cluster, and to delete or rebuild its machines. It is a resource option too. @default false */
  readonly protect?: Plain<boolean>;
  /** The name that this cluster had before, so that its resources stay. @default none */
  readonly renamedFrom?: Plain<string>;
  /**
   * Former members on these hosts, or with these names, are evicted with no contact. The quorum is judged by it first.
   * @default only the hosts that are marked `lost`, and each `LostMachine`
   */
  readonly lost?: Plain<{ readonly hosts?: readonly string[]; readonly machines?: readonly string[] }>;
  /** Where the backup before an upgrade goes. A change moves no backup. @default .keelson/backups/<stack> */
  readonly backupFolder?: pulumi.Input<string>;
  /** Start the cluster from a backup, and remove it afterwards. It decides the order of rebuilds. @default none */
  readonly restore?: Plain<K0sRestore>;
}

/** A cluster's arguments, once its deployment is known. */
export type DeployedArgs = K0sClusterArgs & { readonly deployment: Deployment };
