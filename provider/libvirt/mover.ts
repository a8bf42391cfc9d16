import { dirname } from "node:path/posix";
import { UserError } from "../../core/errors";
import { machineCandidates, volumeOf } from "../../core/libvirt/machine-files";
import { setMark } from "../../core/libvirt/mark";
import { isBarred, repointDisk, setBarred } from "../../core/libvirt/moved-domain";
import { strayDevices } from "../../core/libvirt/refit";
import type { Storage } from "../../core/libvirt/storage";
import { diskFolder, machineVolumes } from "../../core/libvirt/volumes";
import type { OwnerMark } from "../../core/owner-mark";
import { type Element, formatXml } from "../../core/xml";
import { copyDisks } from "../copy";
import { clear, type Cleared } from "../erasing/gate";
import { volumeDeletions } from "../erasing/kvm";
import { originalCandidate, withKeeping } from "../moving/originals";
import { labelOf, type Mover } from "../moving/mover";
import type { Context } from "../plugin/context";
import { notesBeforeDetaching } from "./attachments";
import { checkCopies, claimDeletions, dropCopies, noteCopies, notesOfHandover } from "./copies";
import { undefineCommand } from "./domains";
import { driver } from "./driver";
import { spareTpm } from "./fit-domain";
import { holdingsOf, requireCopyable } from "./held-disks";
import type { KvmPlan, SeenDomain } from "./inspect-domain";
import { surveyStorage } from "./survey-storage";
import { type Group, INPUT, Virsh } from "./virsh";

export const mover: Mover<KvmPlan, SeenDomain> = {
  checkCopies,
  dropCopies,
  isBarred: ({ definition }) => isBarred(definition),

  async heldDisks(context, plan, seen) {
    const holdings = await holdingsOf(context, plan, seen);
    requireCopyable(seen, holdings, holdings.held);
    return [...holdings.held];
  },

  async strays(context, plan, seen) {
    const { strangers } = await holdingsOf(context, plan, seen);
    const devices = strayDevices(seen.definition).filter((device) => device !== "a TPM");
    return [...strangers.map((path) => `the disk ${path}`), ...devices];
  },

  // The bar comes first, so that nothing can start the VM between its shutdown and its copy.
  async bar(context, plan, seen, move) {
    const definition = marked(plan, seen, { move });
    setBarred(definition, true);
    const autostart = seen.autostart ? [["autostart", seen.uuid, "--disable"]] : [];
    await define(context, definition, [{ commands: [["define", INPUT], ...autostart] }]);
    if (seen.state !== "off") await driver.stop(context, seen, "graceful");
  },

  async unbar(context, plan, seen, move) {
    const definition = marked(plan, seen, { move });
    setBarred(definition, false);
    await define(context, definition, [{ commands: [["define", INPUT]] }]);
  },

  // The files go first, since only the definition knows them.
  async leave(context, plan, seen, keep) {
    const { storage, domain, held } = await holdingsOf(context, plan, seen);
    const data = plan.dataDisks
      .filter(({ name, path }) => held.some((disk) => disk.name === name && isBuiltOn(storage, disk.path, path)))
      .map(({ name, path }) => ({
        ...originalCandidate(plan.mark.name, { name, path }),
        ...storage.factsOf([path], (vm) => vm === domain),
      }));
    const candidates = [...machineCandidates(storage, plan, domain, "removal"), ...data];
    const cleared = clear(context, withKeeping(candidates, keep));
    // Disks that stay may be sealed to the TPM, and boot only with the firmware's variables.
    const stays = keep.root !== undefined;
    if (stays) await spareTpm(context, { ...plan, tpm: true }, seen);
    const undefine = undefineCommand(seen.uuid).map((word) => (stays && word === "--nvram" ? "--keep-nvram" : word));
    await new Virsh(context).sequence([
      await notesBeforeDetaching(context, plan, seen, () => true),
      ...(await deletionsOf(context, storage, plan, cleared)),
      { commands: [undefine] },
    ]);
  },

  async misplaced(context, plan, seen) {
    const holdings = await holdingsOf(context, plan, seen);
    const { root } = machineVolumes(plan.mark.deployment, plan.hostname, seen.mark?.generation);
    const folder = diskFolder(plan.placement);
    const moves = holdings.held.flatMap((disk) => {
      if (!plan.relocations?.some((each) => each.disk === disk.name)) return [];
      const to = plan.dataDisks.find(({ name }) => name === disk.name)?.path ?? (folder && `${folder}/${root}`);
      const isThere =
        isBuiltOn(holdings.storage, disk.path, to) || (disk.name === undefined && dirname(disk.path) === folder);
      return isThere ? [] : { ...disk, to };
    });
    requireCopyable(seen, holdings, moves);
    return moves;
  },

  async relocate(context, plan, seen, moves) {
    const paths = moves.map(({ to }) => to);
    await noteCopies(context, plan, paths);
    await copyDisks(
      moves.map(({ path, format, to, name }) => ({
        label: labelOf({ name }, plan.mark.name),
        from: { context, kind: "kvm", path, format },
        to: { context, kind: "kvm", path: to },
        refresh: true,
      })),
    );
    const now = await driver.find(context, plan);
    if (now?.state !== "off" || !isBarred(now.definition)) {
      throw new UserError("someone has let the VM start meanwhile. Run up again to copy what has changed.");
    }
    const originals = moves.filter(({ name, path }) => isOurs(plan, seen, name, path));
    for (const { path } of moves.filter((move) => !originals.includes(move))) {
      context.warn(`kept ${path}, which has been copied: Keelson did not make or adopt that file.`);
    }
    const root = seen.mark?.root && (moves.find(({ name }) => name === undefined)?.to ?? seen.mark.root);
    const move = { stage: "relocated", originals: originals.map(({ name, path }) => ({ name, path })) } as const;
    const definition = marked(plan, now, { move, root });
    setBarred(definition, false);
    for (const { slot, to } of moves) repointDisk(definition, slot, to);
    const { before, after } = await notesOfHandover(context, plan, paths);
    await define(context, definition, [before, { commands: [["define", INPUT]] }, after]);
  },

  async dropOriginals(context, plan, seen, keep) {
    const storage = await surveyStorage(context);
    const candidates = (seen.mark?.move?.originals ?? []).map((original) => ({
      ...originalCandidate(plan.mark.name, original),
      ...storage.factsOf([original.path]),
    }));
    const cleared = clear(context, withKeeping(candidates, keep));
    await new Virsh(context).sequence(await deletionsOf(context, storage, plan, cleared));
  },
};

