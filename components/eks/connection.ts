import * as pulumi from "@pulumi/pulumi";
import { plannedAddons } from "../../core/eks/rules/addons";
import { checkPlacement } from "../../core/eks/rules/compute";
import { checkImages } from "../../core/eks/rules/patterns";
import { EksReport } from "../../core/eks/rules/report";
import { eksTraits } from "../../core/eks/spec";
import type { ComputeSpec } from "../../core/eks/types";
import type { IdentityMode } from "../../core/eks/workloads/service-accounts";
import { releasesOf, type Workload } from "../../core/kubernetes/workloads";
import { lazy } from "../../core/lazy";
import { isRecord, own } from "../../core/objects";
import { clusterAccess } from "../cluster-access";
import type { ClusterAccess } from "../contracts";
import type { Deployment } from "../deployment";
import type { Plain } from "../resource";
import type { EksCluster } from "./cluster";

const catalogue = lazy<typeof import("../workloads")>(__filename, "../workloads");

export interface EksConnectionArgs {
  /** On another cluster, everything is installed anew. */
  readonly cluster: Plain<EksCluster>;
  /** The program's one. With another, what is installed counts as someone else's. */
  readonly deployment: Plain<Deployment>;
  /** Those of `EksWorkloadSupport` and `EksKarpenter`. A change upgrades the add-ons that use it. @default none */
  readonly facts?: Plain<ClusterAccess["facts"]>;
  /** That of `EksWorkloadSupport`. Another one replaces the add-ons' roles. @default none, so no add-on gets a role */
  readonly identityFor?: Plain<ClusterAccess["identityFor"]>;
  /** As `EksWorkloadSupport` has it. A change upgrades the add-ons that have roles. @default irsa */
  readonly identityMode?: Plain<IdentityMode>;
  /** What add-ons are planned for. A change upgrades those that it affects. @default what the cluster's arguments show */
  readonly traits?: Plain<ClusterAccess["traits"]>;
}

/** The Kubernetes side of an EKS cluster. What is installed through it waits for the deployer's access and for nodes. */
export class EksConnection extends pulumi.ComponentResource {
  readonly access: ClusterAccess;

  constructor(name: string, args: EksConnectionArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Connection", name, {}, opts);
    const { cluster, facts, identityFor, traits = traitsOf(args) } = args;
    this.access = clusterAccess({
      facts,
      identityFor,
      traits,
      openPorts: (ports) => cluster.controlPlane.securityGroups.open(ports),
      checkWorkloads(workloads, all) {
        if (!cluster.compute) return;
        const addons = addonsAmong(workloads);
        const report = new EksReport(all, [`cluster ${name}`], {});
        checkPlacement(
          { ...cluster.compute, addons, identityMode: traits?.eks?.identityMode ?? "irsa" },
          workloads,
          report,
        );
        if (traits?.eks?.isolated) checkImages(plannedAddons({ addons }, workloads), undefined, report);
      },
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

function traitsOf({ cluster, facts, identityFor, identityMode = "irsa" }: EksConnectionArgs): ClusterAccess["traits"] {
  const aws = identityFor !== undefined;
  if (!cluster.compute) return { aws };
  const { vpc, tags = {} } = cluster.controlPlane.args;
  // Add-ons only pass the subnets and tags on, so these may hold Outputs.
  const network = { internet: !vpc.isolated, privateSubnets: vpc.privateSubnetIds as readonly string[] };
  const addons = facts?.karpenterQueue ? { karpenter: {} } : {};
  const spec = { ...cluster.compute, addons, identityMode, vpc: network };
  return { ...eksTraits(spec, tags as Record<string, string>), aws };
}

/** A plan does not say which values are the user's. Those that name tolerations or images are taken to be. */
function addonsAmong(workloads: readonly Workload[]): ComputeSpec["addons"] {
  const namesPlacement = (values: unknown): boolean =>
    isRecord(values) &&
    Object.entries(values).some(([key, inner]) => /^(tolerations|image)/.test(key) || namesPlacement(inner));
  const addons = workloads.filter(({ name }) => own(catalogue().CATALOGUE, name));
  return Object.fromEntries(
    addons.map((addon) => [
      addon.name,
      {
        values: releasesOf([addon])
          .map(({ values }) => values)
          .find(namesPlacement),
      },
    ]),
  );
}
