import { basename, dirname } from "node:path/posix";
import { UserError } from "../../core/errors";
import { disksOf, type DomainDisk, unattachedDisks } from "../../core/libvirt/hardware";
import type { StoredDisk } from "../../core/libvirt/storage";
import { claimVolume, diskFolder, machineVolumes, parseClaim } from "../../core/libvirt/volumes";
import { diskInUse, missingDisk } from "../machines/disk";
import { isInPlace } from "../machines/disk-in-place";
import type { Context } from "../plugin/context";
import { type KvmPlan, ownVolumes, type SeenDomain } from "./inspect-domain";
import { Pool } from "./pool";
import { surveyStorage } from "./survey-storage";
import type { Command, Group } from "./virsh";

/**
 * Refuses to give a VM a file that is gone, or that something else needs. If an overlay is built on it, the VM would
 * miss what the overlay holds, and its writes would ruin that.
 */
export async function checkAttachments(
  context: Context,
  plan: KvmPlan,
  seen: SeenDomain | undefined,
  building: boolean,
): Promise<void> {
  const { root, seed } = machineVolumes(plan.mark.deployment, plan.hostname, plan.mark.generation);
  const reused = building ? (ownVolumes(context, plan) ?? []).filter((name) => [root, seed].includes(name)) : [];
  const paths = [
    ...reused.map((name) => `${name === root ? diskFolder(plan.placement) : plan.placement.folder}/${name}`),
    ...unattachedDisks(seen?.definition, plan),
  ];
  if (paths.length === 0) return;
  const detached = plan.dataDisks.find((disk) => isInPlace(disk) && paths.includes(disk.path));
  if (detached) {
    throw new UserError(
      `the VM no longer has ${detached.path}, which was adopted with it. Attach it again as it was, ` +
        `or take ${detached.name} out of dataDisks.`,
    );
  }
  const storage = await surveyStorage(context);
  for (const path of paths) {
    if (!storage.exists(path)) throw missingDisk(path);
    const users = storage.usersOf([path], (vm, disk) => vm.uuid === seen?.uuid && disk.path === path);
    const overlay = users.find(({ id }) => storage.file(id)?.isLink === false)?.id;
    const vm = users.find(({ id }) => !storage.exists(id));
    if (vm) throw diskInUse(path, vm.label);
    if (overlay === undefined) continue;
    if (parseClaim(basename(overlay))) {
      throw new UserError(
        `a file outside the pools is built on ${path}, and may hold newer data. Merge it, or make it stand alone. ` +
          `Then delete ${overlay}`,
      );
    }
    throw new UserError(
      `${overlay} is built on ${path}, and may hold newer data. Merge it with \`qemu-img commit\`, or make it ` +
        "stand alone with `qemu-img rebase -b ''`. After a merge, delete it.",
    );
  }
}

/** The commands that note which volumes stay needed by the disks that a VM is about to let go of. */
export async function notesBeforeDetaching(
  context: Context,
  { placement, mark: { deployment } }: KvmPlan,
  seen: SeenDomain | undefined,
  goes: (disk: StoredDisk) => boolean,
): Promise<Group> {
  const folders = [placement, placement.pool ?? [], placement.dataPools ?? []].flat().map(({ folder }) => folder);
  const isPlain = ({ path = "" }: DomainDisk): boolean =>
    folders.includes(dirname(path)) && basename(path).startsWith("keelson-");
  if (!seen || disksOf(seen.definition).every(isPlain)) return { commands: [] };
  const storage = await surveyStorage(context);
  const disks = storage.domains.find(({ uuid }) => uuid === seen.uuid)?.disks.filter(goes) ?? [];
  const commands: Command[] = [];
  for (const folder of new Set([...folders, ...storage.foldersOf(deployment)])) {
    for (const subject of storage.neededFromOutside(disks, folder)) {
      const note = claimVolume({ deployment, kind: "needed", subject, holder: seen.uuid.slice(0, 8) });
      if (!storage.exists(`${folder}/${note}`)) commands.push((await Pool.open(context, folder)).createEmpty(note));
    }
  }
  return { commands };
}
