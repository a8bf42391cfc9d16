/** Describes a libvirt domain in a machine's terms. */
import { basename } from "node:path/posix";
import { basicDrift, bootDiskOf, cpusOf, disksOf, type DomainDisk, isDataDiskAt } from "../libvirt/hardware";
import { memoryMiBOf } from "../libvirt/hardware";
import { markOf } from "../libvirt/mark";
import { attachmentTo } from "../libvirt/wiring";
import type { Architecture } from "../names";
import { own } from "../objects";
import { MIB } from "../sizes";
import { attributeAt, type Element, select, textAt } from "../xml";
import * as found from "./found";
import { otherDevicesOf } from "./libvirt-devices";

const ARCHITECTURES: Readonly<Record<string, Architecture>> = { x86_64: "amd64", i686: "amd64", aarch64: "arm64" };

export interface DiskFacts {
  /** A pool's volume has its whole path here. */
  readonly path?: string;
  readonly bytes?: number;
  /** The files that it is built on. */
  readonly backing?: readonly string[];
  /** The other VMs that have it. */
  readonly sharedWith?: readonly string[];
}

export interface DomainFacts {
  readonly definition: Element;
  /** What runs now. */
  readonly live?: Element;
  readonly persistent: boolean;
  readonly paused: boolean;
  readonly autostart: boolean;
  factsOf(disk: DomainDisk): DiskFacts;
  /** Why no machine could be plugged in there. */
  faultOf(wiring: found.Wiring): string | undefined;
}

export function describeDomain(facts: DomainFacts): found.FoundVm {
  const { definition, live, autostart } = facts;
  const leftovers: string[] = [];
  const arch = own(ARCHITECTURES, attributeAt(definition, "os/type", "arch") ?? "");
  const isUefi =
    attributeAt(definition, "os", "firmware") === "efi" || attributeAt(definition, "os/loader", "type") === "pflash";
  const hardware: found.FoundHardware = {
    cpus: cpusOf(definition),
    memoryMiB: memoryMiBOf(definition),
    arch: arch ?? "amd64",
    firmware: isUefi || arch === "arm64" ? "uefi" : "bios",
    power: live ? "on" : "off",
    autostart,
    ...describeDisks(facts, leftovers),
    ...describeNics(facts, leftovers),
  };
  const files = disksOf(definition).flatMap((disk) => {
    const { path, backing = [] } = facts.factsOf(disk);
    return [path ?? [], backing, disk.backing].flat();
  });
  const networks = select(definition, "devices/interface/source").flatMap((each) => each.getAttribute("network") ?? []);
  return {
    vmName: textAt(definition, "name") ?? "",
    id: textAt(definition, "uuid") ?? "",
    mark: markOf(definition),
    hardware,
    obstacle: arch ? obstacleOf(facts, hardware) : "its processor is neither amd64 nor arm64",
    leftovers: [...leftovers, ...otherDevicesOf(definition)],
    needs: [
      ...[...files, textAt(definition, "os/kernel") ?? [], textAt(definition, "os/initrd") ?? []]
        .flat()
        .map((path) => found.need("file", path)),
      ...disksOf(definition).flatMap(({ pool, path }) => (pool ? found.need("volume", `${pool}/${path}`) : [])),
      ...networks.map((name) => found.need("network", name)),
    ],
  };
}

function obstacleOf({ persistent, paused, live }: DomainFacts, hardware: found.FoundHardware): string | undefined {
  if (!persistent) return "it is transient, so it cannot keep a mark. Define it first, with virsh define";
  if (paused) return found.PAUSED;
  const nics = hardware.nics.map(({ mac, wiring }) => ({ mac, attachment: attachmentTo(wiring) }));
  if (!live || basicDrift(live, { ...hardware, nics }).length === 0) return undefined;
  return "it runs with other hardware than it is defined with, and Keelson would restart it. Shut it down once first";
}

function describeDisks(facts: DomainFacts, leftovers: string[]): Pick<found.FoundHardware, "diskMiB" | "dataDisks"> {
  const all = disksOf(facts.definition);
  const hard = all.filter(({ role }) => role === "system" || role === "data");
  const order = ({ element }: DomainDisk): number => Number(attributeAt(element, "boot", "order") ?? 1e9);
  const [root] = hard.filter(({ role }) => role === "system").sort((a, b) => order(a) - order(b));
  const sizeOf = (disk: DomainDisk): number => Math.floor((facts.factsOf(disk).bytes ?? 0) / MIB);
  const diskMiB = root ? sizeOf(root) : 0;
  if (diskMiB === 0) leftovers.push(found.NO_ROOT_SIZE);
  if (root && !bootDiskOf(facts.definition)) leftovers.push(found.NO_CERTAIN_ROOT);

  const dataDisks = hard.flatMap((disk) => {
    if (disk === root) return [];
    const { path, sharedWith = [] } = facts.factsOf(disk);
    const leave = (reason: string): [] => {
      leftovers.push(`the disk ${disk.target}${path ? ` (${path})` : ""}, which ${reason}`);
      return [];
    };
    if (!path?.startsWith("/") || (disk.pool && basename(path) !== disk.path)) return leave("has no path on the host");
    if (sharedWith.length > 0) return leave(`is attached to ${sharedWith.join(" and ")} too`);
    if (sizeOf(disk) === 0) return leave("could not be measured");
    if (disk.role === "data") return leave("was a data disk of another Keelson machine");
    if (all.filter((each) => isDataDiskAt(each, path)).length !== 1)
      return leave("cannot be told from another by name");
    return { slot: disk.target, path, sizeMiB: sizeOf(disk) };
  });
  return { diskMiB: diskMiB || found.UNKNOWN_SIZE_MIB, dataDisks };
}

function describeNics(facts: DomainFacts, leftovers: string[]): Pick<found.FoundHardware, "nics" | "hasNoOtherNics"> {
  const all = select(facts.definition, "devices/interface");
  const nics = all.flatMap((nic) => {
    const [mac = "", wiring] = [attributeAt(nic, "mac", "address"), wiringOf(nic)];
    const fault = wiring ? facts.faultOf(wiring) : `it is of the type ${nic.getAttribute("type")}`;
    if (!wiring || fault) {
      leftovers.push(`the NIC ${mac}: ${fault}`);
      return [];
    }
    if (!wiring.vlan && select(nic, "vlan").length > 0) leftovers.push(`the VLAN tags of the NIC ${mac}`);
    return { mac, wiring };
  });
  return { nics, hasNoOtherNics: nics.length === all.length };
}

/** What a NIC is plugged into, if a network of a stack can say it. */
export function wiringOf(nic: Element): found.Wiring | undefined {
  const [libvirtNetwork, bridge] = [attributeAt(nic, "source", "network"), attributeAt(nic, "source", "bridge")];
  if (libvirtNetwork) return { libvirtNetwork };
  if (nic.getAttribute("type") !== "bridge" || !bridge) return undefined;
  const [tag, another] = select(nic, "vlan/tag");
  const vlan = another || attributeAt(nic, "vlan", "trunk") === "yes" ? 0 : Number(tag?.getAttribute("id"));
  return { bridge, ...(vlan > 0 && { vlan }) };
}
