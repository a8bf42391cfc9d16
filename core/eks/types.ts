/** What rules and plans read of an EKS cluster's settings, once these have their defaults. */
import type { ChartAccess } from "../kubernetes/charts";
import type { GitOps } from "../kubernetes/gitops-settings";
import type { AccessLists } from "./access";
import type { LiveSettings } from "./adoption/settings";
import type { AutoModeSettings } from "./auto-mode";
import type { CoreAddons } from "./core-addons";
import type { NodeNetwork, NodeOptions } from "./nodes/options";
import type { EndpointAccess } from "./preflight";
import type { IdentityMode } from "./workloads/service-accounts";
import type { Traffic } from "./workloads/traffic";

type Named<Value> = Readonly<Record<string, Value>>;

export interface VpcSpec {
  readonly cidr?: string;
  readonly zones?: number | readonly string[];
  readonly nat?: "per-zone" | "single";
  readonly name?: string;
  readonly id?: string;
  readonly privateSubnets?: readonly string[];
  readonly internet: boolean;
  readonly endpoints: readonly string[];
}

/** A value that is left out is not known yet. */
export interface NodeGroupSpec extends NodeOptions {
  readonly instanceTypes?: readonly string[];
  readonly min?: number;
  readonly max?: number;
  readonly desired?: number;
  readonly arch?: "amd64" | "arm64";
  readonly labels?: Named<unknown>;
  readonly taints?: readonly { readonly key: string; readonly effect: string }[];
}

export interface IdentitySpec {
  readonly namespace: string;
  readonly serviceAccount?: string;
  readonly mode?: IdentityMode;
  readonly policyArns?: readonly string[];
  /** Name to IAM statements. */
  readonly policies: Named<readonly Named<unknown>[]>;
}

export interface AddonUse {
  readonly values?: object;
  readonly valuesFiles?: readonly string[];
  readonly domain?: unknown;
  readonly zoneId?: unknown;
}

/** What decides where a pod can run. */
export interface ComputeSpec extends NodeNetwork {
  readonly nodeGroups: Named<NodeGroupSpec>;
  readonly autoMode?: AutoModeSettings;
  readonly fargate?: { readonly profiles: Named<{ readonly namespaces: readonly string[]; readonly labels?: object }> };
  readonly identities: Named<IdentitySpec>;
  readonly identityMode: IdentityMode;
  readonly networkPolicy?: { readonly defaultDeny: readonly string[] };
  readonly addons: Named<AddonUse | undefined>;
}

export interface EksSpec extends ComputeSpec, ChartAccess, AccessLists, LiveSettings {
  readonly name?: string;
  readonly renamedFrom?: string;
  readonly vpc: VpcSpec;
  readonly endpoint: EndpointAccess & { readonly preflight: boolean };
  readonly serviceCidr?: string;
  readonly kmsKeyArn?: string;
  readonly nodeGroups: Named<NodeGroupSpec & { /** In MiB. */ readonly disk: number }>;
  readonly coreAddons: CoreAddons;
  readonly tags: Named<string>;
  readonly defaultStorageClass: boolean;
  readonly manageKubernetes: boolean;
  readonly imageMirror?: string;
  readonly gitops?: GitOps;
  readonly traffic?: Traffic;
  readonly sso?: { readonly permissionSets: Named<object> };
}
