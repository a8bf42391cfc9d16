import { nameOnHost } from "../../core/names";
import * as esxi from "../../core/resources/esxi";
import { declareResource, resolved } from "../resource";
import * as pulumi from "../sdk";
import type { EsxiHost } from "./host";
import { EsxiSwitch, nameOn } from "./switch";

interface ExistingPortGroup {
  readonly kind: "existing";
  /** It is used as it is, and never altered. */
  readonly portGroup: pulumi.Input<string>;
}

interface OwnPortGroup {
  readonly kind: "own";
  /** One of the stack's own, or the name of one that exists. That one gains the port group, and is not altered. */
  readonly vswitch: EsxiSwitch | string;
  /** Under a new name, machines restart to move to it. @default <stack>-<network> */
  readonly portGroup?: string;
  /** 0 is untagged, and 4095 passes every tag to the guest. @default 0 */
  readonly vlan?: number;
  /** @default the vSwitch's */
  readonly security?: esxi.SecurityPolicy;
  /** Take over a port group of this name that another deployment made. @default false */
  readonly adopt?: boolean;
}

export type EsxiNetworkArgs = { readonly host: EsxiHost } & (ExistingPortGroup | OwnPortGroup);

/** A port group on one host. One that Keelson makes is made before its machines, and removed after them. */
export class EsxiNetwork extends pulumi.ComponentResource {
  readonly host: EsxiHost;
  readonly attachment: pulumi.Output<esxi.EsxiAttachment>;

  constructor(
    readonly name: string,
    args: EsxiNetworkArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:esxi:EsxiNetwork", `${args.host.name}/${name}`, {}, { parent: args.host, ...options });
    this.host = args.host;
    this.attachment = resolved<esxi.EsxiAttachment>({
      portGroup: args.kind === "own" ? this.declare(args) : args.portGroup,
    });
    this.registerOutputs();
  }

  private declare({ vswitch, portGroup, vlan = 0, security = {}, adopt = false }: OwnPortGroup): pulumi.Output<string> {
    const { deployment, placement, provider } = this.host;
    const name = portGroup ?? nameOnHost({ project: pulumi.getProject(), stack: pulumi.getStack() }, this.name);
    const own = vswitch instanceof EsxiSwitch;
    const place = { deploymentId: deployment.deploymentId, datastore: placement.datastore };
    const inputs = { ...place, name, vswitch: own ? vswitch.name : vswitch, vlan, security, adopt };
    const group = declareResource<esxi.EsxiPortGroupInputs, esxi.EsxiNetworkOutputs>(
      { type: esxi.ESXI_PORT_GROUP, name: nameOn(this.host, name), inputs, outputs: [] },
      { parent: this, provider, dependsOn: own ? vswitch.resource : [] },
    );
    // A URN is known in preview, and carries the dependency.
    return group.urn.apply(() => name);
  }
}
