/** What `createEks` takes: the keys of a stack file's cluster, with the same defaults. */
import type * as pulumi from "@pulumi/pulumi";
import type { AccessSpec } from "../../core/eks/access";
import type { LiveSettings } from "../../core/eks/adoption/settings";
import type { AutoModeSettings } from "../../core/eks/auto-mode";
import type { IdentityMode } from "../../core/eks/workloads/service-accounts";
import type { RepositorySettings } from "../../core/kubernetes/charts";
import type { Override } from "../../core/overrides";
import type { InputsOf, Plain } from "../resource";
import type { WorkloadRequests } from "../workload-args";
import type { EksControlPlaneArgs, LogType } from "./control-plane";
import type { NodeGroupSettings } from "./node-group";
import type { NodeNetworkSettings, NodeOptionSettings } from "./node-settings";
import type { PatternSettings } from "./pattern-settings";
import type { CoreAddonArgs, Taint } from "./types";

type Named<Value> = Readonly<Record<string, Value>>;

/** What is `Plain` here decides which resources exist, or is judged before any of them is touched. */
export interface EksSettings
  extends
    WorkloadRequests,
    PatternSettings,
    LiveSettings,
    NodeNetworkSettings,
    Pick<EksControlPlaneArgs, "version" | "kmsKeyArn" | "permissionsBoundary" | "protect" | "tags"> {
  /** Its name in AWS. A new name is a new cluster. @default its name in the program */
  readonly name?: Plain<string>;
  /** The name that it had in the program, with `name` set to that in AWS. It touches nothing. @default none */
  readonly renamedFrom?: Plain<string>;
  /** A new VPC, or an existing one. A move to another is refused. */
  readonly vpc: VpcSettings;
  /** Who may reach the API server. A change is made in place. @default nobody but the nodes */
  readonly endpoint?: EndpointSettings;
  /** The addresses of Services. A change is refused. @default chosen by EKS */
  readonly serviceCidr?: Plain<string>;
  /** The ARNs of roles and users with every right, besides the creator. Each has an access entry. @default [] */
  readonly admins?: Plain<readonly string[]>;
  /** Those who may change workloads. Each has an access entry. @default [] */
  readonly editors?: Plain<Grants>;
  /** Those who may read workloads. Each has an access entry. @default [] */
  readonly viewers?: Plain<Grants>;
  /** Access entries with Kubernetes groups, or with any access policy. One that is taken out ends that access. @default [] */
  readonly access?: Plain<readonly AccessSpec[]>;
  /** EKS runs the nodes, volumes and load balancers, in place of `nodeGroups`. Turning it on or off replaces every node. @default false */
  readonly autoMode?: Plain<boolean | AutoModeSettings>;
  /** Managed node groups. One that is taken out is drained and deleted. @default {} */
  readonly nodeGroups?: Plain<Named<ManagedNodesSettings>>;
  /** IAM roles with their service accounts. One that is taken out is deleted. @default {} */
  readonly identities?: Plain<Named<IdentitySettings>>;
  /** How identities, and those of add-ons, get credentials. A change rewrites their trust policies. @default irsa */
  readonly identityMode?: Plain<IdentityMode>;
  /** Add-ons that EKS installs: any more, or settings merged over Keelson's. A change updates the add-on. @default {} */
  readonly coreAddons?: Named<CoreAddonArgs>;
  /** CloudWatch logs. A change is made in place. @default api, audit and authenticator, for 90 days */
  readonly logs?: { readonly types?: readonly pulumi.Input<LogType>[]; readonly retentionDays?: pulumi.Input<number> };
  /** Makes `gp3`, encrypted, the default StorageClass. False deletes the class, and keeps its volumes. @default true */
  readonly defaultStorageClass?: Plain<boolean>;
  /** False declares AWS resources only, and so uninstalls whatever was installed. @default true */
  readonly manageKubernetes?: Plain<boolean>;
  /** Sets any property of the cluster's resources. Each costs what its change to them does. @default [] */
  readonly overrides?: Plain<readonly Override[]>;
  /** One repository that holds every chart, for a closed network. A change upgrades nothing. @default each chart's own */
  readonly chartMirror?: pulumi.Input<string>;
  /** Credentials, CAs and mirrors for chart repositories. A change upgrades nothing. @default [] */
  readonly repositories?: readonly InputsOf<RepositorySettings>[];
}

