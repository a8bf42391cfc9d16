import type * as pulumi from "@pulumi/pulumi";
import type { CoreAddonRole, CoreAddonSettings } from "../../core/eks/core-addons";
import type { NamedEks } from "../../core/eks/spec";
import type { EksSpec } from "../../core/eks/types";
import type { ParsedSettings } from "./schema";

/** The keys are plain, since some resources exist for each. */
export type Tags = Readonly<Record<string, pulumi.Input<string>>>;

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

export interface CoreAddonArgs extends CoreAddonRole {
  /** A change upgrades the add-on. @default EKS's default when the cluster's version last changed */
  readonly version?: pulumi.Input<string>;
  /** As `aws eks describe-addon-configuration` describes it. A change restarts its pods. @default none */
  readonly configuration?: pulumi.Input<CoreAddonSettings["configuration"]>;
}

export type ClusterSpec = ParsedSettings & Pick<EksSpec, "addons" | "chartMirror" | "repositories">;

/** A cluster whose settings have their defaults, and have been through the rules. Its `tags` may hold Outputs. */
export interface ClusterToDeclare extends NamedEks<ClusterSpec> {
  /** A program's settings with their Outputs, for which `spec` has stand-ins. Pass these on, and examine `spec`. */
  readonly inputs?: ClusterSpec;
}
