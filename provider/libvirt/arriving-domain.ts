import { UserError } from "../../core/errors";
import { domainXml, QEMU_ARCH } from "../../core/libvirt/domain";
import { disksOf, fitHardware } from "../../core/libvirt/hardware";
import { setMark } from "../../core/libvirt/mark";
import { rehost, replug, repointDisk, setBarred } from "../../core/libvirt/moved-domain";
import type { OwnerMark } from "../../core/owner-mark";
import type { KvmAttachment } from "../../core/resources/kvm";
import { attributeAt, type Element, parseXml, remove, select } from "../../core/xml";
import type { Seen } from "../esxi/find";
import type { FileMark } from "../esxi/marks";
import type { SeenVm } from "../machines/driver";
import type { HostMove } from "../moving/between-hosts";
import type { DiskMove } from "../moving/mover";
import type { Context } from "../plugin/context";
import { domainPlaces } from "./build-domain";
import { checkFittings, fittingProblems, lacksReadOnlyShares } from "./check-fittings";
import { checkAttachedNetworks } from "./check-networks";
import type { KvmPlan, SeenDomain } from "./inspect-domain";
import { checkPassthrough } from "./passthrough";
import { Virsh } from "./virsh";

export function isDomain(seen: SeenVm): seen is SeenDomain {
  return "definition" in seen;
}

/** A domain keeps its own definition, with what was added by hand. A VM from ESXi gets that of a new machine. */
export async function arrivingDomain(
  { near, far }: HostMove,
  there: SeenVm,
  moves: readonly DiskMove[],
): Promise<Element> {
  const { context } = near;
  const { host, ...former }: FileMark = there.mark ?? near.plan.mark;
  const root = former.adopted ? moves.find((disk) => disk.name === undefined)?.to : undefined;
  const { name, nonce } = near.plan.mark;
  const move = { stage: "arrived", peer: far.host } as const;
  const mark: OwnerMark = { ...former, name, nonce, root, move, provisional: undefined };
  const plan = { ...(near.plan as KvmPlan), mark };
  const places = await domainPlaces(context, plan);
  const hardware = { ...plan, lacksReadOnlyShares: await lacksReadOnlyShares(context, plan) };
  if (!isDomain(there)) {
    const firmware = (there as Seen).vmx.get("firmware")?.toLowerCase() === "efi" ? "uefi" : "bios";
    const made = parseXml(domainXml({ ...hardware, ...places, firmware }));
    const seeds = disksOf(made).filter(({ role }) => role === "seed" && mark.adopted);
    remove(seeds.map(({ element }) => element));
    return made;
  }

  const definition = there.definition.cloneNode(true) as Element;
  setBarred(definition, false);
  setMark(definition, mark);
  rehost(definition, { ...places, arch: plan.arch, machines: await machineTypes(context, plan) });
  for (const { slot, to } of moves) repointDisk(definition, slot, to);
  for (const { role, target } of disksOf(definition)) {
    if (role === "seed") repointDisk(definition, target, places.seedPath);
  }
  replug(definition, plan.nics);
  fitHardware(definition, hardware);
  return definition;
}

async function machineTypes(context: Context, { arch }: KvmPlan): Promise<string[]> {
  const guests = select(parseXml(await new Virsh(context).run(["capabilities"])), "guest/arch");
  const own = guests.filter((guest) => guest.getAttribute("name") === QEMU_ARCH[arch]);
  return own.flatMap((guest) => select(guest, "machine")).map((machine) => machine.textContent ?? "");
}

/** Refuses a host that lacks the machine's networks, devices or media, those that were added by hand included. */
export async function checkArrivingDomain(move: HostMove, there: SeenVm, moves: readonly DiskMove[]): Promise<void> {
  const { context } = move.near;
  const plan = move.near.plan as KvmPlan;
  await checkAttachedNetworks(context, plan);
  await checkPassthrough(context, plan);
  await checkFittings(context, plan);

  const definition = await arrivingDomain(move, there, moves);
  const known = [...plan.nics.map(({ mac }) => mac), ...(plan.retired ?? [])];
  const nics = select(definition, "devices/interface").flatMap((nic) => {
    const [mac = "", attachment] = [attributeAt(nic, "mac", "address"), attachmentOf(nic)];
    return attachment && !known.includes(mac) ? { network: `of the NIC ${mac}`, mac, attachment } : [];
  });
  await checkAttachedNetworks(context, { ...plan, nics });
  for (const { role, path, pool } of disksOf(definition)) {
    if (role !== "removable" || !path || path === plan.cdrom) continue;
    const isThere = pool
      ? await new Virsh(context).ask(["vol-path", "--pool", pool, "--vol", path])
      : (await fittingProblems(context, { cdrom: path })).length === 0;
    if (!isThere) throw new UserError(`the VM has ${path} in a drive, and this host lacks it. Copy it, or eject it.`);
  }
}

function attachmentOf(nic: Element): KvmAttachment | undefined {
  const [network, bridge] = ["network", "bridge"].map((name) => attributeAt(nic, "source", name));
  if (network) return { kind: "network", network, existing: true };
  return bridge ? { kind: "bridge", bridge } : undefined;
}
