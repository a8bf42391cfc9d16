import type * as pulumi from "@pulumi/pulumi";
import { UserError } from "../../core/errors";
import { ESXI_DISK, ESXI_VM, type EsxiAttachment, type EsxiPlacement } from "../../core/resources/esxi";
import type { GuestNic } from "../../core/resources/machine";
import { VirtualMachine } from "../machine";
import type { MachineArgs } from "../machine-args";
import type { InputsOf } from "../resource";
import type { EsxiHost } from "./host";
import type { EsxiImage } from "./image";
import type { EsxiNetwork } from "./network";

export interface EsxiNicArgs extends InputsOf<Omit<GuestNic, "network">> {
  readonly network: EsxiNetwork;
}

export interface EsxiMachineArgs extends MachineArgs {
  /** Moving to another needs a rebuild. */
  readonly host: EsxiHost;
  /** Another needs a rebuild. Only an adopted machine can do without. */
  readonly image: EsxiImage | undefined;
  /** Up to ten. The first is the primary: SSH, default route and node address. Adding or removing one needs a restart. */
  readonly networks: readonly EsxiNicArgs[];
}

const TYPES = { component: "keelson:esxi:EsxiMachine", machine: ESXI_VM, disk: ESXI_DISK };

/** A VM with a thin copy of its base's disk, set up by cloud-init through guestinfo. */
export class EsxiMachine extends VirtualMachine<EsxiPlacement, EsxiAttachment> {
  constructor(name: string, args: EsxiMachineArgs, options?: pulumi.ComponentResourceOptions) {
    const { host, image, networks } = args;
    if ([image, ...networks.map(({ network }) => network)].some((part) => part && part.host !== host)) {
      throw new UserError(`${name}: its image and networks must be on its own host, ${host.name}.`);
    }
    const nics = networks.map(({ network, ...guest }) => ({
      ...guest,
      network: network.name,
      attachment: network.attachment,
    }));
    super(name, args, { types: TYPES, host, image: image?.base ?? { origin: "", path: "" }, nics }, options);
  }
}
