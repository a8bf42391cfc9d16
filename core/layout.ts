/** Hosts, machines and k0s clusters as plain data. A stack file and a program each yield one, and the rules judge it. */
import { addressOf, isIpv6, isRoutable, lastAddressOf, offsetAddress } from "./addresses";
import type { SshTarget } from "./connection";
import type { K0sSettings, K0sSpec } from "./k0s/spec";
import type { KvmWiring } from "./libvirt/wiring";
import type { MachineSettings } from "./machine-fields";
import { isInMaintenance } from "./maintenance";
import type { KeyPath } from "./mistakes";
import type { HypervisorKind } from "./names";
import type { Lost } from "./resources/inventory";
import type { K0sNodeOptions } from "./resources/k0s";
import type { GuestNic } from "./resources/machine";
import type { PoolSource } from "./resources/pools";
import { gatewaysOf, listed, type OneOrMore } from "./routing";

export interface Layout {
  readonly hosts: readonly HostLayout[];
  readonly machines: readonly MachineLayout[];
  readonly clusters: readonly K0sLayout[];
}

interface Named {
  readonly name: string;
  readonly renamedFrom?: string;
  /** Where the stack file or the program gives it. */
  readonly at: KeyPath;
}

export interface HostLayout extends Named {
  readonly lost?: boolean;
  readonly maintenance?: boolean;
  /** Of a KVM host. */
  readonly uri?: string;
  readonly privateKey?: string;
  readonly pools?: Readonly<Record<string, PoolSource>>;
}

/** A network as one host has it. */
export interface NetworkLayout extends Named, KvmWiring {
  readonly mode: "existing" | "nat" | "isolated" | "user";
  readonly subnet?: string;
  readonly gateway?: OneOrMore;
  readonly hostAddress?: string;
  readonly portGroup?: string;
  /** Set where Keelson makes the port group. */
  readonly vswitch?: string;
  readonly uplinks?: readonly string[];
}

export interface NicLayout extends GuestNic {
  readonly mac: string;
  /** The user gave the MAC. */
  readonly fixedMac: boolean;
  readonly ports?: Readonly<Record<string, number>>;
  /** Missing if the network has a mistake of its own. */
  readonly link?: NetworkLayout;
}

interface MachineBase extends Omit<Named, "at">, Pick<MachineSettings, "generation"> {
  readonly run: readonly { readonly name: string }[];
  /** Where one of its arguments is given. */
  pathOf(argument?: string): KeyPath;
}

export interface VmLayout extends MachineBase, MachineSettings {
  readonly kind: HypervisorKind;
  /** The login user, where it is known before anything is made. */
  readonly user?: string;
  /** The file that `userData` came from, for messages. */
  readonly userDataFile?: string;
  readonly host: string;
  /** Missing if the host has a mistake of its own. */
  readonly hypervisor?: HostLayout;
  /** The host that it is to be moved from. */
  readonly movedFrom?: { readonly host: string; readonly kind: HypervisorKind };
  /** The primary first. */
  readonly nics: readonly NicLayout[];
  readonly dataDisks: Readonly<Record<string, { readonly mount?: string; readonly pool?: string }>>;
}

/** A machine that already runs. */
export interface SshMachineLayout extends MachineBase {
  readonly kind: "ssh";
  readonly host?: undefined;
  readonly target: SshTarget;
  readonly lost: boolean;
  /** The address that other machines use, where it is given. */
  readonly address?: string;
}

export type MachineLayout = VmLayout | SshMachineLayout;

export interface K0sMemberLayout extends Partial<K0sNodeOptions> {
  readonly machine: MachineLayout;
  readonly nodeName?: string;
  readonly apiAddress?: string;
  readonly running: boolean;
  /** Where its cluster lists it. */
  readonly at: KeyPath;
  /** Where one of its node's settings is given. */
  pathOf(setting: keyof K0sNodeOptions | "nodeName" | "apiAddress"): KeyPath;
}

export interface K0sLayout extends Named, K0sSettings {
  /** Without machines that are lost. */
  readonly controllers: readonly K0sMemberLayout[];
  readonly workers: readonly K0sMemberLayout[];
  /** The part of k0s.yaml's `spec` that all controllers share. */
  readonly spec: K0sSpec;
  readonly controllersRunWorkloads?: boolean;
  readonly wait?: boolean;
  readonly adopt?: boolean;
  readonly lost?: Partial<Lost>;
  readonly restoring?: boolean;
  /** A member is left out for a mistake of its own. */
  readonly incomplete?: boolean;
}

export function vmsAmong(machines: readonly MachineLayout[]): VmLayout[] {
  return machines.filter((machine) => machine.kind !== "ssh");
}

export function machinesOf({ controllers, workers }: K0sLayout): MachineLayout[] {
  return [...new Set([...controllers, ...workers].map(({ machine }) => machine))];
}

export function isLost(machine: MachineLayout): boolean {
  return machine.kind === "ssh" ? machine.lost : machine.hypervisor?.lost === true;
}

export function isRunning(machine: MachineLayout): boolean {
  return machine.kind === "ssh" || (machine.power === "on" && !isInMaintenance(machine.hypervisor));
}

/** The address that other machines use, where it is known before the machine is asked. */
export function staticAddressOf(machine: MachineLayout): string | undefined {
  const address = machine.kind === "ssh" ? machine.address : machine.nics[0]?.address;
  return address && addressOf(address);
}

export function primaryNetworkOf(machine: MachineLayout): NetworkLayout | undefined {
  return machine.kind === "ssh" ? undefined : machine.nics[0]?.link;
}

/** The gateways of a NIC's network, or else its own. */
export function routersOf(nic: NicLayout): string[] {
  return nic.link?.gateway ? listed(nic.link.gateway) : gatewaysOf(nic);
}

export function gatewayOf(nic: NicLayout): string | undefined {
  return routersOf(nic)[0];
}

export function ipv4GatewayOf({ gateway }: Pick<NetworkLayout, "gateway">): string | undefined {
  return listed(gateway).find((address) => !isIpv6(address));
}

/** The host's own address: the first on a NAT network, where it is the gateway, and the last on an isolated one. */
export function hostAddressOn({
  mode,
  subnet,
  gateway,
}: Pick<NetworkLayout, "mode" | "subnet" | "gateway">): string | undefined {
  if (subnet && mode === "nat") return ipv4GatewayOf({ gateway }) ?? offsetAddress(addressOf(subnet), 1);
  return subnet && mode === "isolated" ? offsetAddress(lastAddressOf(subnet), -1) : undefined;
}

/** The address of a machine that already runs, where its login shows it. */
export function addressInLogin(host = ""): string | undefined {
  return isRoutable(host) ? host : undefined;
}
