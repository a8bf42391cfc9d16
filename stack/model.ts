import type { ChartAccess } from "../core/kubernetes/charts";
import type { PlannedWorkload } from "../core/kubernetes/workloads";
import type { SshMachineLayout, VmLayout } from "../core/layout";
import type { StackName } from "../core/names";
import type { GuestAccess } from "../core/resources/machine";
import type { KeyPath, Mistake } from "../core/mistakes";
import type { Sections } from "./schema";
import type { DataDiskSpec, InstanceSpec } from "./schema/machines";

/** A stack's configuration before it is read: from a file, or from the engine. */
export interface StackSource extends StackName {
  /** The folder that paths are relative to. */
  readonly root: string;
  /** For messages. */
  readonly file?: string;
  /** Full keys, such as `keelson:hosts` and `aws:region`, to their values. */
  readonly config: Readonly<Record<string, unknown>>;
  /** From the engine, which has decrypted them: the keys that held a `secure:` value. */
  readonly decryptedKeys?: readonly string[];
  readonly lineOf?: (path: KeyPath) => number | undefined;
  /** The file that `lineOf` counts in, once shared files are merged in. */
  readonly fileOf?: (path: KeyPath) => string | undefined;
  /** A scalar as it stands in the file, such as `1.30` for the number 1.3. */
  readonly typedAs?: (path: KeyPath) => string | undefined;
  /** About the file's YAML. */
  readonly warnings?: readonly Mistake[];
}

interface FromEntry {
  /** The entry that it came from: its own name, or its group's. */
  readonly group: string;
  readonly run: NonNullable<InstanceSpec["run"]>;
  readonly protect: boolean;
}

export type ResolvedVm = Omit<VmLayout, "run" | "dataDisks"> &
  FromEntry & { readonly image: string; readonly dataDisks: Readonly<Record<string, DataDiskSpec>> };

export type ResolvedSshMachine = Omit<SshMachineLayout, "run"> & FromEntry;

export type ResolvedMachine = ResolvedVm | ResolvedSshMachine;

/** All that is to be installed on one cluster. */
export interface ClusterPlan {
  readonly workloads: readonly PlannedWorkload[];
  readonly access: ChartAccess;
  /** The outputs that the workloads' placeholders name. */
  readonly refs: readonly string[];
}

/**
 * A stack with its defaults filled in, groups expanded and files read. While it is being checked, an entry with
 * a mistake of its own may be in `declared` and yet missing from its section.
 */
export interface Stack extends StackName, Omit<Sections, "access" | "machines"> {
  readonly root: string;
  readonly access: GuestAccess;
  /** One for each instance, those on lost hosts included. */
  readonly machines: Readonly<Record<string, ResolvedMachine>>;
  /** Each entry of `keelson:machines`, to the machines that it makes. */
  readonly groups: Readonly<Record<string, readonly string[]>>;
  /** The names in each section. `machines` has groups and their members. */
  readonly declared: Readonly<Record<"hosts" | "images" | "networks" | "machines" | "clusters", readonly string[]>>;
  /** By cluster. */
  readonly plans: Readonly<Record<string, ClusterPlan>>;
  /** The keys of other namespaces, such as `aws:region`. */
  readonly otherConfig: Readonly<Record<string, unknown>>;
  readonly warnings: readonly Mistake[];
  /** The stack file, which holds the line of each warning that names no other. */
  readonly file?: string;
}

/** A stack whose machines are still as they were written. */
export type Unresolved = Sections & Pick<Stack, "project" | "stack" | "root" | "declared">;

export function virtualMachines(stack: Pick<Stack, "machines">): ResolvedVm[] {
  return Object.values(stack.machines).filter((machine) => machine.kind !== "ssh");
}

/** The machines that a list of machines and groups stands for. */
export function membersOf(stack: Stack, names: readonly string[]): ResolvedMachine[] {
  const expanded = names.flatMap((name) => (Object.hasOwn(stack.groups, name) ? stack.groups[name] : [name]) ?? []);
  return expanded.flatMap((name) => (Object.hasOwn(stack.machines, name) && stack.machines[name]) || []);
}

/** A network's setting that may differ by host. */
export function forHost<Value extends string | number>(
  setting: Readonly<Record<string, Value>> | NoInfer<Value> | undefined,
  host: string,
): Value | undefined {
  return typeof setting === "object" ? (Object.hasOwn(setting, host) ? setting[host] : undefined) : setting;
}
