import type * as pulumi from "@pulumi/pulumi";
import type { CatalogueName } from "../../core/images/catalogue";
import type { EsxiAttachment, EsxiPlacement } from "../../core/resources/esxi";
import { imageAndArch } from "../image-source";
import { VirtualMachine } from "../machine";
import type { MachineArgs, NicArgs } from "../machine-args";
import { asNic } from "../machine-parts";
import type { Plain } from "../resource";
import type { EsxiHost } from "./host";
import { EsxiImage } from "./image";
import type { EsxiNetwork } from "./network";

export type EsxiNicArgs = NicArgs<EsxiNetwork>;

export interface EsxiMachineArgs extends MachineArgs {
  /** Moving to another needs a rebuild. */
  readonly host: Plain<EsxiHost>;
  /** An image on its host, or a name from the catalogue. Another needs a rebuild. Only an adopted machine can do without. */
  readonly image: Plain<EsxiImage | CatalogueName | undefined>;
  /** Up to ten. The first is the primary: SSH, default route and node address. Adding or removing one needs a restart. */
  readonly networks: Plain<readonly (EsxiNetwork | EsxiNicArgs)[]>;
}

/** A VM with a thin copy of its base's disk, set up by cloud-init through guestinfo. */
export class EsxiMachine extends VirtualMachine<EsxiPlacement, EsxiAttachment> {
  constructor(name: string, args: EsxiMachineArgs, options?: pulumi.ComponentResourceOptions) {
    const { host, networks } = args;
    const { image, arch } = imageAndArch(name, args, EsxiImage);
    super(name, { ...args, arch }, { kind: "esxi", host, image, nics: networks.map(asNic<EsxiNicArgs>) }, options);
  }
}
