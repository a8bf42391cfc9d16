/** The plugin function that finds this computer's addresses. It answers with a `Deployer`. */
export const LOCATE_DEPLOYER = "keelson:eks:locateDeployer";

export interface LocateDeployerArgs {
  /** Also ask a service on the internet which address it sees. */
  readonly publicAddress: boolean;
}

/** The plugin function that tries an API server once. It answers with a `Probe`. */
export const PROBE_CLUSTER = "keelson:eks:probeCluster";

export interface ProbeClusterArgs {
  readonly kubeconfig: string;
}

/** Does nothing until it is deleted, which is when its cluster is. */
export const TEARDOWN = "keelson:eks:Teardown";

export interface TeardownInputs {
  readonly cluster: string;
  /** Left out where this stack never calls the API server. */
  readonly kubeconfig?: string;
  /** ExternalDNS runs there, and needs a moment to withdraw the records of deleted load balancers. */
  readonly externalDns: boolean;
}

/** Does nothing until it is deleted, which is after its cluster and before the nodes' security group. */
export const SWEEPER = "keelson:eks:Sweeper";

export interface SweeperInputs {
  readonly cluster: string;
  readonly region: string;
  readonly accountId: string;
  readonly profile?: string;
  readonly roleArn?: string;
  /** The nodes' security group, which their pods' interfaces wear too. */
  readonly securityGroupId: string;
  /** Where the nodes run. */
  readonly subnetIds: readonly string[];
}
