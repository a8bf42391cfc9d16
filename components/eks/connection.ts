import * as pulumi from "@pulumi/pulumi";
import { clusterAccess } from "../cluster-access";
import type { ClusterAccess } from "../contracts";
import type { Deployment } from "../deployment";
import type { EksCluster } from "./cluster";

export interface EksConnectionArgs extends Pick<ClusterAccess, "facts" | "identityFor"> {
  readonly cluster: EksCluster;
  readonly deployment: Deployment;
}

/** The Kubernetes side of an EKS cluster. What is installed through it waits for the deployer's access and for nodes. */
export class EksConnection extends pulumi.ComponentResource {
  readonly access: ClusterAccess;

  constructor(name: string, { cluster, ...rest }: EksConnectionArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Connection", name, {}, opts);
    this.access = clusterAccess({
      ...rest,
      name,
      kind: "eks",
      endpoint: cluster.controlPlane.endpoint,
      kubeconfig: cluster.kubeconfig,
      // The issuer holds a random id that is new for each cluster, and that no update changes.
      identifier: cluster.facts.oidcIssuer,
      ready: cluster.ready,
      parent: this,
    });
    this.registerOutputs();
  }
}
