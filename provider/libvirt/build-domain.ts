import { basename } from "node:path/posix";
import { seedImage } from "../../core/cloud-init/iso";
import type { Seed } from "../../core/cloud-init/seed";
import { parseLibvirtUri } from "../../core/connection";
import { UserError } from "../../core/errors";
import { domainXml } from "../../core/libvirt/domain";
import { disksOf } from "../../core/libvirt/hardware";
import { machineOfVolume, machineVolumes } from "../../core/libvirt/volumes";
import type { KvmAttachment, KvmPlacement } from "../../core/resources/kvm";
import { formatMiB, MIB } from "../../core/sizes";
import { attributeAt } from "../../core/xml";
import type { VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";
import { removalOf } from "./domains";
import { acceleratorFor, hostFacts } from "./host-facts";
import { type SeenDomain, volumesSeenBy } from "./inspect-domain";
import { perHost } from "./per-host";
import { Pool, sharedStorage, type VolumeFacts } from "./pool";
import { collectBases } from "./sweep";
import { type Group, Virsh } from "./virsh";

export type KvmPlan = VmPlan<KvmPlacement, KvmAttachment>;

/** A guest whose first writes fail is paused by QEMU, and would only time out. */
const LEAST_FREE_BYTES = 64 * MIB;

const LONGEST_SOCKET_PATH = 103;

const bases = perHost(() => new Map<string, Promise<VolumeFacts[]>>());

/** The architectures whose emulation this run has warned of. */
const warnedOf = perHost(() => new Set<string>());

async function baseFacts(context: Context, pool: Pool, base: string): Promise<VolumeFacts> {
  const asked = bases(context).get(base) ?? pool.describe([basename(base)]);
  bases(context).set(base, asked);
  const [facts] = await asked.catch((error: unknown) => (bases(context).delete(base), Promise.reject(error)));
  if (!facts) throw new UserError(`the base image ${base} is missing`);
  return facts;
}

export async function preflight(context: Context, plan: KvmPlan, base: string | undefined): Promise<void> {
  const facts = await hostFacts(context);
  for (const { attachment, network } of plan.nics) {
    if (attachment.kind !== "bridge" || facts.bridges.includes(attachment.bridge)) continue;
    const others = facts.bridges.join(", ") || "none";
    throw new UserError(
      `the bridge ${attachment.bridge} of the network ${network} does not exist. The host has: ${others}.`,
    );
  }
  if (base === undefined) return;

  const emulated = acceleratorFor(facts, plan.arch, plan.placement.emulate) === "qemu";
  if (emulated && plan.placement.emulate !== true && !warnedOf(context).has(plan.arch)) {
    warnedOf(context).add(plan.arch);
    context.warn(
      `${context.config.name} cannot use KVM for ${plan.arch}, so its machines are emulated, which is slow.`,
    );
  }
  const pool = await Pool.open(context, plan.placement.folder);
  pool.requireSpace(LEAST_FREE_BYTES);
  const least = Math.ceil((await baseFacts(context, pool, base)).capacity / MIB);
  if (plan.diskMiB < least) {
    throw new UserError(
      `its disk of ${formatMiB(plan.diskMiB)} is smaller than its image. Give at least ${formatMiB(least)}.`,
    );
  }
}

/** A root disk of this generation is kept: it is all that is left of a domain that was undefined by hand. */
export async function buildDomain(
  context: Context,
  plan: KvmPlan,
  base: string,
  seed: Seed,
  seen?: SeenDomain,
): Promise<void> {
  const [pool, facts] = await Promise.all([Pool.open(context, plan.placement.folder), hostFacts(context)]);
  const { uuid, mark, autostart, power } = plan;
  const names = machineVolumes(mark.deployment, plan.hostname, mark.generation);
  const own = ownVolumes(context, plan);
  const { format } = await baseFacts(context, pool, base);
  const { scope } = parseLibvirtUri(context.config.uri ?? "qemu:///system");
  // SELinux lets libvirt's log daemon write only to its own folder.
  const confined = facts.selinux && scope === "system";
  // A session's own place for it, deep in the home folder, soon passes the limit on a socket's path.
  const agentPath = pool.pathOf(`${uuid.slice(0, 13)}.sock`);
  const xml = domainXml({
    ...plan,
    accelerator: acceleratorFor(facts, plan.arch, plan.placement.emulate),
    rootPath: pool.pathOf(names.root),
    seedPath: pool.pathOf(names.seed),
    consolePath: confined ? `/var/log/libvirt/qemu/${names.console}` : pool.pathOf(names.console),
    agentPath: scope === "session" && Buffer.byteLength(agentPath) <= LONGEST_SOCKET_PATH ? agentPath : undefined,
  });
  const outdated = own.filter((volume) => volume !== names.root && volume !== names.console);
  const makeLog = own.includes(names.console) ? [] : [pool.createEmpty(names.console)];
  const files = [...makeLog, ...pool.upload(names.seed).commands];
  const start = [...(autostart ? [["autostart", uuid]] : []), ...(power === "on" ? [["start", uuid]] : [])];

  const root: Group = own.includes(names.root)
    ? { commands: [] }
    : pool.createDisk(names.root, plan.diskMiB * MIB, { path: base, format });
  const former = seen ? [await foreignDeletions(context, seen, own), ...removalOf({ uuid, active: false })] : [];
  // Nothing is deleted until the new root disk is there. With nothing to delete, one process makes all the volumes.
  const volumes =
    seen || outdated.length > 0
      ? [root, pool.deletions(outdated), ...former, { commands: files }]
      : [{ ...root, commands: [...root.commands, ...files] }];
  const domain = { commands: [["define", "/dev/stdin"], ...start], xml };
  await new Virsh(context).sequence([...volumes, domain], { stdin: seedImage(seed) });
  if (seen) await sharedStorage(context).run(() => collectBases(context, pool));
}

export async function removeDomain(context: Context, plan: KvmPlan, seen: SeenDomain | undefined): Promise<void> {
  const pool = await Pool.find(context, plan.placement.folder);
  const own = ownVolumes(context, plan);
  const domain = seen
    ? [await foreignDeletions(context, seen, own), ...removalOf({ uuid: seen.uuid, active: false })]
    : [];
  await new Virsh(context).sequence([...domain, ...(pool ? [pool.deletions(own)] : [])]);
}

function ownVolumes(context: Context, { mark, hostname }: KvmPlan): string[] {
  return volumesSeenBy(context).filter((volume) => {
    const owner = machineOfVolume(volume);
    return owner?.deployment === mark.deployment && owner.hostname === hostname;
  });
}

/** An adopted VM's root disk, seed and log have names that are not ours. Its other disks stay. */
async function foreignDeletions(context: Context, seen: SeenDomain, own: readonly string[]): Promise<Group> {
  if (!seen.mark?.adopted) return { commands: [] };
  const log = attributeAt(seen.definition, "devices/serial/log", "file");
  const parts = [
    ...disksOf(seen.definition).filter(({ role }) => role === "root" || role === "seed"),
    ...(log && machineOfVolume(basename(log)) ? [{ path: log, pool: undefined }] : []),
  ];
  const commands: string[][] = [];
  for (const { path, pool } of parts) {
    if (path === undefined || own.includes(basename(path))) continue;
    const volume = ["--vol", path, ...(pool ? ["--pool", pool] : [])];
    if ((await new Virsh(context).ask(["vol-info", ...volume])) !== undefined) commands.push(["vol-delete", ...volume]);
    else context.warn(`${path} is in no running pool, so it was not deleted.`);
  }
  return { commands };
}
