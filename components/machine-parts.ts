import { UserError } from "../core/errors";
import type { NetworkLayout, VmLayout } from "../core/layout";
import type { MachineSettings } from "../core/machine-fields";
import { type HypervisorKind, stableMac } from "../core/names";
import type { BaseImage, Nic } from "../core/resources/machine";
import { checkSubnet } from "../core/rules/addresses";
import { checkRouting } from "../core/rules/routing";
import { checkValues, NETWORK_VALUES } from "../core/rules/values";
import { enforce } from "./enforce";
import { type Hypervisor, kindOf } from "./hypervisor";
import type { MachineArgs, NetworkDefaultsArgs, NicArgs } from "./machine-args";
import { addressingInputsOf } from "./nic-addressing";
import { type DeepInput, type InputsOf, isPlain, whenKnown } from "./resource";
import * as pulumi from "./sdk";

export type { Hypervisor };

/** What a machine needs from the component of a network. */
export interface HostNetwork<Attachment> {
  readonly name: string;
  readonly host: unknown;
  readonly attachment: pulumi.Output<Attachment>;
  readonly layout: InputsOf<NetworkLayout>;
  readonly defaults: NetworkDefaultsArgs;
}

/** A network's layout, once its own values have passed. Those that are `Output`s hold back the machines on it. */
export function checkedNetwork(
  given: Omit<InputsOf<NetworkLayout>, "at"> & Pick<NetworkDefaultsArgs, "routes"> & { name: string },
): InputsOf<NetworkLayout> {
  const layout = { ...given, at: [`network ${given.name}`] };
  const subnet = whenKnown<NetworkLayout, string | undefined>(layout, (known) => {
    enforce((report) => checkValues(known, NETWORK_VALUES, known.at, report));
    enforce((report) => checkRouting(known, known.at, report));
    enforce((report) => checkSubnet(known, report));
    return known.subnet;
  });
  return { ...layout, subnet };
}

/** A NIC whose route is plain, because it decides how the machine is reached. */
export type NicInputs<Attachment> = InputsOf<Nic<Attachment>> & Route;
type Route = Pick<Nic<unknown>, "network" | "behindHost" | "ports">;

/** What differs between hypervisors. */
export interface MachineParts<Placement, Attachment> {
  readonly kind: HypervisorKind;
  readonly host: Hypervisor<Placement>;
  readonly image: { readonly host: unknown; readonly base: DeepInput<BaseImage> } | undefined;
  readonly nics: readonly (NicArgs<HostNetwork<Attachment>> & Omit<Route, "network">)[];
}

/** A network alone stands for a NIC on it that takes DHCP. */
export function asNic<Given extends NicArgs<HostNetwork<unknown>>>(given: Given | Given["network"]): Given {
  return ("network" in given ? given : { network: given }) as Given;
}

export function nicInputsOf<Attachment>(
  name: string,
  { host, image, nics }: MachineParts<unknown, Attachment>,
): NicInputs<Attachment>[] {
  if ([image, ...nics.map(({ network }) => network)].some((part) => part && part.host !== host)) {
    throw new UserError(`${name}: its image and networks must be on its own host, ${host.name}.`);
  }
  return nics.map(({ network: { name: network, attachment, defaults }, ...own }, index) => ({
    ...own,
    network,
    attachment,
    ...addressingInputsOf(own, defaults, [`machine ${name}`, "networks", index]),
    dns: own.dns ?? (defaults.dns as typeof own.dns),
    search: own.search ?? (defaults.search as typeof own.search),
  }));
}

export function vmLayoutOf(
  name: string,
  { renamedFrom, movedFrom, run = [], dataDisks = {} }: MachineArgs,
  settings: InputsOf<MachineSettings & { user: string }>,
  { kind, host, nics: given }: MachineParts<unknown, unknown>,
  inputs: readonly NicInputs<unknown>[],
): InputsOf<VmLayout> {
  const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
  const nics = inputs.map(({ attachment, ...nic }, index) => ({
    ...nic,
    mac: nic.mac ?? stableMac(kind, owner, renamedFrom ?? name, nic.network),
    fixedMac: nic.mac !== undefined,
    link: given[index]?.network.layout,
  }));
  return {
    ...settings,
    // These are often unknown in a preview, which must not put off every other rule. The plugin reads them too.
    user: isPlain(settings.user) ? settings.user : undefined,
    userData: isPlain(settings.userData) ? settings.userData : undefined,
    kind,
    name,
    renamedFrom,
    host: host.name,
    hypervisor: host.layout,
    movedFrom: movedFrom && { host: movedFrom.name, kind: kindOf(movedFrom) },
    nics: nics as InputsOf<VmLayout>["nics"],
    dataDisks,
    run: run.map((step) => ({ name: step.name })),
    pathOf: pathsOf(`machine ${name}`),
  };
}

export function pathsOf(...at: (string | number)[]): VmLayout["pathOf"] {
  return (argument) => (argument ? [...at, argument] : at);
}
