import { getRolesOutput } from "@pulumi/aws/iam";
import { getGroupOutput } from "@pulumi/aws/identitystore";
import * as sso from "@pulumi/aws/ssoadmin";
import * as pulumi from "@pulumi/pulumi";
import { policyDocument } from "../../core/eks/iam";
import { permissionSetName, permissionSetRolePattern } from "../../core/eks/names";
import { clusterUserPermissions } from "../../core/eks/permissions/services";
import { checkPermissionSets } from "../../core/eks/rules/iam";
import { UserError } from "../../core/errors";
import type { Plain } from "../resource";
import { declareAccess, type Grant } from "./access";
import type { EksControlPlane } from "./control-plane";
import { enforceOn } from "./outputs";
import { after } from "./role";

export interface PermissionSetSettings extends Grant {
  /** Display names of groups that exist in Identity Center. Each names its assignment. */
  readonly groups: Plain<readonly string[]>;
  /** Preflight reads them, to tell who administers the cluster. A change replaces the association. @default the whole cluster */
  readonly namespaces?: Plain<readonly string[]>;
  /** How long a sign-in lasts. A change is made in place. @default 8 */
  readonly sessionHours?: pulumi.Input<number>;
}

export interface EksSsoArgs {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
  /** Where Identity Center lives. A change replaces the permission sets. @default the cluster's region */
  readonly region?: pulumi.Input<string>;
  /** Each becomes the permission set `<cluster>-<name>`. One that is taken out is deleted. */
  readonly permissionSets: Plain<Readonly<Record<string, PermissionSetSettings>>>;
}

/** Identity Center permission sets, assigned to groups, whose roles have access to the cluster. */
export class EksSso extends pulumi.ComponentResource {
  private readonly instanceArn: pulumi.Output<string>;
  private readonly identityStoreId: pulumi.Output<string>;

  constructor(
    name: string,
    private readonly args: EksSsoArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:Sso", name, {}, opts);
    enforceOn(`sso ${name}`, {}, (_, report) =>
      checkPermissionSets(args.controlPlane.name, args.permissionSets, report),
    );
    const instances = sso.getInstancesOutput({ region: args.region }, { parent: this });
    const missing = "Identity Center is not enabled in this region. Set sso.region to the one that has it.";
    this.instanceArn = instances.arns.apply((arns) => first(arns, missing));
    this.identityStoreId = instances.identityStoreIds.apply((ids) => first(ids, missing));
    for (const [key, settings] of Object.entries(args.permissionSets)) {
      const set = permissionSetName(args.controlPlane.name, key);
      const assignments = this.declarePermissionSet(set, settings);
      // Its `groups` are Identity Center's, and no groups in Kubernetes.
      const grant = { access: settings.access, namespaces: settings.namespaces };
      declareAccess(set, args.controlPlane, this.roleArnOf(set, assignments), [grant], this);
    }
    this.registerOutputs();
  }

  private declarePermissionSet(name: string, settings: PermissionSetSettings): sso.AccountAssignment[] {
    const { controlPlane, region } = this.args;
    const { account } = controlPlane.args.survey;
    const { instanceArn } = this;
    const set = new sso.PermissionSet(
      name,
      {
        region,
        instanceArn,
        name,
        description: `Access to the EKS cluster ${controlPlane.name}`,
        sessionDuration: pulumi.interpolate`PT${settings.sessionHours ?? 8}H`,
        tags: controlPlane.args.tags,
      },
      { parent: this },
    );
    const inSet = { region, instanceArn, permissionSetArn: set.arn };
    const inlinePolicy = policyDocument(clusterUserPermissions(account, controlPlane.nameInAws));
    const policy = new sso.PermissionSetInlinePolicy(name, { ...inSet, inlinePolicy }, { parent: this });
    const target = { targetType: "AWS_ACCOUNT", targetId: account.accountId };
    return settings.groups.map(
      (group) =>
        new sso.AccountAssignment(
          `${name}/${group}`,
          { ...inSet, ...target, principalType: "GROUP", principalId: this.groupId(group) },
          { parent: this, dependsOn: policy },
        ),
    );
  }

  private groupId(displayName: string): pulumi.Output<string> {
    const alternateIdentifier = { uniqueAttribute: { attributePath: "DisplayName", attributeValue: displayName } };
    const { identityStoreId } = this;
    return getGroupOutput({ region: this.args.region, identityStoreId, alternateIdentifier }, { parent: this }).groupId;
  }

  /** Identity Center makes the role, under a name with a random ending, when the set is first assigned. */
  private roleArnOf(set: string, assignments: sso.AccountAssignment[]): pulumi.Output<string> {
    const query = { nameRegex: permissionSetRolePattern(set), pathPrefix: "/aws-reserved/sso.amazonaws.com/" };
    // A preview does not wait for new assignments, or one more group would show as replacing the access entry.
    const preview = pulumi.runtime.isDryRun();
    const { arns } = getRolesOutput(query, { parent: this, dependsOn: preview ? [] : assignments });
    const missing = `Identity Center has not yet made the role of ${set}. Run up again.`;
    const arn = arns.apply((found) => (preview ? (found[0] ?? (pulumi.unknown as string)) : first(found, missing)));
    return after(assignments, arn);
  }
}

function first(values: readonly string[], otherwise: string): string {
  if (values[0] === undefined) throw new UserError(otherwise);
  return values[0];
}
