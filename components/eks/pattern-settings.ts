import type * as pulumi from "@pulumi/pulumi";
import type { Plain } from "../resource";
import type { EksFargateArgs } from "./fargate";
import type { EksSsoArgs } from "./sso";

/** The settings of Fargate, private networks, blue/green, Identity Center and network policy. */
export interface PatternSettings {
  /** Runs pods on Fargate: every pod, unless it has `profiles`. A changed profile is replaced. @default none */
  readonly fargate?: Partial<Pick<EksFargateArgs, "profiles">>;
  /** Add-ons pull `<imageMirror>/<registry>/<image>`. A change upgrades them. @default none */
  readonly imageMirror?: Plain<string>;
  /** Weighted DNS records, shared with other clusters. Each host is an Ingress. @default none */
  readonly traffic?: TrafficSettings;
  /** Access through IAM Identity Center. Taking it out deletes the permission sets. @default none */
  readonly sso?: Omit<EksSsoArgs, "controlPlane">;
  /** Enforces NetworkPolicies, and closes `defaultDeny` to all but DNS. A change updates the CNI. @default none */
  readonly networkPolicy?: Plain<{ readonly defaultDeny?: readonly string[] }>;
}

export interface TrafficSettings {
  /** This cluster's share of DNS answers, from 0 to 255. It is judged against the others'. A change edits its records. */
  readonly weight: Plain<number>;
  /** Host name to the Service behind it. Each has a load balancer. @default {} */
  readonly hosts?: Readonly<Record<string, RouteSettings>>;
}

export interface RouteSettings {
  /** The Service's namespace. A change replaces the Ingress. */
  readonly namespace: Plain<string>;
  /** The Service. A change is made in place. */
  readonly service: pulumi.Input<string>;
  /** The Service's port. A change is made in place. @default 80 */
  readonly port?: pulumi.Input<number>;
  /** Serves HTTPS, and redirects HTTP to it. A change is made in place. @default none */
  readonly certificateArn?: pulumi.Input<string>;
}