async function deletionsOf(
  context: Context,
  storage: Storage,
  plan: KvmPlan,
  cleared: readonly Cleared[],
): Promise<Group[]> {
  // An interrupted run may have erased a disk, and not yet its claim.
  const gone = plan.dataDisks.map(({ path }) => path).filter((path) => !storage.exists(path));
  const erased = [...cleared.flatMap(({ files }) => files), ...gone];
  return [volumeDeletions(cleared), ...(await claimDeletions(context, storage, plan, erased))];
}

function isBuiltOn(storage: Storage, path: string, base: string): boolean {
  return storage.chainOf({ path, backing: [] }).includes(base);
}

function marked(plan: KvmPlan, seen: SeenDomain, changes: Partial<OwnerMark>): Element {
  const definition = seen.definition.cloneNode(true) as Element;
  setMark(definition, { ...(seen.mark ?? plan.mark), ...changes });
  return definition;
}

/** As input, since a definition can hold a console's password. */
export async function define(context: Context, definition: Element, groups: readonly Group[]): Promise<void> {
  await new Virsh(context).sequence(groups, { stdin: formatXml(definition) });
}

/** Whether a disk's file is the one that Keelson made or adopted, and not an overlay or copy of someone's making. */
function isOurs(plan: KvmPlan, { mark }: SeenDomain, name: string | undefined, path: string): boolean {
  if (name === undefined) return path === mark?.root || volumeOf(plan, path) !== undefined;
  return plan.relocations?.some(({ disk, from }) => disk === name && from === path) === true;
}
