import type { MachineSettings } from "../machine-fields";
import type { OwnerMark } from "../owner-mark";
import { createXml, type Element, formatXml, type Tag, tag } from "../xml";
import { diskTag, SEED_SERIAL } from "./devices";
import { carryDataDisks, fitBasics, type Hardware } from "./hardware";
import { markTag } from "./mark";
import { carryAddedDisks, refit, withoutEdits } from "./refit";

export const QEMU_ARCH = { amd64: "x86_64", arm64: "aarch64" } as const;

export interface DomainFacts extends Hardware, Pick<MachineSettings, "arch" | "firmware"> {
  readonly vmName: string;
  readonly uuid: string;
  readonly mark: OwnerMark;
  /** libvirt's domain type: `qemu` emulates. */
  readonly accelerator: "kvm" | "hvf" | "qemu";
  readonly rootPath: string;
  readonly seedPath: string;
  readonly consolePath: string;
  /** Where the guest agent's socket goes. By default libvirt chooses. */
  readonly agentPath?: string;
  /** Leave out the device fields and `domainXml`, for a later change of the definition to add. */
  readonly fittingsFollow?: boolean;
}

/** The definition of a new domain, or of one that is rebuilt from `former`. */
export function domainXml(facts: DomainFacts, former?: Element): string {
  const domain = createXml(
    tag(
      "domain",
      { type: facts.accelerator },
      tag("name", {}, facts.vmName),
      tag("uuid", {}, facts.uuid),
      tag("metadata", {}, markTag(facts.mark)),
      osTag(facts),
      tag("features", {}, tag("acpi"), facts.arch === "amd64" && tag("apic")),
      cpuTag(facts),
      tag("clock", { offset: "utc" }),
      tag(
        "devices",
        {},
        diskTag(facts.rootPath, "vda"),
        diskTag(facts.seedPath, "vdb", SEED_SERIAL),
        tag("controller", { type: "usb", model: "none" }),
        tag("serial", { type: "pty" }, tag("log", { file: facts.consolePath, append: "off" })),
        tag(
          "channel",
          { type: "unix" },
          facts.agentPath !== undefined && tag("source", { mode: "bind", path: facts.agentPath }),
          tag("target", { type: "virtio", name: "org.qemu.guest_agent.0" }),
        ),
        tag("rng", { model: "virtio" }, tag("backend", { model: "random" }, "/dev/urandom")),
        // No one sees this screen, but Debian's GRUB reboots in a loop on a PC that has none.
        facts.arch === "amd64" && tag("video", {}, tag("model", { type: "vga" })),
      ),
    ),
  );
  const fitWithDisks = (): void => {
    fitBasics(domain, facts);
    if (former) carryDataDisks(domain, withoutEdits(former));
  };
  if (facts.fittingsFollow) fitWithDisks();
  else refit(domain, facts, fitWithDisks);
  if (facts.fittingsFollow && former) carryAddedDisks(domain, former, facts);
  return formatXml(domain);
}

function osTag({ arch, firmware }: DomainFacts): Tag {
  const uefi = firmware === "uefi";
  return tag(
    "os",
    { firmware: uefi ? "efi" : undefined },
    tag("type", { arch: QEMU_ARCH[arch], machine: arch === "amd64" ? "q35" : "virt" }, "hvm"),
    uefi && tag("firmware", {}, tag("feature", { enabled: "no", name: "secure-boot" })),
    tag("boot", { dev: "hd" }),
  );
}

export function cpuTag({ arch, accelerator }: Pick<DomainFacts, "arch" | "accelerator">): Tag {
  if (accelerator !== "qemu") return tag("cpu", { mode: "host-passthrough" });
  // Emulating the newest Arm features, such as pointer authentication, is several times slower.
  return arch === "amd64"
    ? tag("cpu", { mode: "maximum" })
    : tag("cpu", { mode: "custom" }, tag("model", {}, "cortex-a72"));
}
