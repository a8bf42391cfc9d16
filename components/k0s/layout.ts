import { parseAddress, parseCidr } from "../../core/addresses";
import { K0S_LIMITS } from "../../core/k0s/defaults";
import { NODE_VALUES } from "../../core/k0s/nodes";
import { parseRanges } from "../../core/k0s/ranges";
import { parseApiHost, type K0sSpec } from "../../core/k0s/spec";
import type { K0sLayout, K0sMemberLayout, MachineLayout, VmLayout } from "../../core/layout";
import { isInMaintenance } from "../../core/maintenance";
import type { Report } from "../../core/mistakes";
import { checkValues, wholeNumber } from "../../core/rules/values";
import type { Machine } from "../contracts";
import { pathsOf } from "../machine-parts";
import type { DeepInput, InputsOf } from "../resource";
import type { K0sClusterArgs, K0sMemberArgs } from "./args";

export type Member = K0sMemberArgs & { readonly running: boolean };

export interface Members {
  readonly controllers: readonly Member[];
  readonly workers: readonly Member[];
}

export function membersOf({ controllers, workers = [] }: K0sClusterArgs): Members {
  const complete = (given: Machine | K0sMemberArgs): Member => {
    const member = "machine" in given ? given : { machine: given };
    const { power, renamedFrom, hypervisor } = (member.machine.layout ?? {}) as Partial<VmLayout>;
    const running = !isInMaintenance(hypervisor) && (member.running ?? power !== "off");
    return { ...member, running, renamedFrom: member.renamedFrom ?? renamedFrom };
  };
  return { controllers: controllers.map(complete), workers: workers.map(complete) };
}

export function k0sLayoutOf(
  name: string,
  args: K0sClusterArgs,
  members: Members,
  spec: DeepInput<K0sSpec>,
): InputsOf<K0sLayout> {
  const { config, cni, virtualAddress, virtualRouterId, externalAddress, controllersRunWorkloads } = args;
  const { podCidr, serviceCidr, wait, adopt, renamedFrom, lost, restore } = args;
  const at = [`cluster ${name}`];
  const listed = (list: keyof Members): InputsOf<K0sMemberLayout>[] =>
    members[list].map(({ machine, files, ...member }, index) => ({
      ...member,
      machine: machine.layout ?? opaqueLayoutOf(machine),
      at: [...at, list, index],
      pathOf: pathsOf(...at, list, index),
    }));
  const settings = {
    config,
    podCidr,
    serviceCidr,
    cni,
    virtualAddress,
    virtualRouterId,
    externalAddress,
    controllersRunWorkloads,
    wait,
    adopt,
  };
  const lists = { controllers: listed("controllers"), workers: listed("workers") };
  return { ...settings, ...lists, name, at, renamedFrom, spec, lost, restoring: restore !== undefined };
}

/** Of a `Machine` that the program has made itself. */
function opaqueLayoutOf({ name }: Machine): MachineLayout {
  return {
    kind: "ssh",
    name,
    target: { host: name },
    lost: false,
    generation: 1,
    run: [],
    pathOf: pathsOf(`machine ${name}`),
  };
}

const CLUSTER_VALUES = {
  virtualAddress: parseCidr,
  virtualRouterId: wholeNumber(K0S_LIMITS.virtualRouterId),
  externalAddress: parseApiHost,
};

export function checkK0sValues(cluster: K0sLayout, report: Report): void {
  checkValues(cluster, CLUSTER_VALUES, cluster.at, report);
  for (const key of ["podCidr", "serviceCidr"] as const) {
    const ranges = cluster[key];
    if (Array.isArray(ranges)) report.attempt([...cluster.at, key], ranges, () => parseRanges(ranges));
  }
  const { nodeName, labels, ...commandLine } = NODE_VALUES;
  for (const member of [...cluster.controllers, ...cluster.workers]) {
    checkValues(member, { nodeName, labels, apiAddress: parseAddress }, member.at, report);
    checkValues(member, commandLine, member.at, report, "tolerated");
  }
}
