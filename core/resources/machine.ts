import type { MachineSettings } from "../machine-fields";
import type { KeyPair } from "../ssh-keys";
import type { K0sRebuildTurn, NO_TURN } from "./k0s";
import type { DiskOrigin, FormerHost, MoveRecord, Relocation } from "./move";
import type { PoolChoice } from "./pools";
import type { StagedChange } from "./staged";

export interface StaticRoute {
  /** A range such as 203.0.113.0/24, or one address. */
  readonly to: string;
  /** A router on the network. */
  readonly via: string;
  /** The lowest wins among routes to one range. */
  readonly metric?: number;
}

/** A NIC as the guest configures it. */
export interface GuestNic {
  /** The network's name in the stack. It identifies the NIC within its machine. */
  readonly network: string;
  /** A change needs a restart. @default derived from the machine's and network's names */
  readonly mac?: string;
  /** Its name in the guest. It changes there, with no restart. @default `enx` and the MAC's digits */
  readonly interface?: string;
  /** With its prefix length. It changes in the guest, with no restart. @default DHCP */
  readonly address?: string;
  /** The rest of a list of addresses, such as the IPv6 one of dual stack. @default none */
  readonly moreAddresses?: readonly string[];
  /** False leaves a NIC with no `address` unconfigured. A change restarts nothing. @default true */
  readonly dhcp?: boolean;
  /** Used on the primary NIC only. A change restarts nothing. @default the network's */
  readonly gateway?: string;
  /** That of the other address family. @default none */
  readonly secondGateway?: string;
  /** A change restarts nothing. @default the network's */
  readonly routes?: readonly StaticRoute[];
  /** Name servers. A change restarts nothing. @default the network's */
  readonly dns?: readonly string[];
  /** Search domains. A change restarts nothing. @default the network's */
  readonly search?: readonly string[];
  /** A change restarts nothing. @default the guest's own */
  readonly mtu?: number;
}

export interface Nic<Attachment> extends GuestNic {
  /** What the NIC is plugged into, in the hypervisor's terms. */
  readonly attachment: Attachment;
  /** The network is the host's own, so the deployer reaches it through the host. */
  readonly behindHost?: boolean;
  /** On a user-mode network: guest port to port on the host's 127.0.0.1. */
  readonly ports?: Readonly<Record<string, number>>;
}

export interface AttachedDisk {
  readonly name: string;
  /** The disk's path on the host. */
  readonly path: string;
  /** Its device in the guest, under `/dev/disk/by-id`. */
  readonly device: string;
  readonly sizeMiB: number;
  readonly mount?: string;
  readonly filesystem: "ext4" | "xfs";
}

export interface BaseImage {
  /** What the user chose; see `imageOrigin`. */
  readonly origin: string;
  /** Where that image lies on the host now. It differs when the contents do. */
  readonly path: string;
}

export const DEFAULT_USER = "ops";

/** Who may log in to a guest. */
export interface GuestAccess {
  readonly user: string;
  readonly sshKeys: readonly string[];
  /** For the console only: SSH never takes a password. */
  readonly passwordHash?: string;
}

/** The inputs of a virtual machine on any hypervisor. `Placement` says where on the host its files go. */
export interface MachineInputs<Placement = unknown, Attachment = unknown> extends GuestAccess, MachineSettings {
  readonly deploymentId: string;
  readonly deployKey: KeyPair;
  readonly name: string;
  readonly host: string;
  readonly placement: Placement;
  /** The named pool that `placement` comes from. */
  readonly storage?: PoolChoice;
  readonly image: BaseImage;
  readonly nics: readonly Nic<Attachment>[];
  readonly dataDisks: readonly AttachedDisk[];
  /** Leave a change that needs a restart for the machine's cluster to apply, after draining it. */
  readonly stageRestarts: boolean;
  /** Set while its host is in maintenance. */
  readonly parked?: boolean;
  /** Set where a rebuild must first have the machine's cluster drain it. It is never a change by itself. */
  readonly turn?: K0sRebuildTurn | typeof NO_TURN;
  /** The name of the host to move it from, and the way there. Their removal is no change. */
  readonly movedFrom?: string;
  readonly formerHost?: FormerHost;
}

/** What a machine keeps for life, through renames and rebuilds. */
export interface MachineIdentity {
  /** The VM's name on the host. */
  readonly vmName: string;
  readonly uuid: string;
  readonly hostname: string;
  /** Network name to MAC address. */
  readonly macs: Readonly<Record<string, string>>;
}

export interface MachineOutputs extends MachineIdentity {
  /** Tells this creation from an earlier one of the same name. A delete ignores a VM with another. */
  readonly nonce: string;
  /** Differs for every root disk that the machine has had. */
  readonly incarnation: string;
  /** The guest's public host key. Empty for an adopted guest whose key only `known_hosts` has. */
  readonly hostKey: string;
  /** The guest was not set up by this deployment, so logins use the deployer's own keys. */
  readonly adopted: boolean;
  /** The primary NIC's address. Empty while unknown: DHCP, on a machine that is off or not waited for. */
  readonly address: string;
  /** Every NIC's known address, the primary first, and then the further addresses of NICs that have several. */
  readonly addresses: readonly string[];
  /** The settings that the guest holds now. They lag behind the inputs while it is off. */
  readonly guest: GuestSettings;
  readonly staged: StagedChange;
  /** The MACs, VLAN tags and data disks that have left the stack, and that the VM may still have. */
  readonly retired?: readonly string[];
  /** The build of this generation has begun and not ended. */
  readonly unbuilt?: boolean;
  /** The deploy key was lost with the state, and the guest has yet to get the new one. */
  readonly keyPending?: boolean;
  readonly move?: MoveRecord;
  /** The disks that have a new pool, and that may not be there yet. */
  readonly relocations?: readonly Relocation[];
}

/** Digests of what was last applied inside the guest, and what undoing that takes. */
export interface GuestSettings {
  readonly network: string;
  readonly disks: string;
  readonly diskMiB: number;
  readonly password: string;
  /** Their base64 parts. */
  readonly sshKeys: readonly string[];
  /** Each a device, a space and a mount point. */
  readonly mounts: readonly string[];
  /** The primary NIC's static address, or empty for DHCP. */
  readonly address: string;
}

/** The inputs of a data disk on any hypervisor. The machine that it is attached to grows it. */
export interface DiskInputs<Placement = unknown> {
  readonly deploymentId: string;
  readonly host: string;
  readonly placement: Placement;
  /** The named pool that `placement` comes from. */
  readonly storage?: PoolChoice;
  readonly machine: string;
  readonly name: string;
  readonly sizeMiB: number;
  /** Keep the disk on the host when it leaves the stack. */
  readonly retain: boolean;
  /** The name of an existing disk to take over, such as one that an earlier deployment retained. */
  readonly adopt?: string;
  /** With a whole path as `adopt`: the VM that the machine adopts, which may have the disk already, wherever it lies. */
  readonly vm?: string;
  /** That of its machine. It is never a change by itself. */
  readonly movedFrom?: string;
}

export interface DiskOutputs {
  readonly path: string;
  readonly device: string;
  readonly origin?: DiskOrigin;
}
