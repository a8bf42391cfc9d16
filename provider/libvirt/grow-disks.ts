import { basename, dirname } from "node:path/posix";
import { UserError } from "../../core/errors";
import { isBlockPath } from "../../core/libvirt/block-pools";
import { disksOf, type DomainDisk, isDataDiskAt } from "../../core/libvirt/hardware";
import { machineVolumes } from "../../core/libvirt/volumes";
import { MIB } from "../../core/sizes";
import type { Context } from "../plugin/context";
import { requireCapacity } from "./block-volumes";
import type { KvmPlan, SeenDomain } from "./inspect-domain";
import { Pool } from "./pool";
import { surveyStorage } from "./survey-storage";
import type { Command } from "./virsh";

interface Undersized {
  readonly key: "diskMiB" | "dataDisks";
  readonly disk: DomainDisk;
  readonly sizeMiB: number;
}

/** The disks that are smaller than planned. One that someone has grown by hand is left alone. */
export function undersizedDisks(plan: KvmPlan, seen: SeenDomain): Undersized[] {
  const disks = disksOf(seen.live ?? seen.definition);
  const root = rootAmong(disks, plan, seen);
  return disks.flatMap((disk) => {
    const sizeMiB = disk === root ? plan.diskMiB : plan.dataDisks.find(({ path }) => isDataDiskAt(disk, path))?.sizeMiB;
    if (sizeMiB === undefined || sizeMiB * MIB <= (seen.capacities.get(disk.path ?? "") ?? Infinity)) return [];
    return [{ key: disk === root ? "diskMiB" : "dataDisks", disk, sizeMiB }];
  });
}

/** By its file; or after a snapshot or move, by the place that we gave it. Growing the wrong disk would lose nothing. */
function rootAmong(disks: readonly DomainDisk[], plan: KvmPlan, { mark }: SeenDomain): DomainDisk | undefined {
  const isData = (disk: DomainDisk): boolean => plan.dataDisks.some(({ path }) => isDataDiskAt(disk, path));
  const system = disks.filter((disk) => disk.role === "system" && !isData(disk));
  const file =
    mark?.root ?? plan.mark.root ?? machineVolumes(mark?.deployment ?? "", plan.hostname, mark?.generation).root;
  return (
    system.find(({ path }) => path === file) ??
    system.find(({ path = "" }) => basename(path) === basename(file)) ??
    system.find(({ target }) => target === "vda") ??
    system[0]
  );
}

/** The commands that grow them. */
export async function growDiskCommands(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<Command[]> {
  const commands: Command[] = [];
  for (const { disk, sizeMiB } of undersizedDisks(plan, seen)) {
    const [{ path = "", pool, target }, size] = [disk, `${sizeMiB}M`];
    if (isBlockPath(path) && plan.dataDisks.some((each) => each.path === path)) {
      // Its owner has grown it, and a guest that runs is told the very size that it has now.
      const bytes = await requireCapacity(await Pool.open(context, dirname(path)), path, sizeMiB);
      if (seen.live) commands.push(["blockresize", seen.uuid, "--path", target, "--size", `${bytes}B`]);
      continue;
    }
    const moved = !seen.live && !pool && dirname(path) !== plan.placement.folder;
    if (moved && (await surveyStorage(context)).file(path)?.pool === undefined) {
      throw new UserError(
        `${path} lies in no running pool, so grow it there yourself: qemu-img resize ${path} ${size}`,
      );
    }
    commands.push(
      seen.live
        ? ["blockresize", seen.uuid, "--path", target, "--size", size]
        : ["vol-resize", "--vol", path, "--capacity", size, ...(pool ? ["--pool", pool] : [])],
    );
  }
  return commands;
}
