import type * as pulumi from "@pulumi/pulumi";
import type { ClusterAccess, Machine } from "../../components/contracts";
import type { Deployment } from "../../components/deployment";
import type { MachineArgs } from "../../components/machine-args";
import type { Hypervisor } from "../../components/hypervisor";
import type { ResolvedVm, Stack } from "../model";
import type { AwsFindings } from "../eks/survey";

/** What every composer works from. */
export interface Composition {
  readonly stack: Stack;
  readonly deployment: Deployment;
  /** Left out where the stack is only drawn or rendered. */
  readonly aws?: AwsFindings;
  /** Marks every part of a value that came from `{secret: name}` as a Pulumi secret. */
  seal<Value>(value: Value): Value;
}

export interface ComposedHost {
  readonly host: Hypervisor<unknown>;
  /** Declares a machine there, with the images and networks that it needs. */
  place(machine: ResolvedVm, args: MachineArgs): Machine;
}

export interface ClusterComposition extends Composition {
  /** Those on lost hosts are left out. */
  readonly machines: Readonly<Record<string, Machine>>;
}

export interface ComposedCluster {
  readonly access: ClusterAccess;
  /** What `clusters.<name>` exports beside `kind`, `endpoint` and `kubeconfig`. */
  readonly outputs?: Readonly<Record<string, unknown>>;
  /** Declares what must come after the cluster's workloads, which it gets by name. */
  afterWorkloads?(installed: Readonly<Record<string, readonly pulumi.Resource[]>>): void;
}
