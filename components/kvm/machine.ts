import { UserError } from "../../core/errors";
import { FORWARDED_PORTS } from "../../core/machine-defaults";
import { stablePort } from "../../core/names";
import { KVM_DATA_DISK, KVM_DOMAIN, type KvmAttachment, type KvmPlacement } from "../../core/resources/kvm";
import type { GuestNic } from "../../core/resources/machine";
import { type NicInputs, VirtualMachine } from "../machine";
import type { MachineArgs } from "../machine-args";
import type { InputsOf } from "../resource";
import * as pulumi from "../sdk";
import type { KvmHost } from "./host";
import type { KvmImage } from "./image";
import type { KvmNetwork } from "./network";

export interface KvmNicArgs extends InputsOf<Omit<GuestNic, "network">> {
  readonly network: KvmNetwork;
  /** On a user-mode network: guest port to port on the host's 127.0.0.1. @default 22 and 6443, at stable ports */
  readonly ports?: Readonly<Record<string, number>>;
}

export interface KvmMachineArgs extends MachineArgs {
  /** Moving to another needs a rebuild. */
  readonly host: KvmHost;
  /** Another needs a rebuild. Only an adopted machine can do without. */
  readonly image: KvmImage | undefined;
  /** The first is the primary: SSH, default route and node address. Adding or removing one needs a restart. */
  readonly networks: readonly KvmNicArgs[];
}

const TYPES = { component: "keelson:kvm:KvmMachine", machine: KVM_DOMAIN, disk: KVM_DATA_DISK };

/** A libvirt domain with a copy-on-write root disk and a cloud-init seed. */
export class KvmMachine extends VirtualMachine<KvmPlacement, KvmAttachment> {
  constructor(name: string, args: KvmMachineArgs, options?: pulumi.ComponentResourceOptions) {
    const { host, image, networks } = args;
    if ([image, ...networks.map(({ network }) => network)].some((part) => part && part.host !== host)) {
      throw new UserError(`${name}: its image and networks must be on its own host, ${host.name}.`);
    }
    const nics = networks.map((nic, index) => nicInputs(args.renamedFrom ?? name, nic, index === 0));
    super(name, args, { types: TYPES, host, image: image?.base ?? { origin: "", path: "" }, nics }, options);
  }
}

function nicInputs(
  machine: string,
  { network, ports, ...guest }: KvmNicArgs,
  primary: boolean,
): NicInputs<KvmAttachment> {
  const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
  const always = primary ? FORWARDED_PORTS.map((port) => [port, stablePort(owner, machine, port)]) : [];
  return {
    ...guest,
    network: network.name,
    attachment: network.attachment,
    behindHost: network.mode !== "existing",
    ports: network.mode === "user" ? { ...Object.fromEntries(always), ...ports } : undefined,
  };
}
