import * as pulumi from "@pulumi/pulumi";
import type { ClusterAccess, EksFacts } from "../../components/contracts";
import { EksWorkloadSupport, identityOutputs, supportSettings } from "../../components/eks/workload-support";
import type { DiscoveredEks } from "../../components/eks/discovery";
import { eksKubeconfig } from "../../core/eks/kubeconfig";
import { offlineSurvey } from "../../core/eks/survey";
import { UserError } from "../../core/errors";
import { own } from "../../core/objects";
import type { ExistingClusterSpec } from "../schema/existing";
import type { Composition } from "../compose/composition";

type Exported = pulumi.OutputInstance<object>;

export interface ExistingEks extends Pick<ClusterAccess, "facts" | "identityFor"> {
  /** Of a cluster that was discovered. */
  readonly kubeconfig?: string;
  readonly outputs: Readonly<Record<string, unknown>>;
}

/** The AWS side of an `existing` cluster that is on EKS: one that another stack exports, or that `eks` names. */
export function composeExistingEks(
  key: string,
  spec: ExistingClusterSpec,
  exported: Exported | undefined,
  composition: Composition,
  options?: pulumi.ComponentResourceOptions,
): ExistingEks {
  const { kubeconfig, facts: cluster } = exported
    ? { kubeconfig: undefined, facts: exportedFacts(key, exported) }
    : discoveredCluster(key, spec.eks ?? key, composition);
  const aliases = spec.renamedFrom === undefined ? [] : [{ name: spec.renamedFrom }];
  const support = new EksWorkloadSupport(key, { cluster, ...supportSettings(spec) }, { ...options, aliases });
  const { facts, identityFor } = support;
  return { kubeconfig, facts, identityFor, outputs: { ...cluster, identities: identityOutputs(support) } };
}

/** The running cluster that `eks` names. Without findings, as for `graph`, a placeholder stands for it. */
function discoveredCluster(key: string, name: string, { stack, aws }: Composition): DiscoveredEks {
  const found = own(aws?.discovered ?? {}, key);
  if (found) return found;
  const { account } = offlineSurvey(String(stack.otherConfig["aws:region"]));
  const server = `https://${name}.invalid`;
  return {
    kubeconfig: eksKubeconfig({ clusterName: name, region: account.region, server, certificateAuthority: "" }),
    facts: { account, name, version: "", vpcId: "", oidcIssuer: "", oidcProviderArn: "" },
  };
}

/** The facts among what another stack exports for its cluster. Only the kubeconfig beside them is secret. */
function exportedFacts(key: string, exported: Exported): EksFacts {
  const facts = pulumi.unsecret(pulumi.output(exported)).apply((cluster) => {
    if ("oidcProviderArn" in cluster) return cluster as unknown as pulumi.Unwrap<EksFacts>;
    throw new UserError(
      `${key}: identities and AWS add-ons need an EKS cluster, and that of \`fromStack\` is not one.`,
    );
  });
  const { account, name, version, vpcId, oidcIssuer, oidcProviderArn, permissionsBoundary, tags } = facts;
  return { account, name, version, vpcId, oidcIssuer, oidcProviderArn, permissionsBoundary, tags };
}
