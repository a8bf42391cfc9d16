import { sameValue } from "../objects";
import { append, attributeAt, type Element, remove, select, tag, textAt } from "../xml";
import * as devices from "./devices";

/** The parts of a domain that change in place. */
export interface Hardware {
  readonly cpus: number;
  readonly memoryMiB: number;
  readonly nics: readonly devices.Plug[];
  readonly dataDisks: readonly { readonly path: string }[];
}

export interface DomainDisk {
  readonly target: string;
  /** Nothing for a disk that is no file, block device or pool volume. */
  readonly path: string | undefined;
  /** Set when `path` is the name of a volume in this pool. */
  readonly pool: string | undefined;
  readonly role: "root" | "seed" | "data" | "other";
  readonly element: Element;
}

export function cpusOf(domain: Element): number {
  return Number(attributeAt(domain, "vcpu", "current") ?? textAt(domain, "vcpu"));
}

/** libvirt always answers in KiB. */
export function memoryMiBOf(domain: Element): number {
  return Math.round(Number(textAt(domain, "memory")) / 1024);
}

/** The root is the disk that boots first. Data disks are those that we attached. */
export function disksOf(domain: Element): DomainDisk[] {
  const all = select(domain, "devices/disk");
  const hard = all.filter((element) => element.getAttribute("device") === "disk");
  const root = hard.find((element) => attributeAt(element, "boot", "order") === "1") ?? hard[0];
  return all.map((element) => {
    const source = (name: string): string | undefined => attributeAt(element, "source", name);
    const serial = textAt(element, "serial") ?? "";
    const ours = serial === devices.SEED_SERIAL ? "seed" : serial.startsWith("keelson-") ? "data" : undefined;
    return {
      element,
      target: attributeAt(element, "target", "dev") ?? "",
      path: source("file") ?? source("dev") ?? source("volume"),
      pool: source("pool"),
      role: ours ?? (element === root ? "root" : "other"),
    };
  });
}

/** Where a domain is not as wanted. */
export function hardwareDrift(domain: Element, wanted: Hardware): (keyof Hardware)[] {
  const attached = disksOf(domain).filter(({ role }) => role === "data");
  const paths = (disks: readonly { path: string | undefined }[]): unknown => disks.map(({ path }) => path).sort();
  const same = {
    cpus: cpusOf(domain) === wanted.cpus,
    memoryMiB: memoryMiBOf(domain) === wanted.memoryMiB,
    nics: sameValue(devices.plugKeysOf(domain).sort(), wanted.nics.map(devices.plugKey).sort()),
    dataDisks: sameValue(paths(attached), paths(wanted.dataDisks)),
  };
  return (Object.keys(same) as (keyof Hardware)[]).filter((key) => !same[key]);
}

/** Edits a definition to have this hardware. Everything else in it stays, such as a device that was added by hand. */
export function fitHardware(domain: Element, wanted: Hardware): void {
  const drift = hardwareDrift(domain, wanted);
  if (drift.includes("cpus")) {
    remove([...select(domain, "vcpu"), ...select(domain, "vcpus"), ...select(domain, "cpu/topology")]);
    append(domain, tag("vcpu", {}, String(wanted.cpus)));
  }
  if (drift.includes("memoryMiB")) {
    remove([...select(domain, "memory"), ...select(domain, "currentMemory")]);
    append(domain, tag("memory", { unit: "KiB" }, String(wanted.memoryMiB * 1024)));
  }
  const holder = select(domain, "devices")[0] ?? append(domain, tag("devices"));
  if (drift.includes("nics")) fitNics(domain, holder, wanted.nics);
  if (drift.includes("dataDisks"))
    fitDataDisks(
      domain,
      holder,
      wanted.dataDisks.map(({ path }) => path),
    );
}

const DEVICE_MARGIN = "\n    ";

function fitNics(domain: Element, holder: Element, nics: readonly devices.Plug[]): void {
  const wanted = nics.map(devices.plugKey);
  remove(select(holder, "interface").filter((element) => !wanted.includes(devices.interfaceKey(element))));
  remove(devices.userNicElements(domain));
  const present = devices.plugKeysOf(domain);
  for (const nic of nics.filter((plug) => !present.includes(devices.plugKey(plug)))) {
    const element = devices.interfaceTag(nic);
    if (element) append(holder, element, DEVICE_MARGIN);
    else {
      const namespace = { "xmlns:qemu": devices.QEMU_NAMESPACE };
      const line = select(domain, "qemu:commandline")[0] ?? append(domain, tag("qemu:commandline", namespace));
      for (const value of devices.userNicArguments(nic))
        append(line, tag("qemu:arg", { ...namespace, value }), DEVICE_MARGIN);
      // libvirt looks for the namespace on the root element.
      domain.setAttributeNS("http://www.w3.org/2000/xmlns/", "xmlns:qemu", devices.QEMU_NAMESPACE);
    }
  }
}

function fitDataDisks(domain: Element, holder: Element, paths: readonly string[]): void {
  const unwanted = disksOf(domain).filter(({ role, path }) => role === "data" && !paths.includes(path ?? ""));
  remove(unwanted.map(({ element }) => element));
  for (const path of paths) {
    const disks = disksOf(domain);
    if (disks.some((disk) => disk.path === path)) continue;
    let index = 1;
    while (disks.some(({ target }) => target === targetName(index))) index++;
    append(holder, devices.dataDiskTag(path, targetName(index)), DEVICE_MARGIN);
  }
}

/** vda to vdz, then vdaa and so on. */
function targetName(index: number): string {
  const letter = (position: number): string => String.fromCharCode(97 + position);
  return `vd${index < 26 ? "" : letter(Math.floor(index / 26) - 1)}${letter(index % 26)}`;
}
