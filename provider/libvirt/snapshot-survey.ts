import { basename } from "node:path/posix";
import { disksOf, type DomainDisk, isDataDiskAt } from "../../core/libvirt/hardware";
import { type HelperDisk, helperOf, recordsOf } from "../../core/libvirt/snapshot-xml";
import type { Storage, StoredDisk } from "../../core/libvirt/storage";
import { isBaseVolume, machineOfVolume } from "../../core/libvirt/volumes";
import { parseTag } from "../../core/snapshots/stamp";
import type { SnapshotDisk } from "../../core/snapshots/survey";
import { attributeAt, select } from "../../core/xml";
import type { VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";
import type { ErasureFacts, Surveyed } from "../snapshots/driver";
import type { Volume } from "./brief-pool";
import type { SeenDomain } from "./inspect-domain";
import { readQcow2 } from "./read-qcow2";
import { surveyStorage } from "./survey-storage";
import { lines, Virsh } from "./virsh";

export interface KvmDisk extends SnapshotDisk, HelperDisk {
  /** Its device's id in the QEMU that has it open, if one does. */
  readonly alias: string | undefined;
  /** How libvirt knows the file. */
  readonly volume: Volume;
  /** What else needs the file. */
  readonly users: ErasureFacts["users"];
}

export type SurveyedDomain = Surveyed<SeenDomain, KvmDisk>;

/** Reads the snapshots from the disks' own files, so it finds them after a rebuild, an adoption or a lost state too. */
export async function surveySnapshots(context: Context, seen: SeenDomain, plan?: VmPlan): Promise<SurveyedDomain> {
  const storage = await surveyStorage(context);
  const stored = storage.domains.find(({ uuid }) => uuid === seen.uuid)?.disks ?? [];
  const defined = disksOf(seen.definition).filter(isWritable);
  const live = seen.live && disksOf(seen.live).filter(isWritable);
  const isSame = (a: DomainDisk, b: DomainDisk): boolean => a.path === b.path && a.pool === b.pool;
  const all = [...(live ?? []), ...defined.filter((disk) => !live?.some((each) => isSame(each, disk)))];
  // The survey has turned the name of a pool's volume into a path.
  const fileOf = ({ target, path = "", pool }: DomainDisk): StoredDisk | undefined =>
    stored.find((each) => each.target === target && (pool ? each.path.endsWith(`/${path}`) : each.path === path));
  const chainOf = (disk: DomainDisk): string[] => [fileOf(disk) ?? []].flat().flatMap((each) => storage.chainOf(each));
  const isRootFile = (path: string): boolean =>
    path === seen.mark?.root || machineOfVolume(basename(path))?.generation !== undefined;
  const system = all.filter(({ role }) => role === "system");
  const root = system.find((disk) => chainOf(disk).some(isRootFile)) ?? system[0];
  const own = [seen.uuid, helperOf(seen.uuid).uuid];

  const disks = await Promise.all(
    all.map(async (disk): Promise<KvmDisk> => {
      const { element, target } = disk;
      const data = plan?.dataDisks.find(({ path }) => isDataDiskAt(disk, path));
      const path = fileOf(disk)?.path ?? disk.path ?? "";
      const isOpen = live?.includes(disk) === true;
      return {
        ...(await contentsOf(context, storage, disk, chainOf(disk))),
        name: data?.name ?? (disk === root ? "root" : target),
        role: data ? "data" : disk === root ? "root" : "other",
        path,
        volume: storage.file(path) ?? { path, pool: undefined },
        target,
        bus: attributeAt(element, "target", "bus"),
        alias: isOpen ? attributeAt(element, "alias", "name") : undefined,
        inUse: isOpen || !live,
        stays: defined.some((each) => isSame(each, disk)),
        users: storage.usersOf([path], (vm, each) => own.includes(vm.uuid) && each.path === path),
      };
    }),
  );
  const known = lines(await new Virsh(context).run(["snapshot-list", seen.uuid, "--name"]));
  const foreign = disks.flatMap(({ tags }) => tags).filter((tag) => !parseTag(tag));
  return { seen, disks, byHand: [...new Set([...known, ...foreign])], records: recordsOf(seen.definition) };
}

function isWritable({ role, element }: DomainDisk): boolean {
  return (role === "system" || role === "data") && select(element, "readonly").length === 0;
}

type Contents = Pick<SnapshotDisk, "tags" | "buried" | "obstacle">;

async function contentsOf(context: Context, storage: Storage, disk: DomainDisk, chain: string[]): Promise<Contents> {
  const [path, ...beneath] = chain;
  const unfit = (obstacle: string): Contents => ({ tags: [], buried: [], obstacle });
  const format = attributeAt(disk.element, "driver", "type") ?? "raw";
  if (path === undefined) return unfit("is no file on the host");
  if (format !== "qcow2") return unfit(`is ${format}, and only a qcow2 file can hold a snapshot`);
  if (path.startsWith("/dev/")) return unfit("is a block device, and only a qcow2 file can hold a snapshot");
  const file = storage.file(path);
  if (!file) return unfit("is gone");

  const lower = beneath.filter((each) => !isBaseVolume(basename(each))).flatMap((each) => storage.file(each) ?? []);
  const [top, ...below] = await Promise.all([file, ...lower].map((each) => readQcow2(context, each)));
  if (!top) return unfit("is no qcow2 file");
  const buried = below.flatMap((each) => each?.tags ?? []).filter((tag) => parseTag(tag) && !top.tags.includes(tag));
  const isShared = select(disk.element, "shareable").length > 0;
  return { tags: [...top.tags, ...buried], buried, obstacle: isShared ? "is shared between VMs" : top.obstacle };
}
