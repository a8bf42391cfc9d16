import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { lazy } from "../core/lazy";
import type { ClusterAccess } from "./contracts";
import type { Deployment } from "./deployment";

const providerModule = lazy<typeof import("@pulumi/kubernetes/provider")>(__filename, "@pulumi/kubernetes/provider");

export interface ClusterAccessArgs extends Pick<ClusterAccess, "name" | "kind" | "endpoint" | "kubeconfig"> {
  readonly deployment: Deployment;
  /** Changes when the cluster is made anew, and stays known through every other update. */
  readonly identifier: pulumi.Input<string>;
  /** What must exist before anything is installed, and must outlive it. */
  readonly ready: readonly pulumi.Resource[];
  /** The cluster's component. */
  readonly parent: pulumi.Resource;
}

export function clusterAccess(args: ClusterAccessArgs): ClusterAccess {
  const { name, kind, endpoint, identifier, ready, parent } = args;
  const kubeconfig = pulumi.secret(args.kubeconfig);
  let provider: kubernetes.Provider | undefined;
  return {
    name,
    kind,
    endpoint,
    kubeconfig,
    get provider(): kubernetes.Provider {
      const inputs = { kubeconfig, clusterIdentifier: identifier };
      return (provider ??= new (providerModule().Provider)(name, inputs, { parent, dependsOn: [...ready] }));
    },
  };
}
