import * as pulumi from "@pulumi/pulumi";
import { type CoreAddonName, factsOf } from "../../core/eks/core-addons";
import { type AwsLogin, eksKubeconfig } from "../../core/eks/kubeconfig";
import { checkCapacity } from "../../core/eks/rules/compute";
import type { ComputeSpec } from "../../core/eks/types";
import type { IdentityMode } from "../../core/eks/workloads/service-accounts";
import { mapValues } from "../../core/objects";
import type { EksFacts } from "../contracts";
import { isPlain, type Plain, resolved } from "../resource";
import { EksAccess, type PrincipalGrant } from "./access";
import { adoptAddon, adoptNodeGroup } from "./adopted-parts";
import { EksControlPlane, type EksControlPlaneArgs } from "./control-plane";
import { EksCoreAddon } from "./core-addon";
import { EksFargate } from "./fargate";
import { EksNodeGroup, type NodeGroupSettings } from "./node-group";
import { nodeRoleIn } from "./node-role";
import { warnOfRemovals, warnOfUpgradeDrift } from "./node-warnings";
import { enforceOn } from "./outputs";
import { declareRole, type GrantedRole } from "./role";
import type { CoreAddonArgs } from "./types";
import { EksSso } from "./sso";

/** Declares more on a control plane. CoreDNS, and all that is installed through Kubernetes, waits for the result. */
export type EksExtension = (controlPlane: EksControlPlane, opts: pulumi.ComponentResourceOptions) => pulumi.Resource;

export interface EksClusterArgs extends EksControlPlaneArgs {
  /** Who may use the cluster, besides its creator. Each has an access entry. @default [] */
  readonly grants?: Plain<readonly PrincipalGrant[]>;
  /** Managed node groups. One that is taken out is drained and deleted. @default {} */
  readonly nodeGroups?: Plain<Readonly<Record<string, NodeGroupSettings>>>;
  /** Those of `coreAddonsFor`, and any more. One that is taken out is uninstalled. */
  readonly coreAddons: Plain<{ readonly [Name in CoreAddonName]?: CoreAddonArgs }>;
  /** How the roles of core add-ons get credentials. A change rewrites their trust policies. @default irsa */
  readonly identityMode?: Plain<IdentityMode>;
  /** Other sources of compute or access, such as `EksFargate` and `EksSso`. One that is taken out is deleted. @default [] */
  readonly extensions?: Plain<readonly EksExtension[]>;
}

/** An EKS cluster that can run pods, named `name` in AWS. It is removed in the reverse of the order below. */
export class EksCluster extends pulumi.ComponentResource {
  readonly controlPlane: EksControlPlane;
  readonly facts: EksFacts;
  readonly kubeconfig: pulumi.Output<string>;
  /** Once these exist, administrators are let in and pods can run. */
  readonly ready: readonly pulumi.Resource[];
  /** Where its pods can run. Nothing if an extension of the caller's own may have added to that. */
  readonly compute: ComputeSpec | undefined;

  constructor(
    private readonly name: string,
    private readonly args: EksClusterArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:Cluster", name, {}, opts);
    const child = { parent: this };
    const controlPlane = new EksControlPlane(name, args, child);
    this.controlPlane = controlPlane;
    this.facts = controlPlane.facts;
    const grants = new EksAccess(name, { controlPlane, grants: args.grants ?? [] }, child);
    const networking = this.declareCoreAddons("beforeNodes", []);
    const nodeGroups = this.declareNodeGroups([...networking, ...(args.vpc.egress ?? [])]);
    const extensions = (args.extensions ?? []).map((extend) => extend(controlPlane, child));
    // Auto Mode's nodes come and go with the pods, and need the way out for as long.
    const egress = args.autoMode ? (args.vpc.egress ?? []) : [];
    if (args.autoMode) warnOfUpgradeDrift(controlPlane, "Auto Mode");
    const services = this.declareCoreAddons("afterNodes", [...nodeGroups, ...extensions, ...egress]);
    this.ready = [controlPlane, grants, ...networking, ...nodeGroups, ...extensions, ...egress, ...services];
    this.compute = computeOf(args, extensions);
    const { compute } = this;
    if (compute) enforceOn(`cluster ${name}`, {}, (_, report) => checkCapacity(compute, report));
    this.kubeconfig = this.renderKubeconfig();
    this.registerOutputs();
  }

