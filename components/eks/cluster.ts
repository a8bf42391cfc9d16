import * as pulumi from "@pulumi/pulumi";
import { CORE_ADDONS, type CoreAddonName, type CoreAddons } from "../../core/eks/core-addons";
import { eksKubeconfig } from "../../core/eks/kubeconfig";
import type { EksFacts } from "../contracts";
import { EksAccess, type PrincipalGrant } from "./access";
import { EksControlPlane, type EksControlPlaneArgs } from "./control-plane";
import { EksCoreAddon } from "./core-addon";
import { EksNodeGroup, type NodeGroupSettings } from "./node-group";
import { declareRole, nodeRoleArgs } from "./role";

/** Declares more on a control plane. CoreDNS, and all that is installed through Kubernetes, waits for the result. */
export type EksExtension = (controlPlane: EksControlPlane, opts: pulumi.ComponentResourceOptions) => pulumi.Resource;

export interface EksClusterArgs extends EksControlPlaneArgs {
  readonly grants?: readonly PrincipalGrant[];
  readonly nodeGroups?: Readonly<Record<string, NodeGroupSettings>>;
  /** From `coreAddonsFor`. */
  readonly coreAddons: CoreAddons;
  /** Other sources of compute or access, such as `EksFargate` and `EksSso`. */
  readonly extensions?: readonly EksExtension[];
}

/** An EKS cluster that can run pods, named `name` in AWS. It is removed in the reverse of the order below. */
export class EksCluster extends pulumi.ComponentResource {
  readonly controlPlane: EksControlPlane;
  readonly facts: EksFacts;
  readonly kubeconfig: pulumi.Output<string>;
  /** Once these exist, administrators are let in and pods can run. */
  readonly ready: readonly pulumi.Resource[];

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
    const services = this.declareCoreAddons("afterNodes", [...nodeGroups, ...extensions]);
    this.ready = [controlPlane, grants, ...networking, ...nodeGroups, ...extensions, ...services];
    this.kubeconfig = this.renderKubeconfig();
    this.registerOutputs();
  }

  private declareCoreAddons(stage: "beforeNodes" | "afterNodes", after: pulumi.Resource[]): pulumi.Resource[] {
    const { name, controlPlane } = this;
    return (Object.keys(this.args.coreAddons) as CoreAddonName[])
      .filter((addon) => CORE_ADDONS[addon].beforeNodes === (stage === "beforeNodes"))
      .map((addon) => {
        const args = { ...this.args.coreAddons[addon], controlPlane, addon, after };
        return new EksCoreAddon(`${name}-${addon}`, args, { parent: this });
      });
  }

  private declareNodeGroups(after: pulumi.Resource[]): pulumi.Resource[] {
    const { name, controlPlane } = this;
    const { nodeGroups = {}, survey, permissionsBoundary, tags } = this.args;
    if (Object.keys(nodeGroups).length === 0) return [];
    const role = declareRole(`${name}-node`, { ...nodeRoleArgs(survey.account), permissionsBoundary, tags }, this);
    return Object.entries(nodeGroups).map(
      ([group, settings]) =>
        new EksNodeGroup(
          `${name}-${group}`,
          { ...settings, controlPlane, group, roleArn: role.arn, after },
          { parent: this },
        ),
    );
  }

  private renderKubeconfig(): pulumi.Output<string> {
    const { survey, login } = this.args;
    const { endpoint, certificateAuthority } = this.controlPlane;
    return pulumi.all([endpoint, certificateAuthority]).apply(([server, certificateAuthority]) => {
      // With no kubeconfig the preview calls no API server, so it can show the change that lets the deployer back in.
      if (survey.lockedOut && pulumi.runtime.isDryRun()) return pulumi.unknown as string;
      return eksKubeconfig(
        { clusterName: this.name, region: survey.account.region, server, certificateAuthority },
        login,
      );
    });
  }
}
