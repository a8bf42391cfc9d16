import { KvmHost } from "../../components/kvm/host";
import { KvmImage } from "../../components/kvm/image";
import { KvmMachine, type KvmNicArgs } from "../../components/kvm/machine";
import { KvmNetwork, type KvmNetworkArgs } from "../../components/kvm/network";
import { memoize } from "../../core/lazy";
import { required } from "../../core/objects";
import { forHost, type ResolvedNic } from "../model";
import { imageSourceOf } from "../resolve/images";
import { hostAddressOn } from "../resolve/networks";
import type { KvmHostSpec } from "../schema/kvm";
import type { Composition, PlaceMachine } from "./composition";

/** Declares a KVM host. Its images and networks follow as its machines ask for them. */
export function composeKvmHost(name: string, spec: KvmHostSpec, { stack, deployment }: Composition): PlaceMachine {
  const { kind, uri, pool, emulate, lost, ...ssh } = spec;
  const host = new KvmHost(name, { deployment, uri, ssh, poolPath: pool.path, emulate, lost });

  const image = memoize((imageName) => {
    const source = imageSourceOf(required(stack.images, imageName), "kvm");
    return source && new KvmImage(imageName, { host, source });
  });
  const network = memoize((networkName) => {
    const declared = required(stack.networks, networkName);
    const { mode, bridge, subnet, mtu, adopt } = declared;
    const args = {
      host,
      mode,
      bridge: forHost(bridge, name),
      subnet,
      hostAddress: hostAddressOn(declared),
      mtu,
      adopt,
    };
    return new KvmNetwork(networkName, args as KvmNetworkArgs);
  });
  const nic = ({ network: networkName, mac, fixedMac, ...settings }: ResolvedNic): KvmNicArgs => ({
    ...settings,
    network: network(networkName),
    // A derived MAC is left to the machine, which keeps the one that it was made with through renames.
    mac: fixedMac ? mac : undefined,
  });

  return (machine, args, options) => {
    const placed = {
      ...args,
      host,
      image: machine.image ? image(machine.image) : undefined,
      networks: machine.nics.map(nic),
    };
    return new KvmMachine(machine.name, placed, options);
  };
}
