import type { ResolvedNic, ResolvedVm } from "../model";

type PluggedNic<Network> = Omit<ResolvedNic, "network" | "mac" | "fixedMac"> & { network: Network; mac?: string };

/** A machine's image and NICs, with their names replaced by the components on its host. */
export function partsOnHost<Image, Network>(
  machine: ResolvedVm,
  image: (name: string) => Image,
  network: (name: string) => Network,
): { image: Image | undefined; networks: PluggedNic<Network>[] } {
  return {
    image: machine.image ? image(machine.image) : undefined,
    networks: machine.nics.map(({ network: name, mac, fixedMac, ...settings }) => ({
      ...settings,
      network: network(name),
      // A derived MAC is left to the machine, which keeps the one that it was made with through renames.
      mac: fixedMac ? mac : undefined,
    })),
  };
}
