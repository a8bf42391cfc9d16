import { Addon } from "@pulumi/aws/eks";
import * as pulumi from "@pulumi/pulumi";
import { type CoreAddonName, type CoreAddonSettings, factsOf } from "../../core/eks/core-addons";
import { CHOSEN_FOR_TAG } from "../../core/eks/names";
import type { IdentityMode } from "../../core/eks/workloads/service-accounts";
import { own, stableJson } from "../../core/objects";
import { type Plain, whenKnown } from "../resource";
import type { EksControlPlane } from "./control-plane";
import { declareAddonRole } from "./core-addon-role";
import type { CoreAddonArgs } from "./types";

export interface EksCoreAddonArgs extends CoreAddonArgs {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
  /** It decides whether there is a role. A change replaces the add-on. */
  readonly addon: Plain<CoreAddonName>;
  /** How its role gets credentials. The CNI and the EBS driver always use IRSA. A change rewrites the trust policy. @default irsa */
  readonly identityMode?: Plain<IdentityMode>;
  /** What its pods run on. A change alters only the order. @default [] */
  readonly after?: Plain<readonly pulumi.Resource[]>;
}

/** An add-on that EKS installs, with the identity that it needs. */
export class EksCoreAddon extends pulumi.ComponentResource {
  constructor(name: string, args: EksCoreAddonArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:CoreAddon", name, {}, opts);
    const { controlPlane, addon, configuration, identityMode = "irsa", after = [] } = args;
    const { survey, tags, version } = controlPlane.args;
    const mode = factsOf(addon).identity?.irsaOnly ? "irsa" : identityMode;
    const role = declareAddonRole(name, args, mode, this);
    new Addon(
      name,
      {
        clusterName: controlPlane.clusterName,
        addonName: addon,
        addonVersion: args.version ?? own(survey.addonVersions, addon),
        configurationValues:
          configuration &&
          whenKnown(configuration, (known: CoreAddonSettings["configuration"]) => known && stableJson(known)),
        serviceAccountRoleArn: mode === "irsa" ? role?.roleArn : undefined,
        resolveConflictsOnCreate: "OVERWRITE",
        resolveConflictsOnUpdate: "OVERWRITE",
        tags: { ...tags, [CHOSEN_FOR_TAG]: version },
      },
      { parent: this, dependsOn: [...after, ...(role?.ready ?? [])], deleteBeforeReplace: true },
    );
    this.registerOutputs();
  }
}
