import { KVM_NETWORK, type KvmAttachment, type NetworkInputs, type NetworkOutputs } from "../../core/resources/kvm";
import { declareResource, resolved } from "../resource";
import * as pulumi from "../sdk";
import type { KvmHost } from "./host";

interface OwnNetworkArgs {
  /** @default the subnet's first address */
  readonly hostAddress?: string;
  readonly mtu?: number;
  /** Take over a network that has this one's name on the host, `<stack>-<name>`, as it is. */
  readonly adopt?: boolean;
}

export type KvmNetworkArgs = { readonly host: KvmHost } & (
  | { readonly mode: "existing"; readonly bridge: pulumi.Input<string> }
  | ({ readonly mode: "nat"; readonly subnet: string } & OwnNetworkArgs)
  | ({ readonly mode: "isolated"; readonly subnet?: string } & OwnNetworkArgs)
  | { readonly mode: "user" }
);

/** A network on one host. Only `nat` and `isolated` make anything there. */
export class KvmNetwork extends pulumi.ComponentResource {
  readonly host: KvmHost;
  readonly mode: KvmNetworkArgs["mode"];
  readonly attachment: pulumi.Output<KvmAttachment>;

  constructor(
    readonly name: string,
    args: KvmNetworkArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:kvm:KvmNetwork", `${args.host.name}/${name}`, {}, { parent: args.host, ...options });
    this.host = args.host;
    this.mode = args.mode;
    this.attachment = this.declare(args);
    this.registerOutputs();
  }

  private declare(args: KvmNetworkArgs): pulumi.Output<KvmAttachment> {
    if (args.mode === "user") return resolved<KvmAttachment>({ kind: "user" });
    if (args.mode === "existing") return resolved<KvmAttachment>({ kind: "bridge", bridge: args.bridge });
    const { host, mode, subnet, hostAddress, mtu, adopt } = args;
    const inputs = {
      ...host.sharedInputs,
      deploymentId: host.deployment.deploymentId,
      name: this.name,
      mode,
      subnet,
      hostAddress,
      mtu,
      adopt,
    };
    const { networkName } = declareResource<NetworkInputs, NetworkOutputs>(
      { type: KVM_NETWORK, name: `${host.name}/${this.name}`, inputs, outputs: ["networkName"] },
      { parent: this, provider: host.provider, dependsOn: host.pool },
    );
    return resolved<KvmAttachment>({ kind: "network", network: networkName });
  }
}
