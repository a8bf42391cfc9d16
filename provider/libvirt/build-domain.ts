import { basename } from "node:path/posix";
import { seedImage } from "../../core/cloud-init/iso";
import { parseLibvirtUri } from "../../core/connection";
import type { Candidate } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { type DomainFacts, domainXml } from "../../core/libvirt/domain";
import { isDataDiskAt } from "../../core/libvirt/hardware";
import { machineCandidates } from "../../core/libvirt/machine-files";
import { diskFolder, machineVolumes } from "../../core/libvirt/volumes";
import { formatMiB, MIB } from "../../core/sizes";
import { clear } from "../erasing/gate";
import { volumeDeletions } from "../erasing/kvm";
import type { BuildOrder } from "../machines/driver";
import type { Context } from "../plugin/context";
import { checkAttachments, notesBeforeDetaching } from "./attachments";
import { checkAttachedNetworks } from "./check-networks";
import { undefineCommand } from "./domains";
import { acceleratorFor, hostFacts } from "./host-facts";
import { type KvmPlan, ownVolumes, type SeenDomain, seenRootNotes } from "./inspect-domain";
import { oncePerHost, perHost } from "../per-host";
import { Pool, withSharedStorage, type VolumeFacts } from "./pool";
import { poolForRoot, rootNoteChanges, rootNoteDeletions } from "./root-pool";
import { surveyStorage } from "./survey-storage";
import { collectBases } from "./sweep";
import { type Group, Virsh } from "./virsh";

/** A guest whose first writes fail is paused by QEMU, and would only time out. */
const LEAST_FREE_BYTES = 64 * MIB;

const LONGEST_SOCKET_PATH = 103;

const NOTHING: Group = { commands: [] };

const describeOnce = oncePerHost<VolumeFacts[]>();

/** The architectures whose emulation this run has warned of. */
const warnedOf = perHost(() => new Set<string>());

async function baseFacts(context: Context, pool: Pool, base: string): Promise<VolumeFacts> {
  const [facts] = await describeOnce(context, base, () => pool.describe([basename(base)]));
  if (!facts) throw new UserError(`the base image ${base} is missing`);
  return facts;
}

export async function preflight(context: Context, plan: KvmPlan, seen?: SeenDomain, base?: string): Promise<void> {
  await checkAttachments(context, plan, seen, base !== undefined);
  await checkAttachedNetworks(context, plan);
  if (base === undefined) return;

  const facts = await hostFacts(context);
  const emulated = acceleratorFor(facts, plan.arch, plan.placement.emulate) === "qemu";
  if (emulated && plan.placement.emulate !== true && !warnedOf(context).has(plan.arch)) {
    warnedOf(context).add(plan.arch);
    context.warn(
      `${context.config.name} cannot use KVM for ${plan.arch}, so its machines are emulated, which is slow.`,
    );
  }
  const pool = await Pool.open(context, plan.placement.folder);
  for (const each of [pool, await poolForRoot(context, plan)]) each.requireSpace(LEAST_FREE_BYTES);
  const least = Math.ceil((await baseFacts(context, pool, base)).capacity / MIB);
  if (plan.diskMiB < least) {
    throw new UserError(
      `its disk of ${formatMiB(plan.diskMiB)} is smaller than its image. Give at least ${formatMiB(least)}.`,
    );
  }
}

/** How this host runs the machine's domain, and where it keeps the domain's files. */
export async function domainPlaces(
  context: Context,
  plan: KvmPlan,
): Promise<Pick<DomainFacts, "accelerator" | "rootPath" | "seedPath" | "consolePath" | "agentPath">> {
  const facts = await hostFacts(context);
  const { uuid, mark, placement } = plan;
  const names = machineVolumes(mark.deployment, plan.hostname, mark.generation);
  const { scope } = parseLibvirtUri(context.config.uri ?? "qemu:///system");
  // SELinux lets libvirt's log daemon write only to its own folder.
  const confined = facts.selinux && scope === "system";
  // A session's own place for it, deep in the home folder, soon passes the limit on a socket's path.
  const agentPath = `${placement.folder}/${uuid.slice(0, 13)}.sock`;
  return {
    accelerator: acceleratorFor(facts, plan.arch, placement.emulate),
    rootPath: `${diskFolder(placement)}/${names.root}`,
    seedPath: `${placement.folder}/${names.seed}`,
    consolePath: `${confined ? "/var/log/libvirt/qemu" : placement.folder}/${names.console}`,
    agentPath: scope === "session" && Buffer.byteLength(agentPath) <= LONGEST_SOCKET_PATH ? agentPath : undefined,
  };
}

