import { ESXI_SWITCH, type EsxiNetworkOutputs, type EsxiSwitchInputs } from "../../core/resources/esxi";
import { declareResource } from "../resource";
import * as pulumi from "../sdk";
import type { EsxiHost } from "./host";

export interface EsxiSwitchArgs {
  readonly host: EsxiHost;
  /** Physical NICs that no other vSwitch has, such as vmnic1. @default none, which isolates the switch */
  readonly uplinks?: readonly string[];
  /** @default 1500 */
  readonly mtu?: number;
  /** Take over a vSwitch of this name that another deployment made. @default false */
  readonly adopt?: boolean;
}

/** A standard vSwitch of the stack's own. `name` is its name on the host, of at most 31 bytes. */
export class EsxiSwitch extends pulumi.ComponentResource {
  readonly resource: pulumi.Resource;

  constructor(
    readonly name: string,
    { host, uplinks = [], mtu = 1500, adopt = false }: EsxiSwitchArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:esxi:EsxiSwitch", nameOn(host, name), {}, { parent: host, ...options });
    const { deployment, placement, provider } = host;
    const inputs = { deploymentId: deployment.deploymentId, datastore: placement.datastore, name, uplinks, mtu, adopt };
    this.resource = declareResource<EsxiSwitchInputs, EsxiNetworkOutputs>(
      { type: ESXI_SWITCH, name: nameOn(host, name), inputs, outputs: [] },
      { parent: this, provider },
    );
    this.registerOutputs();
  }
}

/** The resource name of something that a host calls `name`. A URN is split at colons. */
export function nameOn(host: EsxiHost, name: string): string {
  return `${host.name}/${name.replace(/[%:]/g, encodeURIComponent)}`;
}
