import type * as pulumi from "@pulumi/pulumi";
import { utcDate } from "../../core/k0s/certificates";
import { K0S_DEFAULTS } from "../../core/k0s/defaults";
import { setsNodeIp } from "../../core/k0s/service";
import type { NodeNeeds } from "../../core/kubernetes/node-needs";
import * as types from "../../core/resources/k0s";
import { declareResource, type DeepInput, type InputsOf, type OutputsOf, whenKnown } from "../resource";
import type { DeployedArgs, K0sMemberArgs } from "./args";
import type { Members } from "./layout";
import type { NodeSettingsOf } from "./node-settings";

/** What every member's resources are made from. */
export interface Shared {
  readonly name: string;
  readonly args: DeployedArgs;
  readonly members: Members;
  readonly cluster: InputsOf<types.K0sClusterInputs>;
  readonly identity: OutputsOf<Required<types.K0sIdentityOutputs>>;
  readonly parent: pulumi.Resource;
  readonly nodeSettings: NodeSettingsOf;
  /** What add-ons have asked of the nodes by the time that the program pauses. */
  readonly needs: Promise<NodeNeeds | undefined>;
}

type Declare = (member: K0sMemberArgs, dependsOn: pulumi.Resource[]) => pulumi.Resource;

export function factsOf(
  { machine, running = true, nodeName, apiAddress }: K0sMemberArgs,
  role: types.K0sRole,
): InputsOf<types.K0sMember> {
  const { name, host, address, login, incarnation } = machine;
  return { machine: name, role, host, address, login, incarnation, running, nodeName, apiAddress };
}

/** The machines whose `kubeletArgs` choose their nodes' addresses, if there are any. */
export function ownNodeIpsOf({ controllers, workers }: Members): DeepInput<readonly string[] | undefined> {
  const all = [...controllers, ...workers].map(({ machine, kubeletArgs = [] }) => ({
    name: machine.name,
    kubeletArgs,
  }));
  return whenKnown<{ name: string; kubeletArgs: readonly string[] }[], readonly string[] | undefined>(all, (known) => {
    const names = known.filter(setsNodeIp).map(({ name }) => name);
    return names.length > 0 ? names : undefined;
  });
}

/**
 * Declares each member's two steps in k0s's order, and returns the last. Controllers join singly and then restart
 * singly; workers join together and then restart in batches. The order comes from `dependsOn` alone, since a
 * replacement would cascade through inputs.
 */
export function declareMembers(shared: Shared, membership: pulumi.Resource): pulumi.Resource[] {
  const { controllers, workers } = shared.members;
  const { batchSize = K0S_DEFAULTS.batchSize } = shared.args;
  let last = inBatches(controllers, 1, [membership], nodeOf(shared, "controller"));
  last = inBatches(controllers, 1, last, rolloutOf(shared, "controller"));
  last = inBatches(workers, workers.length, last, nodeOf(shared, "worker"));
  return inBatches(workers, batchSize, last, rolloutOf(shared, "worker"));
}

function inBatches(
  members: readonly K0sMemberArgs[],
  size: number,
  after: pulumi.Resource[],
  declare: Declare,
): pulumi.Resource[] {
  let last = after;
  for (let start = 0; start < members.length; start += size) {
    const before = last;
    last = members.slice(start, start + size).map((member) => declare(member, before));
  }
  return last;
}

function nodeOf(shared: Shared, role: types.K0sRole): Declare {
  const { restore, protect, renamedFrom = shared.name } = shared.args;
  return (member, dependsOn) => {
    if (protect)
      shared.args.deployment.declarations.add(member.machine.provider, {
        protectedClusters: [shared.name, renamedFrom],
      });
    const inputs = { ...stepInputsOf(shared, member, role), restore, followers: followersOf(shared, member) };
    return declareResource<types.K0sNodeInputs, types.K0sNodeOutputs>(
      { type: types.K0S_NODE, name: `${shared.name}.${member.machine.name}`, inputs, outputs: [] },
      { ...optionsOf(shared, member, dependsOn), protect },
    );
  };
}

function followersOf({ members }: Shared, member: K0sMemberArgs): InputsOf<types.K0sMember>[] | undefined {
  const [first, ...controllers] = members.controllers;
  if (member !== first || controllers.length + members.workers.length === 0) return undefined;
  return [
    ...controllers.map((each) => factsOf(each, "controller")),
    ...members.workers.map((each) => factsOf(each, "worker")),
  ];
}

function rolloutOf(shared: Shared, role: types.K0sRole): Declare {
  return (member, dependsOn) => {
    const today = role === "controller" ? utcDate() : undefined;
    const inputs = { ...stepInputsOf(shared, member, role), staged: member.machine.staged, today };
    return declareResource<types.K0sRolloutInputs, types.K0sRolloutOutputs>(
      { type: types.K0S_ROLLOUT, name: `${shared.name}.${member.machine.name}`, inputs, outputs: [] },
      optionsOf(shared, member, dependsOn),
    );
  };
}

/** A rebuild's turn gets no `memberAddresses`, since they wait for the machine that it is about. */
function stepInputsOf(shared: Shared, member: K0sMemberArgs, role: types.K0sRole): InputsOf<types.K0sMemberInputs> {
  const { controllers, workers } = shared.members;
  const memberAddresses = shared.args.proxy
    ? [...controllers, ...workers].map(({ machine }) => machine.address)
    : undefined;
  return { ...shared.cluster, ...ownInputsOf(shared, member, role), memberAddresses };
}

export function ownInputsOf(
  { identity, nodeSettings, needs }: Shared,
  member: K0sMemberArgs,
  role: types.K0sRole,
): InputsOf<Omit<types.K0sMemberInputs, keyof types.K0sClusterInputs>> {
  const { labels = {}, taints = [], flags = [], kubeletArgs = [] } = member;
  const workloads = role === "worker" || identity.workloadsOnControllers;
  return {
    ...factsOf(member, role),
    labels,
    taints,
    flags,
    kubeletArgs,
    workloads,
    vrrpPassword: identity.vrrpPassword,
    ...nodeSettings(member),
    needs,
  };
}

function optionsOf(
  { name, parent }: Shared,
  { machine, renamedFrom }: K0sMemberArgs,
  dependsOn: pulumi.Resource[],
): pulumi.CustomResourceOptions & { readonly provider: pulumi.ProviderResource } {
  const aliases = renamedFrom ? [{ name: `${name}.${renamedFrom}` }] : [];
  return { parent, provider: machine.provider, dependsOn: [...dependsOn, ...machine.ready], aliases };
}
