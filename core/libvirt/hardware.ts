import { basename } from "node:path/posix";
import { type HardwarePart, type MachineHardware, partsThatDiffer } from "../machine-hardware";
import { append, attributeAt, type Element, remove, select, tag, textAt } from "../xml";
import * as devices from "./devices";
import { freeTarget } from "./disk-targets";
import { type Fittings, fittingsDrift, lackedFittings } from "./fittings";
import { fitNics, nicsMatch } from "./nic-fit";
import { refit, targetsOf } from "./refit";
import type { Plug } from "./nics";
import { diskSerial } from "./volumes";

/** The parts of a domain that change in place. */
export type Hardware = MachineHardware<Plug> & Fittings;

export interface DomainDisk {
  readonly target: string;
  /** Nothing for a disk that is no file, block device or pool volume. */
  readonly path: string | undefined;
  /** Set when `path` is the name of a volume in this pool. */
  readonly pool: string | undefined;
  readonly serial: string | undefined;
  /** The backing files that the definition names. */
  readonly backing: readonly string[];
  /** A `system` disk is any hard disk that Keelson did not attach as a seed or for data. */
  readonly role: "system" | "seed" | "data" | "removable";
  readonly element: Element;
}

export function cpusOf(domain: Element): number {
  return Number(attributeAt(domain, "vcpu", "current") ?? textAt(domain, "vcpu"));
}

/** libvirt always answers in KiB, and gives a guest that it starts the next whole MiB. */
export function memoryMiBOf(domain: Element): number {
  return Math.ceil(Number(textAt(domain, "memory")) / 1024);
}

export function disksOf(domain: Element): DomainDisk[] {
  return select(domain, "devices/disk").map((element) => {
    const source = (name: string): string | undefined => attributeAt(element, "source", name);
    const serial = textAt(element, "serial");
    const ours = serial === devices.SEED_SERIAL ? "seed" : serial?.startsWith("keelson-") ? "data" : undefined;
    return {
      element,
      serial,
      target: attributeAt(element, "target", "dev") ?? "",
      path: source("file") ?? source("dev") ?? source("volume"),
      pool: source("pool"),
      backing: Array.from(element.getElementsByTagName("backingStore")).flatMap(
        (store) => attributeAt(store, "source", "file") ?? attributeAt(store, "source", "dev") ?? [],
      ),
      role: ours ?? (["disk", "lun"].includes(element.getAttribute("device") ?? "") ? "system" : "removable"),
    };
  });
}

/** The first system disk, unless another boots before it. */
export function bootDiskOf(domain: Element): DomainDisk | undefined {
  const disks = disksOf(domain).filter(({ role }) => role === "system");
  const order = (disk?: DomainDisk): number => Number(attributeAt(disk?.element, "boot", "order") ?? Infinity);
  return disks.some((disk) => order(disk) < order(disks[0])) ? undefined : disks[0];
}

/**
 * Whether this is the data disk that was made at `path`. A snapshot or a move changes its file, and not its serial.
 * One that came with an adopted VM has no serial of ours, so it is also known as a pool's volume, and under overlays.
 */
export function isDataDiskAt(disk: Pick<DomainDisk, "serial" | "path"> & Partial<DomainDisk>, path: string): boolean {
  const name = basename(path);
  if (disk.serial === diskSerial(name) || disk.path === path) return true;
  if (disk.role !== "system" || name.startsWith("keelson-")) return false;
  return (disk.pool !== undefined && disk.path === name) || disk.backing?.includes(path) === true;
}

export function retiredDisks(domain: Element, { retired = [], dataDisks }: Hardware): DomainDisk[] {
  return disksOf(domain).filter(
    (disk) =>
      retired.some((path) => isDataDiskAt(disk, path)) && !dataDisks.some(({ path }) => isDataDiskAt(disk, path)),
  );
}

/** The paths of the wanted data disks that the domain lacks. */
export function unattachedDisks(domain: Element | undefined, { dataDisks }: Hardware): string[] {
  const disks = domain ? disksOf(domain) : [];
  return dataDisks.map(({ path }) => path).filter((path) => !disks.some((disk) => isDataDiskAt(disk, path)));
}

/** Where a domain's processors, memory, NICs and data disks are not as wanted. */
export function basicDrift(domain: Element, wanted: Hardware): HardwarePart[] {
  return partsThatDiffer({
    cpus: cpusOf(domain) === wanted.cpus,
    memoryMiB: memoryMiBOf(domain) === wanted.memoryMiB,
    nics: nicsMatch(domain, wanted),
    dataDisks: retiredDisks(domain, wanted).length + unattachedDisks(domain, wanted).length === 0,
  });
}

/** Where a definition is not as wanted. */
export function hardwareDrift(domain: Element, wanted: Hardware): HardwarePart[] {
  return [...basicDrift(domain, wanted), ...fittingsDrift(domain, wanted)];
}

/** Edits a definition to have this hardware. Everything else in it stays, such as a device that was added by hand. */
export function fitHardware(domain: Element, wanted: Hardware): void {
  // A share that was defined under an older libvirt may have become able to be read-only since.
  const isLax = !wanted.lacksReadOnlyShares && lackedFittings(domain, { shares: wanted.shares }).length > 0;
  if (isLax || hardwareDrift(domain, wanted).length > 0) refit(domain, wanted, () => fitBasics(domain, wanted));
}

export function fitBasics(domain: Element, wanted: Hardware): void {
  const drift = basicDrift(domain, wanted);
  if (drift.includes("cpus")) {
    remove([...select(domain, "vcpu"), ...select(domain, "vcpus"), ...select(domain, "cpu/topology")]);
    append(domain, tag("vcpu", {}, String(wanted.cpus)));
  }
  if (drift.includes("memoryMiB")) {
    remove([...select(domain, "memory"), ...select(domain, "currentMemory")]);
    append(domain, tag("memory", { unit: "KiB" }, String(wanted.memoryMiB * 1024)));
  }
  const holder = select(domain, "devices")[0] ?? append(domain, tag("devices"));
  if (drift.includes("nics")) fitNics(domain, holder, wanted);
  if (drift.includes("dataDisks")) fitDataDisks(domain, holder, wanted);
}

/** Gives a new definition's data disks the files that they have in the former one, snapshots and moves included. */
export function carryDataDisks(domain: Element, former: Element): void {
  const olds = disksOf(former);
  for (const { element, serial, path = "" } of disksOf(domain).filter(({ role }) => role === "data")) {
    const old = (olds.find((disk) => disk.serial === serial) ?? olds.find((disk) => isDataDiskAt(disk, path)))?.element;
    if (!old) continue;
    element.setAttribute("type", old.getAttribute("type") ?? "file");
    for (const part of ["driver", "source", "backingStore"]) {
      remove(select(element, part));
      for (const node of select(old, part)) element.appendChild(node.cloneNode(true));
    }
  }
}

const DEVICE_MARGIN = "\n    ";

function fitDataDisks(domain: Element, holder: Element, wanted: Hardware): void {
  remove(retiredDisks(domain, wanted).map(({ element }) => element));
  for (const path of unattachedDisks(domain, wanted)) {
    append(holder, devices.dataDiskTag(path, freeTarget(holder, "vd", targetsOf(wanted))), DEVICE_MARGIN);
  }
}
