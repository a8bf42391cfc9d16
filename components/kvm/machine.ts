import { forwardedPorts } from "../../core/guest-login";
import type { CatalogueName } from "../../core/images/catalogue";
import type { KvmAttachment, KvmPlacement } from "../../core/resources/kvm";
import { imageAndArch } from "../image-source";
import { VirtualMachine } from "../machine";
import type { MachineArgs, NicArgs } from "../machine-args";
import { asNic } from "../machine-parts";
import type { Plain } from "../resource";
import * as pulumi from "../sdk";
import type { KvmHost } from "./host";
import { KvmImage } from "./image";
import type { KvmNetwork } from "./network";

export interface KvmNicArgs extends NicArgs<KvmNetwork> {
  /** On a user-mode network: guest port to port on the host's 127.0.0.1. They decide the way in, and a change needs a restart. @default 22 and 6443, at stable ports */
  readonly ports?: Plain<Readonly<Record<string, number>>>;
}

export interface KvmMachineArgs extends MachineArgs {
  /** Another needs `movedFrom`, or a rebuild. */
  readonly host: Plain<KvmHost>;
  /** An image on its host, or a name from the catalogue. Another needs a rebuild. Only an adopted machine can do without. */
  readonly image: Plain<KvmImage | CatalogueName | undefined>;
  /** The first is the primary: SSH, default route and node address. Adding or removing one needs a restart. */
  readonly networks: Plain<readonly (KvmNetwork | KvmNicArgs)[]>;
}

/** A libvirt domain with a copy-on-write root disk and a cloud-init seed. */
export class KvmMachine extends VirtualMachine<KvmPlacement, KvmAttachment> {
  constructor(name: string, args: KvmMachineArgs, options?: pulumi.ComponentResourceOptions) {
    const { host, networks } = args;
    const { image, arch } = imageAndArch(name, args, KvmImage);
    const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
    const nics = networks.map(asNic<KvmNicArgs>).map((nic, index) => {
      const { mode, behindHost } = nic.network;
      const ports = index === 0 ? forwardedPorts(owner, args.renamedFrom ?? name, nic.ports) : { ...nic.ports };
      return { ...nic, behindHost, ports: mode === "user" ? ports : undefined };
    });
    super(name, { ...args, arch }, { kind: "kvm", host, image, nics }, options);
  }
}
