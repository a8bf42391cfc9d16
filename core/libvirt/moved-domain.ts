/** Edits to the definition of a domain that is being moved. */
import { basename } from "node:path/posix";
import { append, attributeAt, type Element, remove, select, tag, textAt } from "../xml";
import { isBlockPath } from "./block-pools";
import { cpuTag, type DomainFacts } from "./domain";
import { disksOf } from "./hardware";
import { interfaceKey, type Plug, plugKey } from "./nics";

/** libvirt names this file when someone tries to start the domain. */
const BAR = "/keelson-is-moving-this-machine-so-it-must-not-start";

export function isBarred(domain: Element): boolean {
  return textAt(domain, "os/kernel")?.startsWith(BAR) === true;
}

/** A domain whose kernel is missing cannot start, whoever asks. One that it had stays in the path. */
export function setBarred(domain: Element, barred: boolean): void {
  const own = (textAt(domain, "os/kernel") ?? "").replace(BAR, "");
  const kernel = (barred ? BAR : "") + own;
  remove(select(domain, "os/kernel"));
  for (const os of kernel ? select(domain, "os") : []) append(os, tag("kernel", {}, kernel), "\n    ");
}

/** Gives a disk its copy, which stands alone. It keeps its bus, address and serial, so the guest sees no change. */
export function repointDisk(domain: Element, target: string, path: string): void {
  const isBlock = isBlockPath(path);
  for (const { element, role } of disksOf(domain).filter((disk) => disk.target === target)) {
    element.setAttribute("type", isBlock ? "block" : "file");
    remove([...select(element, "source"), ...select(element, "backingStore")]);
    append(element, tag("source", isBlock ? { dev: path } : { file: path }), "\n      ");
    for (const driver of select(element, "driver")) {
      driver.setAttribute("type", isBlock || role === "seed" ? "raw" : "qcow2");
    }
  }
}

/** Plugs each NIC into its network on the new host. It keeps its model and slot, by which a guest may know it. */
export function replug(domain: Element, plugs: readonly Plug[]): void {
  for (const nic of select(domain, "devices/interface")) {
    const plug = plugs.find(({ mac }) => mac === attributeAt(nic, "mac", "address"));
    if (!plug || plug.attachment.kind === "user" || interfaceKey(nic) === plugKey(plug)) continue;
    const { attachment } = plug;
    nic.setAttribute("type", attachment.kind);
    remove([...select(nic, "source"), ...select(nic, "vlan"), ...select(nic, "virtualport")]);
    const source = attachment.kind === "bridge" ? { bridge: attachment.bridge } : { network: attachment.network };
    append(nic, tag("source", source), "\n      ");
  }
}

export interface NewHost extends Pick<DomainFacts, "accelerator" | "arch" | "consolePath" | "agentPath"> {
  /** The machine types that its QEMU has. */
  readonly machines: readonly string[];
}

/** Takes out of a definition all that names its old host's programs and files, but for its disks. */
export function rehost(domain: Element, host: NewHost): void {
  if (domain.getAttribute("type") !== host.accelerator) {
    domain.setAttribute("type", host.accelerator);
    remove(select(domain, "cpu"));
    append(domain, cpuTag(host));
  }
  for (const type of select(domain, "os/type")) {
    const machine = type.getAttribute("machine") ?? "";
    const family = /q35|virt/.exec(machine)?.[0] ?? "pc";
    if (!host.machines.includes(machine)) type.setAttribute("machine", family);
  }
  const choosesFirmware = attributeAt(domain, "os", "firmware") !== undefined;
  remove([
    ...select(domain, "devices/emulator"),
    ...select(domain, "seclabel").filter((label) => label.getAttribute("type") === "dynamic"),
    ...(choosesFirmware ? [...select(domain, "os/loader"), ...select(domain, "os/nvram")] : []),
  ]);
  for (const log of [...select(domain, "devices/serial/log"), ...select(domain, "devices/console/log")]) {
    if (/^keelson-.*\.console\.log$/.test(basename(log.getAttribute("file") ?? ""))) {
      log.setAttribute("file", host.consolePath);
    }
  }
  for (const channel of select(domain, "devices/channel")) {
    if (attributeAt(channel, "target", "name") !== "org.qemu.guest_agent.0") continue;
    remove(select(channel, "source"));
    if (host.agentPath) append(channel, tag("source", { mode: "bind", path: host.agentPath }));
  }
}
