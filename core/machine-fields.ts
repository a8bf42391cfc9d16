import type { Share } from "./machine-devices";
import type { Architecture } from "./resources/image";

/** The plain fields of a virtual machine on any hypervisor. Each has a row in `MACHINE_FIELDS`. */
export interface MachineSettings {
  /** A change restarts the machine. @default 2 */
  readonly cpus: number;
  /** A change restarts the machine. @default 2048 */
  readonly memoryMiB: number;
  /** The root disk. It grows in place, with a restart on ESXi. Only a rebuild shrinks it. @default 20480 */
  readonly diskMiB: number;
  /** A change needs a rebuild. @default "bios", and "uefi" on arm64 */
  readonly firmware: "bios" | "uefi";
  /** A change needs a rebuild. @default "amd64" */
  readonly arch: Architecture;
  /** A cloud-config, script, MIME message or Jinja template, merged with Keelson's. A change needs a rebuild. @default none */
  readonly userData?: string;
  /** Start with the host. A change restarts nothing. @default true */
  readonly autostart: boolean;
  /** A change starts or stops the machine. No `Output`, as the quorum is judged first. @default "on" */
  readonly power: "on" | "off";
  /** Wait until cloud-init has finished and SSH answers. A change restarts nothing. @default true */
  readonly wait: boolean;
  /** How long to wait for that. A change restarts nothing. @default 600 */
  readonly bootTimeoutSeconds: number;
  /** Raising it erases and rebuilds the root disk. No `Output`, as it decides the order of rebuilds. @default 1 */
  readonly generation: number;
  /** Refuse to delete or rebuild the machine. No `Output`, as it is a resource option too. @default false */
  readonly protect: boolean;
  /** The name of an existing VM to take over, untouched. A change is refused. @default none */
  readonly adopt?: string;
  /** One of the host's `pools`, for the root disk and data disks that name none. A change moves them, with a restart. @default none: the host's own storage */
  readonly pool?: string;
  /** PCI devices of the host, such as `0000:01:00.0`. A change restarts the machine. @default none */
  readonly pci?: readonly string[];
  /** USB devices of the host, by vendor and product, such as `1a86:7523`. A change restarts the machine. @default none */
  readonly usb?: readonly string[];
  /** Folders of a KVM host that the guest mounts, by name. A change restarts the machine, unless only of `mount`. @default none */
  readonly shares?: Readonly<Record<string, Share>>;
  /** An emulated TPM 2.0, on KVM. A change restarts the machine. @default none */
  readonly tpm?: boolean;
  /** Needs UEFI. A change restarts the machine, and on KVM resets its firmware's variables. @default none: it is off */
  readonly secureBoot?: boolean;
  /** A screen on a KVM host's loopback. A change restarts the machine. @default none */
  readonly screen?: "none" | "vnc" | "spice";
  /** The path of an ISO on the host, which is never erased. A change restarts the machine. @default none */
  readonly cdrom?: string;
  /** Fragments of XML to merge into the libvirt domain. A change restarts the machine. @default none */
  readonly domainXml?: readonly string[];
  /** Keys to set in the VMX on ESXi. A change restarts the machine. @default none */
  readonly vmx?: Readonly<Record<string, string>>;
}

export type ChangeCost = "nothing" | "restart" | "growth" | "move" | "rebuild" | "erasure" | "refusal";

export type DeviceType = "pciAddresses" | "usbIds" | "shares" | "isoPath" | "xmlFragments" | "vmxKeys";

/** Sizes are in MiB and durations in seconds. A stack file writes both with a unit. */
export type FieldType =
  | "flag"
  | "text"
  | "size"
  | "duration"
  | DeviceType
  | { readonly min: number; readonly max: number }
  | readonly string[];

export interface MachineField<Value = unknown> {
  /** Its key in a stack file, if that is another. */
  readonly key?: string;
  readonly type: FieldType;
  /** Stacks that leave a field out depend on this, so it may never change. */
  readonly default: Value;
  readonly change: ChangeCost;
  /** The hypervisor holds it, so it is part of the plan that a driver gets. */
  readonly inPlan?: true;
  /** It puts something into the VM that is taken out again when the field leaves. */
  readonly device?: true;
  readonly about: string;
}

const DEVICE = { default: undefined, change: "restart", inPlan: true, device: true } as const;

