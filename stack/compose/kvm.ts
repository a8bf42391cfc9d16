import { KvmHost } from "../../components/kvm/host";
import { KvmImage } from "../../components/kvm/image";
import { KvmMachine } from "../../components/kvm/machine";
import { KvmNetwork, type KvmNetworkArgs } from "../../components/kvm/network";
import { hostAddressOn } from "../../core/layout";
import { memoize } from "../../core/lazy";
import { required } from "../../core/objects";
import { kvmWiringOf } from "../resolve/networks";
import type { KvmHostSpec } from "../schema/kvm";
import type { ComposedHost, Composition } from "./composition";
import { imagesOnHost, partsOnHost } from "./placement";

/** Declares a KVM host. Its images and networks follow as its machines ask for them. */
export function composeHost(name: string, spec: KvmHostSpec, { stack, deployment }: Composition): ComposedHost {
  const { kind, uri, pool, pools, emulate, lost, maintenance, renamedFrom, serverId, ...ssh } = spec;
  const host = new KvmHost(name, {
    deployment,
    uri,
    ssh,
    poolPath: pool.path,
    pools,
    emulate,
    lost,
    maintenance,
    renamedFrom,
    serverId,
  });

  const image = imagesOnHost(stack, ({ name, source }) => source && new KvmImage(name, { host, source }));
  const network = memoize((networkName) => {
    const declared = required(stack.networks, networkName);
    const { mode, subnet, mtu, adopt } = declared;
    const args = {
      host,
      mode,
      ...kvmWiringOf(declared, name),
      subnet,
      hostAddress: hostAddressOn(declared),
      mtu,
      adopt,
    };
    return new KvmNetwork(networkName, args as KvmNetworkArgs);
  });

  return {
    host,
    place: (machine, args) => new KvmMachine(machine.name, { ...args, host, ...partsOnHost(machine, image, network) }),
  };
}
