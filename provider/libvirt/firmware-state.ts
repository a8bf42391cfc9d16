/** A moved machine's UEFI variables and TPM, which libvirt keeps outside its disks. */
import { basename, dirname } from "node:path/posix";
import { parseLibvirtUri } from "../../core/connection";
import { UserError } from "../../core/errors";
import { QEMU_ARCH } from "../../core/libvirt/domain";
import { script } from "../../core/quoting";
import { attributeAt, type Element, parseXml, select, textAt } from "../../core/xml";
import type { SeenVm } from "../machines/driver";
import type { HostMove } from "../moving/between-hosts";
import type { End } from "../moving/end";
import { isDomain } from "./arriving-domain";
import { allDomains } from "./domains";
import type { SeenDomain } from "./inspect-domain";
import { inFolder } from "./small-files";
import { Virsh } from "./virsh";

const NO_VARIABLES =
  "its UEFI variables do not come along, with their boot entries and enrolled keys. " +
  "A guest with no loader in \\EFI\\BOOT will not boot until you add its entry again.";

/** Says what will not come along. */
export async function checkFirmwareState(move: HostMove, there: SeenVm): Promise<void> {
  const { context, plan } = move.near;
  if (!isDomain(there)) return plan.firmware === "uefi" ? context.warn(`from ESXi, ${NO_VARIABLES}`) : undefined;
  const { definition } = there;
  if (isUefi(definition) && !(await hasSameFirmware(move, there))) {
    if (attributeAt(definition, "os", "firmware") === undefined) {
      throw new UserError(`the VM boots with ${textAt(definition, "os/loader")}, which libvirt does not offer here.`);
    }
    context.warn(`${move.near.host} has other UEFI firmware, so ${NO_VARIABLES}`);
  }
  if (isUefi(definition)) {
    const { to } = await variableFiles(move, there);
    const user = (await allDomains(new Virsh(context))).find((vm) => textAt(vm.definition, "os/nvram")?.trim() === to);
    if (user) throw new UserError(`the VM ${user.name} keeps its UEFI variables in ${to}. Give it another file first.`);
  }
  if (select(definition, "devices/tpm").length > 0 && !hasPlainTpm(definition)) {
    context.warn("its TPM does not come along, so what is sealed to it needs its recovery key.");
  }
}

export async function carryFirmwareState(move: HostMove, there: SeenVm): Promise<void> {
  if (!isDomain(there)) return;
  const { near, far } = move;
  const { definition, uuid } = there;
  if (isUefi(definition) && (await hasSameFirmware(move, there))) {
    const { from, to } = await variableFiles(move, there);
    await carryFiles(move, dirname(from), dirname(to), (name) => (name === basename(from) ? basename(to) : undefined));
  }
  if (hasPlainTpm(definition)) {
    const version = attributeAt(definition, "devices/tpm/backend", "version") === "1.2" ? "tpm1.2" : "tpm2";
    const folder = async (end: End): Promise<string> => `${await stateFolder(end, "swtpm")}/${uuid}/${version}`;
    await carryFiles(move, await folder(far), await folder(near), (name) => (name.startsWith(".") ? undefined : name));
  }
}

async function variableFiles(
  { near, far }: HostMove,
  { definition, vmName }: SeenDomain,
): Promise<Record<"from" | "to", string>> {
  const named = textAt(definition, "os/nvram")?.trim();
  const usual = async (end: End): Promise<string> => `${await stateFolder(end, "qemu/nvram")}/${vmName}_VARS.fd`;
  const keepsPath = attributeAt(definition, "os", "firmware") === undefined;
  return { from: named || (await usual(far)), to: (keepsPath && named) || (await usual(near)) };
}

/** Copies and reads back each file of a folder that `rename` gives a name. */
export async function carryFiles(
  { near, far }: HostMove,
  from: string,
  to: string,
  rename: (name: string) => string | undefined,
): Promise<void> {
  const files = new Map<string, Buffer>();
  await far.step(`read ${from}`, () =>
    inFolder(far.context, from, async (folder) => {
      for (const name of folder.names) {
        const target = rename(name);
        if (target) files.set(target, await folder.read(name));
      }
    }),
  );
  await near.step(`write to ${to}`, () =>
    inFolder(near.context, to, async (folder) => {
      for (const [name, content] of files) {
        await folder.write(name, content);
        if (!content.equals(await folder.read(name)))
          throw new UserError(`${name} does not read back as it was written`);
      }
    }),
  );
}

function isUefi(definition: Element): boolean {
  return (
    attributeAt(definition, "os", "firmware") === "efi" || attributeAt(definition, "os/loader", "type") === "pflash"
  );
}

/** An emulated one, with no key and no folder of its own. */
function hasPlainTpm(definition: Element): boolean {
  const [backend] = select(definition, "devices/tpm/backend");
  const extras = [...select(backend, "encryption"), ...select(backend, "source")];
  return backend?.getAttribute("type") === "emulator" && extras.length === 0;
}

/** Variables fit only the build of the firmware that wrote them. Before 9.2, a stopped domain does not name that. */
async function hasSameFirmware({ near, far }: HostMove, { definition, live }: SeenDomain): Promise<boolean> {
  const loader = textAt(definition, "os/loader")?.trim() || textAt(live, "os/loader")?.trim();
  const [wanted, offered] = [loader ? [loader] : await loadersOf(far), await loadersOf(near)];
  return wanted.every((path) => offered.includes(path));
}

async function loadersOf({ context, plan: { arch } }: End): Promise<string[]> {
  const machine = arch === "amd64" ? "q35" : "virt";
  const query = ["domcapabilities", "--virttype", "qemu", "--arch", QEMU_ARCH[arch], "--machine", machine];
  const answer = await new Virsh(context).run(query);
  return select(parseXml(answer), "os/loader/value").map((value) => value.textContent ?? "");
}

async function stateFolder({ context }: End, kind: "qemu/nvram" | "swtpm"): Promise<string> {
  if (parseLibvirtUri(context.config.uri ?? "qemu:///system").scope === "system") return `/var/lib/libvirt/${kind}`;
  const home = await context.host.output(script('echo "${XDG_CONFIG_HOME:-$HOME/.config}"'));
  return `${home.trim()}/libvirt/qemu/${basename(kind)}`;
}
