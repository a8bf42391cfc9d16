import { imageOrigin, type ImageSource } from "../../core/resources/image";
import { type BaseImageInputs, type BaseImageOutputs, KVM_BASE_IMAGE } from "../../core/resources/kvm";
import type { BaseImage } from "../../core/resources/machine";
import { declareResource, type InputsOf } from "../resource";
import * as pulumi from "../sdk";
import type { KvmHost } from "./host";

export interface KvmImageArgs {
  readonly host: KvmHost;
  /** Machines that exist stay on the contents that they were built from. */
  readonly source: ImageSource;
}

/** A verified base image in a host's pool, stored by digest and shared with other stacks. */
export class KvmImage extends pulumi.ComponentResource {
  readonly host: KvmHost;
  readonly base: InputsOf<BaseImage>;

  constructor(name: string, { host, source }: KvmImageArgs, options?: pulumi.ComponentResourceOptions) {
    super("keelson:kvm:KvmImage", `${host.name}/${name}`, {}, { parent: host, ...options });
    const { deployment, placement, provider } = host;
    const inputs = {
      ...host.sharedInputs,
      deploymentId: deployment.deploymentId,
      host: host.name,
      folder: placement.folder,
      name,
      image: deployment.pinImage(source),
    };
    const { path } = declareResource<BaseImageInputs, BaseImageOutputs>(
      { type: KVM_BASE_IMAGE, name: `${host.name}/${name}`, inputs, outputs: ["path"] },
      { parent: this, provider },
    );
    this.host = host;
    this.base = { origin: imageOrigin(source), path };
    this.registerOutputs();
  }
}