  private declareCoreAddons(stage: "beforeNodes" | "afterNodes", after: pulumi.Resource[]): pulumi.Resource[] {
    const { name, controlPlane } = this;
    const { coreAddons, identityMode, survey } = this.args;
    const declared = new Map<CoreAddonName, pulumi.Resource>();
    const ofStage = Object.keys(coreAddons).filter((addon) => !factsOf(addon).beforeNodes === (stage === "afterNodes"));
    for (const addon of ofStage.toSorted((a, b) => Number("after" in factsOf(a)) - Number("after" in factsOf(b)))) {
      if (survey.adoption?.addonsLeftOut.includes(addon)) continue;
      const needed = (factsOf(addon).after ?? []).flatMap((other) => declared.get(other) ?? []);
      const ports = controlPlane.securityGroups.open({ webhooks: factsOf(addon).ports });
      const args = { ...coreAddons[addon], controlPlane, addon, identityMode, after: [...after, ...needed, ...ports] };
      declared.set(addon, adoptAddon(args, this) ?? new EksCoreAddon(`${name}-${addon}`, args, { parent: this }));
    }
    return [...declared.values()];
  }

  private declareNodeGroups(after: pulumi.Resource[]): pulumi.Resource[] {
    const { name, controlPlane } = this;
    const { nodeGroups = {}, permissionsBoundary, tags } = this.args;
    warnOfRemovals(controlPlane, nodeGroups);
    let role: GrantedRole | undefined;
    return Object.entries(nodeGroups).map(([group, settings]) => {
      const args = { ...settings, controlPlane, group, after };
      const adopted = adoptNodeGroup(args, this);
      if (adopted) return adopted;
      role ??= declareRole(`${name}-node`, { ...nodeRoleIn(controlPlane), permissionsBoundary, tags }, this);
      return new EksNodeGroup(`${name}-${group}`, { ...args, roleArn: role.arn }, { parent: this });
    });
  }

  private renderKubeconfig(): pulumi.Output<string> {
    const { survey, login = {} } = this.args;
    const { nameInAws, endpoint, certificateAuthority } = this.controlPlane;
    const known = pulumi.all([endpoint, certificateAuthority, resolved<AwsLogin>(login)]);
    return known.apply(([server, certificateAuthority, login]) => {
      // With no kubeconfig the preview calls no API server, so it can show the change that lets the deployer back in.
      if (survey.lockedOut && pulumi.runtime.isDryRun()) return pulumi.unknown as string;
      return eksKubeconfig(
        {
          clusterName: nameInAws,
          region: survey.account.region,
          server,
          certificateAuthority,
        },
        login,
      );
    });
  }
}

/** A group whose size is an Output counts as one node. */
function computeOf(
  { nodeGroups = {}, autoMode, nodeRules, prefixDelegation, ipFamily }: EksClusterArgs,
  extensions: readonly pulumi.Resource[],
): ComputeSpec | undefined {
  if (!extensions.every((extension) => extension instanceof EksFargate || extension instanceof EksSso))
    return undefined;
  const fargate = extensions.find((extension) => extension instanceof EksFargate);
  return {
    nodeGroups: mapValues(nodeGroups, ({ desired, taints, public: isPublic }) => ({
      desired: isPlain<number>(desired) ? desired : 1,
      taints,
      public: isPublic,
    })),
    nodeRules,
    prefixDelegation,
    ipFamily,
    autoMode,
    fargate: fargate && { profiles: fargate.profiles },
    identities: {},
    identityMode: "irsa",
    addons: {},
  };
}