/** A root disk of this generation is kept: it is all that is left of a domain that was undefined by hand. */
export async function buildDomain(
  context: Context,
  plan: KvmPlan,
  { base, seed, replacing }: BuildOrder,
  seen?: SeenDomain,
): Promise<void> {
  const [pool] = await Promise.all([Pool.open(context, plan.placement.folder), hostFacts(context)]);
  const rootPool = await Pool.open(context, diskFolder(plan.placement));
  const { uuid, mark, autostart, power } = plan;
  const names = machineVolumes(mark.deployment, plan.hostname, mark.generation);
  const own = ownVolumes(context, plan) ?? [];
  const { format } = await baseFacts(context, pool, base);
  const xml = domainXml({ ...plan, ...(await domainPlaces(context, plan)) }, seen?.definition);
  const wasBuilt = seen || own.length > 0 || seenRootNotes(context, plan).length > 0;
  const candidates = wasBuilt ? await domainErasures(context, plan, seen, "rebuild") : [];
  const outdated = clear(
    context,
    replacing ? candidates : candidates.filter(({ replaceable, doubt }) => replaceable || doubt),
  );
  const makeLog = own.includes(names.console) ? [] : [pool.createEmpty(names.console)];
  const files = [...makeLog, ...pool.upload(names.seed).commands];
  const start = [...(autostart ? [["autostart", uuid]] : []), ...(power === "on" ? [["start", uuid]] : [])];

  const rootNotes = rootNoteChanges(context, plan, pool, base);
  const [note, root]: [Group, Group] = own.includes(names.root)
    ? [NOTHING, NOTHING]
    : [rootNotes.add, rootPool.createDisk(names.root, plan.diskMiB * MIB, { path: base, format })];
  // Nothing is deleted until the new root disk is there. With nothing to delete, one process makes all the volumes.
  const volumes =
    outdated.length > 0
      ? [root, volumeDeletions(outdated), { commands: files }]
      : [{ ...root, commands: [...root.commands, ...files] }];
  // In one process, since only the definition knows where the data disks' snapshots are.
  const domain = { commands: [...(seen ? [undefineCommand(uuid)] : []), ["define", "/dev/stdin"], ...start], xml };
  const notes = await notesBeforeDetaching(
    context,
    plan,
    seen,
    (disk) => !plan.dataDisks.some(({ path }) => isDataDiskAt(disk, path)),
  );
  await new Virsh(context).sequence([notes, note, ...volumes, replacing ? rootNotes.dropOthers : NOTHING, domain], {
    stdin: seedImage(seed),
  });
  if (seen) await withSharedStorage(context, () => collectBases(context, pool));
}

/** The files go first, since only the definition knows the root disk's overlays. */
export async function removeDomain(context: Context, plan: KvmPlan, seen: SeenDomain | undefined): Promise<void> {
  const cleared = clear(context, await domainErasures(context, plan, seen, "removal"));
  const notes = await notesBeforeDetaching(context, plan, seen, () => true);
  await new Virsh(context).sequence([
    notes,
    volumeDeletions(cleared),
    await rootNoteDeletions(context, plan),
    { commands: seen ? [undefineCommand(seen.uuid)] : [] },
  ]);
}

export async function domainErasures(
  context: Context,
  plan: KvmPlan,
  seen: SeenDomain | undefined,
  occasion: "removal" | "rebuild",
): Promise<Candidate[]> {
  const storage = await surveyStorage(context);
  const domain = storage.domains.find(({ uuid }) => uuid === seen?.uuid);
  return machineCandidates(storage, plan, domain, occasion);
}
