import type { HypervisorKind } from "../names";

export const INVENTORY = "keelson:index:Inventory";

/** What is gone for good, and so is never contacted. */
export interface Lost {
  readonly hosts: readonly string[];
  /** Machines that Keelson did not make. */
  readonly machines: readonly string[];
}

export interface InventoryMachine {
  readonly renamedFrom?: string;
  readonly host?: string;
  readonly hostRenamedFrom?: string;
  readonly generation: number;
  readonly running: boolean;
  /** Static addresses, each as `address` or, on a host's own network, `address on network of host`. */
  readonly addresses: readonly string[];
  /** The primary address, where it is static. */
  readonly address?: string;
}

export interface InventoryMove {
  readonly host: string;
  readonly hostRenamedFrom?: string;
  readonly kind: HypervisorKind;
}

export interface InventoryCluster {
  readonly renamedFrom?: string;
  readonly controllers: readonly string[];
  readonly workers: readonly string[];
  /** The settings that a running cluster cannot change. */
  readonly fixed: Readonly<Record<string, unknown>>;
}

/** A stack's machines and k0s clusters as plain data. It is the one place that sees what a change takes away. */
export interface InventoryInputs {
  readonly machines: Readonly<Record<string, InventoryMachine>>;
  readonly clusters: Readonly<Record<string, InventoryCluster>>;
  readonly lost: Lost;
  /** The hosts that are in maintenance, if there are any. */
  readonly maintenance?: readonly string[];
  /** By machine: its `movedFrom`. It is never a change by itself. */
  readonly moves?: Readonly<Record<string, InventoryMove>>;
  /** A cluster that is being restored from a backup, and so may lose every controller. */
  readonly restoring?: string;
}
