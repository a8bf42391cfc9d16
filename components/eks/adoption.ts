import type * as pulumi from "@pulumi/pulumi";
import type { FoundGroup } from "../../core/eks/adoption/plan";
import type { LiveAddon, LiveCluster } from "../../core/eks/live";
import type { CoreAddonArgs } from "./types";

type Named<Value> = Readonly<Record<string, Value>>;

/** On all that Keelson makes for a cluster. */
export const OWNER_TAG = "keelson:cluster";

export const ADOPTED_TYPES = {
  cluster: "aws:eks/cluster:Cluster",
  nodeGroup: "aws:eks/nodeGroup:NodeGroup",
  addon: "aws:eks/addon:Addon",
} as const;

/** What is taken over of a running cluster. */
export interface Adoption {
  readonly cluster: LiveCluster;
  /** By their names in the stack. */
  readonly nodeGroups: Named<FoundGroup>;
  readonly addons: Named<{ readonly live: LiveAddon; readonly given?: CoreAddonArgs }>;
  /** The core add-ons that are neither adopted nor installed. */
  readonly addonsLeftOut: readonly string[];
  readonly securityGroups: Readonly<Record<"controlPlane" | "nodes", string>>;
  readonly oidcProvider: OidcProvider;
  /** The CNI has no role of its own, so new nodes must carry its permissions. */
  readonly cniUsesNodeRole: boolean;
  /** What is adopted stays in AWS when it leaves the stack. */
  readonly keep: boolean;
  /** The properties that `overrides` sets on a resource, which are then the stack's to manage. */
  overridden(type: string, name: string): string[];
  /** It refuses a cluster that differs from the stack. */
  readonly record: pulumi.Resource;
}

export interface OidcProvider {
  readonly arn: string;
  readonly maker: "nobody" | "keelson" | "another";
}
