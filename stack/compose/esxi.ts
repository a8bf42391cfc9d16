import { EsxiHost } from "../../components/esxi/host";
import { EsxiImage } from "../../components/esxi/image";
import { EsxiMachine } from "../../components/esxi/machine";
import { EsxiNetwork } from "../../components/esxi/network";
import { EsxiSwitch } from "../../components/esxi/switch";
import { memoize } from "../../core/lazy";
import { required } from "../../core/objects";
import { ownSwitch, portGroupOf, switchOf } from "../resolve/esxi";
import { forHost } from "../model";
import type { EsxiHostSpec } from "../schema/esxi";
import type { ComposedHost, Composition } from "./composition";
import { imagesOnHost, partsOnHost } from "./placement";

/** Declares an ESXi host. Its images, vSwitches and port groups follow as its machines ask for them. */
export function composeHost(name: string, spec: EsxiHostSpec, { stack, deployment }: Composition): ComposedHost {
  const { kind, address, datastore, pools, lost, maintenance, renamedFrom, serverId, ...ssh } = spec;
  const host = new EsxiHost(name, {
    deployment,
    address,
    ssh,
    datastore,
    pools,
    lost,
    maintenance,
    renamedFrom,
    serverId,
  });

  const image = imagesOnHost(stack, ({ name, spec: { vm }, source: disk }) => {
    const source = vm ? ({ kind: "vm", name: vm } as const) : disk;
    return source && new EsxiImage(name, { host, source });
  });
  const vswitch = memoize((switchName) => {
    const own = ownSwitch(stack, switchName);
    return own ? new EsxiSwitch(switchName, { host, ...own }) : switchName;
  });
  const network = memoize((networkName) => {
    const declared = required(stack.networks, networkName);
    const portGroup = portGroupOf(stack, networkName, declared, name) ?? "";
    const on = switchOf(stack, networkName, declared);
    if (on === undefined) return new EsxiNetwork(networkName, { host, kind: "existing", portGroup });
    const { security, adopt } = declared;
    const vlan = forHost(declared.vlan, name);
    return new EsxiNetwork(networkName, { host, kind: "own", vswitch: vswitch(on), portGroup, vlan, security, adopt });
  });

  return {
    host,
    place: (machine, args) => new EsxiMachine(machine.name, { ...args, host, ...partsOnHost(machine, image, network) }),
  };
}
