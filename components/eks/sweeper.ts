import type * as pulumi from "@pulumi/pulumi";
import { SWEEPER, type SweeperInputs } from "../../core/resources/eks";
import { declareResource, KeelsonProvider } from "../resource";
import type { ControlPlaneParts } from "./control-plane-args";

/** Removes what AWS leaves behind. What depends on it is deleted before it, and the subnets and security groups after. */
export function declareSweeper(controlPlane: ControlPlaneParts): pulumi.Resource {
  const { name, args, securityGroups } = controlPlane;
  const { region, accountId } = args.survey.account;
  const { profile, roleArn } = args.login ?? {};
  const inputs = { cluster: name, region, accountId, profile, roleArn, securityGroupId: securityGroups.nodes.id };
  const provider = new KeelsonProvider(`${name}/sweeper`, {}, { parent: controlPlane });
  const subnets = [...args.vpc.privateSubnetIds, ...args.vpc.publicSubnetIds];
  return declareResource<SweeperInputs, object>(
    { type: SWEEPER, name, inputs: { ...inputs, subnetIds: subnets }, outputs: [] },
    // The interfaces of public nodes wear a second group.
    { parent: controlPlane, provider, dependsOn: securityGroups },
  );
}
