import type * as kubernetes from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Login } from "../core/connection";
import type { AwsAccount } from "../core/eks/arns";
import type { NodeNeeds } from "../core/kubernetes/node-needs";
import type { ClusterTraits } from "../core/kubernetes/traits";
import type { IdentityRequest, PlannedWorkload, WorkloadPorts } from "../core/kubernetes/workloads";
import type { SshMachineLayout, VmLayout } from "../core/layout";
import type { Report } from "../core/mistakes";
import type { ClusterKind } from "../core/names";
import type { MachineInputs } from "../core/resources/machine";
import type { StagedChange } from "../core/resources/staged";
import type { Deployment } from "./deployment";
import type { DeepInput, InputsOf } from "./resource";

/** Where the deployer finds one of a machine's TCP ports. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** A machine's place in the line of its cluster's rebuilds. */
export interface RebuildTurn {
  /** What must be up before the machine may be rebuilt. */
  readonly after: pulumi.Input<pulumi.Resource[]>;
  readonly inputs: DeepInput<MachineInputs["turn"]>;
}

/** What a cluster tells each of its machines. */
export interface Membership {
  readonly protect: boolean;
  readonly turn?: RebuildTurn;
}

/** A Linux machine that takes SSH and sudo. KVM, ESXi and existing machines each yield one, and k0s takes them. */
export interface Machine {
  readonly name: string;
  /** The hypervisor's name, or nothing for a machine that Keelson did not make. */
  readonly host: string | undefined;
  /** Nothing where Keelson does not decide it, or an `Output` does. */
  readonly memoryMiB: number | undefined;
  /** The provider for anything that logs in to the machine. It holds the current credentials of its host. */
  readonly provider: pulumi.ProviderResource;
  /** Depend on these to come after the machine and its `run` steps. */
  readonly ready: readonly pulumi.Resource[];
  /** The primary address, which other machines use. */
  readonly address: pulumi.Output<string>;
  readonly addresses: pulumi.Output<readonly string[]>;
  /** Secret. Unknown in the preview of a rebuild, which changes the host key. */
  readonly login: pulumi.Output<Login>;
  /** A command that logs a person in. */
  readonly ssh: pulumi.Output<string>;
  /** Changes when the machine is rebuilt, and only then. */
  readonly incarnation: pulumi.Output<string>;
  /** Set where the machine leaves restarts to its cluster. */
  readonly staged: pulumi.Output<StagedChange> | undefined;
  /** Set where its cluster may say when it is rebuilt. */
  readonly rebuild?: { readonly generation: number; canWaitForCluster(): boolean };
  readonly deployment?: Deployment;
  /** What the rules see of it. */
  readonly layout?: InputsOf<VmLayout> | InputsOf<SshMachineLayout>;
  /** Says whether the machine will leave its restarts to the cluster. After an `await`, it is too late for that. */
  join?(membership: Membership): boolean;
  /** The primary address, or on a user-mode network the forwarded port on 127.0.0.1. */
  endpoint(port: number): pulumi.Output<Endpoint>;
}

/** What roles and add-ons must know of an EKS cluster, whoever made it. */
export interface EksFacts {
  readonly account: pulumi.Input<AwsAccount>;
  /** Its name in AWS. */
  readonly name: pulumi.Input<string>;
  readonly version: pulumi.Input<string>;
  readonly vpcId: pulumi.Input<string>;
  /** A URL. */
  readonly oidcIssuer: pulumi.Input<string>;
  readonly oidcProviderArn: pulumi.Input<string>;
  /** For every role. */
  readonly permissionsBoundary?: pulumi.Input<string | undefined>;
  readonly tags?: pulumi.Input<Readonly<Record<string, string>> | undefined>;
}

/** A cloud role that one service account may assume. */
export interface WorkloadIdentity {
  readonly roleArn: pulumi.Output<string>;
  readonly namespace: string;
  readonly serviceAccount: string;
  /** Depend on these to come after the role, its policies and the service account. */
  readonly ready: readonly pulumi.Resource[];
}

/** The way into one Kubernetes cluster. k0s, EKS and existing clusters each yield one, and add-ons take it. */
export interface ClusterAccess {
  readonly name: string;
  readonly kind: ClusterKind;
  readonly endpoint: pulumi.Output<string>;
  /** Secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The cluster's one Kubernetes provider. It is made on first use, and waits until the cluster can run pods. */
  readonly provider: kubernetes.Provider;
  /** Our plugin's provider for this cluster, which is made on first use and waits likewise. */
  readonly pluginProvider: pulumi.ProviderResource;
  /** Changes when the cluster is made anew, and stays known through every other update. */
  readonly identifier: pulumi.Output<string>;
  /** The cluster's component. What is installed on the cluster is its child, and so follows a rename. */
  readonly component: pulumi.Resource;
  /** What add-ons can ask for by name, such as `region` and `vpcId`. */
  readonly facts?: Readonly<Record<string, pulumi.Input<string>>>;
  /** What its add-ons are planned for, beyond its name and kind. */
  readonly traits?: Pick<ClusterTraits, "aws" | "fargateOnly" | "eks" | "k0s">;
  /** Judges what is to be installed, by the rules of this kind of cluster. */
  checkWorkloads?(workloads: readonly PlannedWorkload[], report: Report): void;
  /** Declares the wait for a cluster that can run pods only once these, its network plugin, are installed. */
  readyAfter?(networkPlugin: readonly pulumi.Resource[]): pulumi.Resource;
  /** Gives every node that runs pods what a workload needs of it. The workload must depend on what this returns. */
  prepareNodes?(workload: string, needs: NodeNeeds): readonly pulumi.Resource[];
  /** Lets traffic through to a workload's pods. The workload must depend on what this returns. */
  openPorts?(ports: WorkloadPorts): readonly pulumi.Resource[];
  /** Gives a workload's service account a cloud role. The workload makes the account itself. */
  identityFor?(workload: string, request: InputsOf<IdentityRequest>): Pick<WorkloadIdentity, "roleArn" | "ready">;
}
