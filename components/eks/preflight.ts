import type { GetClusterResult } from "@pulumi/aws/eks";
import type * as pulumi from "@pulumi/pulumi";
import type { AwsAccount } from "../../core/eks/arns";
import { type AwsLogin, eksKubeconfig } from "../../core/eks/kubeconfig";
import { publicRangesOf } from "../../core/eks/live";
import * as rules from "../../core/eks/preflight";
import { sameValue } from "../../core/objects";
import {
  LOCATE_DEPLOYER,
  type LocateDeployerArgs,
  PROBE_CLUSTER,
  type ProbeClusterArgs,
} from "../../core/resources/eks";
import { invokePlugin, type Plain } from "../resource";

/** These are judged before any resource is touched, and change none. */
export interface PreflightArgs {
  /** A provider of our plugin for this computer. The default one would store the whole stack file as its settings. */
  readonly provider: Plain<pulumi.ProviderResource>;
  /** Who will reach the API server after the update. */
  readonly endpoint: Plain<rules.EndpointAccess>;
  /** Who will administer it, besides its creator. */
  readonly admins: Plain<rules.Administrators>;
  /** How the deployer asks for a token. @default the environment's profile */
  readonly login?: Plain<AwsLogin>;
}

interface Situation {
  readonly name: string;
  readonly account: AwsAccount;
  readonly caller: string;
  readonly creator: string;
  readonly existingVpc: boolean;
  readonly live?: GetClusterResult;
}

export interface Verdict {
  /** Why the deployer would be shut out after the update. */
  readonly refusal?: string;
  /** The deployer is shut out before it. */
  readonly lockedOut: boolean;
}

/** Whether the deployer can use the API server now, and will be able to once the update has changed the cluster. */
export async function preflight(args: PreflightArgs, situation: Situation): Promise<Verdict> {
  const { provider, endpoint, admins, login } = args;
  const { live, caller, creator, account, existingVpc } = situation;
  const outcome = live && (await probe(kubeconfigOf(live, account.region, login), provider));
  const lockedOut = outcome !== undefined && outcome !== "admitted";
  const keepsRoute =
    live && outcome !== "unreachable" && sameValue(publicRangesOf(live), endpoint.publicCidrs.toSorted());
  const publicAddress = endpoint.publicCidrs.length > 0 && !endpoint.publicCidrs.includes("0.0.0.0/0");
  const shutOut = async (): Promise<string | undefined> => {
    const deployer = await invokePlugin<LocateDeployerArgs, rules.Deployer>(
      LOCATE_DEPLOYER,
      { publicAddress },
      provider,
    );
    return rules.shutOutReason(endpoint, deployer, existingVpc || live !== undefined);
  };
  // Someone who is let in without being listed has an access entry that this stack does not know.
  const principals = [creator, ...admins.principals];
  const notAdmin = outcome === "admitted" ? undefined : rules.notAdminReason(caller, { ...admins, principals });
  return { refusal: (keepsRoute ? undefined : await shutOut()) ?? notAdmin, lockedOut };
}

export function kubeconfigOf(cluster: GetClusterResult, region: string, login?: AwsLogin): string {
  const certificateAuthority = cluster.certificateAuthorities[0]?.data ?? "";
  return eksKubeconfig({ clusterName: cluster.name, region, server: cluster.endpoint, certificateAuthority }, login);
}

async function probe(kubeconfig: string, provider: pulumi.ProviderResource): Promise<rules.Probe["outcome"]> {
  return (await invokePlugin<ProbeClusterArgs, rules.Probe>(PROBE_CLUSTER, { kubeconfig }, provider)).outcome;
}