/** The stack file's schema, the components' arguments, the plugin's plan and diff, and the reference all come from this. */
export const MACHINE_FIELDS = {
  cpus: { type: { min: 1, max: 1024 }, default: 2, change: "restart", inPlan: true, about: "Virtual CPUs." },
  memoryMiB: { key: "memory", type: "size", default: 2048, change: "restart", inPlan: true, about: "Its memory." },
  diskMiB: { key: "disk", type: "size", default: 20480, change: "growth", inPlan: true, about: "The root disk." },
  firmware: {
    type: ["bios", "uefi"],
    default: "bios",
    change: "rebuild",
    inPlan: true,
    about: "How it boots; arm64 has only `uefi`.",
  },
  arch: {
    type: ["amd64", "arm64"],
    default: "amd64",
    change: "rebuild",
    inPlan: true,
    about: "Its processor, which must be its image's.",
  },
  userData: {
    type: "text",
    default: undefined,
    change: "rebuild",
    about: "A cloud-config, script, MIME message or Jinja template, or the path of one.",
  },
  autostart: { type: "flag", default: true, change: "nothing", inPlan: true, about: "Start with the host." },
  power: { type: ["on", "off"], default: "on", change: "nothing", inPlan: true, about: "Whether it runs." },
  wait: {
    type: "flag",
    default: true,
    change: "nothing",
    about: "Wait until cloud-init has finished and SSH answers.",
  },
  bootTimeoutSeconds: {
    key: "bootTimeout",
    type: "duration",
    default: 600,
    change: "nothing",
    about: "How long to wait for that.",
  },
  generation: { type: { min: 0, max: 1e6 }, default: 1, change: "erasure", about: "The number of its root disk." },
  protect: { type: "flag", default: false, change: "nothing", about: "Refuse to delete or rebuild the machine." },
  adopt: {
    type: "text",
    default: undefined,
    change: "refusal",
    about: "Take over the existing VM of this name, untouched.",
  },
  pool: {
    type: "text",
    default: undefined,
    change: "move",
    about: "One of the host's `pools`, for the root disk and data disks that name none.",
  },
  pci: { ...DEVICE, type: "pciAddresses", about: "PCI devices of the host, such as `0000:01:00.0`." },
  usb: { ...DEVICE, type: "usbIds", about: "USB devices of the host, by vendor and product, such as `1a86:7523`." },
  shares: { ...DEVICE, type: "shares", about: "KVM: folders of the host that the guest mounts, by name." },
  tpm: { ...DEVICE, type: "flag", about: "KVM: an emulated TPM 2.0." },
  secureBoot: { ...DEVICE, type: "flag", about: "Boot only signed code. It needs `firmware: uefi`." },
  screen: { ...DEVICE, type: ["none", "vnc", "spice"], about: "KVM: a screen on the host's loopback alone." },
  cdrom: { ...DEVICE, type: "isoPath", about: "The path of an ISO on the host. It is never erased." },
  domainXml: { ...DEVICE, type: "xmlFragments", about: "KVM: fragments of XML to merge into the domain." },
  vmx: { ...DEVICE, type: "vmxKeys", about: "ESXi: keys to set in the VMX." },
} as const satisfies { readonly [Name in FieldName]: MachineField<MachineSettings[Name]> };

export type FieldName = keyof MachineSettings;

/** The names of the fields whose row has these entries. */
export type FieldsWith<Row> = {
  [Name in FieldName]: (typeof MACHINE_FIELDS)[Name] extends Row ? Name : never;
}[FieldName];

export const FIELD_ROWS = Object.entries(MACHINE_FIELDS) as [FieldName, MachineField][];

export type DeviceField = FieldsWith<{ device: true }>;
export type DeviceSettings = Pick<MachineSettings, DeviceField>;
export const DEVICE_FIELDS = FIELD_ROWS.flatMap(([name, { device }]) => (device ? (name as DeviceField) : []));

/** `false`, `none` and an empty list or map say the same as no value. */
export function isInUse(value: DeviceSettings[DeviceField]): boolean {
  return typeof value === "object" ? Object.keys(value).length > 0 : Boolean(value) && value !== "none";
}

/** What a stack file calls an argument. */
export function stackKeyOf(argument: string): string {
  return FIELD_ROWS.find(([name]) => name === argument)?.[1].key ?? argument;
}

/** The plain fields among some arguments, each with its default where it is left out. */
export function withDefaults(given: Partial<MachineSettings>): MachineSettings {
  const own = { ...given, firmware: given.firmware ?? (given.arch === "arm64" ? "uefi" : undefined) };
  return Object.fromEntries(
    FIELD_ROWS.map(([name, row]) => [name, own[name] ?? row.default]),
  ) as unknown as MachineSettings;
}