type Grants = readonly (string | { readonly principal: string; readonly namespaces?: readonly string[] })[];

export interface VpcSettings {
  /** The addresses of a new VPC, from /16 to /22. A change is refused. @default none, for an `id` */
  readonly cidr?: Plain<string>;
  /** How many zones, or their names. A change replaces the node groups, and the first two must stay. @default 3 */
  readonly zones?: Plain<number | readonly string[]>;
  /** NAT gateways. A change moves routes, and so the addresses that the internet sees. @default per-zone */
  readonly nat?: Plain<"per-zone" | "single">;
  /** Clusters of one `createEksClusters` that give the same name share the VPC. A change is refused. @default the cluster's */
  readonly name?: Plain<string>;
  /** An existing VPC. A change is refused. @default none, for a `cidr` */
  readonly id?: pulumi.Input<string>;
  /** Its subnets for nodes, in two zones or more. A change replaces the node groups. @default none, for a `cidr` */
  readonly privateSubnets?: readonly pulumi.Input<string>[];
  /** Its subnets for public load balancers. A change touches only the outputs. @default [] */
  readonly publicSubnets?: readonly pulumi.Input<string>[];
  /** False for a VPC with no route out. A new one then has VPC endpoints in place of its gateways. @default true */
  readonly internet?: Plain<boolean>;
  /** More AWS services to reach, each by a VPC endpoint of its own. @default [] */
  readonly endpoints?: Plain<readonly string[]>;
}

export interface EndpointSettings {
  /** Who may reach the API from the internet. A change is made in place. @default [], for no public endpoint */
  readonly publicCidrs?: Plain<readonly string[]>;
  /** Who, besides nodes, may reach it inside the VPC. Each is a security group's rule. @default [] */
  readonly privateCidrs?: Plain<readonly string[]>;
  /** Stops before any change if the deployer would be shut out. It touches nothing. @default true */
  readonly preflight?: Plain<boolean>;
}

export interface ManagedNodesSettings
  extends
    NodeOptionSettings,
    Pick<NodeGroupSettings, "min" | "max" | "autoscaled" | "capacity" | "releaseVersion" | "labels"> {
  /** All x86 or all Arm, which chooses the image. A change replaces the group. */
  readonly instanceTypes: Plain<readonly string[]>;
  /** It must be that of the instance types, so it changes nothing. @default theirs */
  readonly arch?: Plain<"amd64" | "arm64">;
  /** The first size. A change resizes only a group that is not `autoscaled`. @default `min` */
  readonly desired?: pulumi.Input<number>;
  /** The encrypted root disk: MiB, or a text such as `100GiB`. A change rolls the nodes. @default 50GiB */
  readonly disk?: pulumi.Input<number | string>;
  /** On every node, with `NoSchedule` unless they say otherwise. A change is made in place. @default [] */
  readonly taints?: Plain<readonly (Omit<Taint, "effect"> & Partial<Taint>)[]>;
}

export interface IdentitySettings {
  /** Created if it is absent. A change replaces the service account. */
  readonly namespace: Plain<string>;
  /** A change replaces the service account. @default the identity's name */
  readonly serviceAccount?: Plain<string>;
  /** Managed policies. Each names its attachment. @default [] */
  readonly policyArns?: Plain<readonly string[]>;
  /** Name to IAM statements, in which any value may be an Output. A change is made in place. @default {} */
  readonly policies?: Named<readonly Named<unknown>[]>;
  /** A change rewrites the trust policy, and pods need a restart. @default the cluster's `identityMode` */
  readonly mode?: Plain<IdentityMode>;
}
