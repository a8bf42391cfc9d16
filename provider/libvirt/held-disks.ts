import { cannotCopy } from "../../core/copy/read-qcow2";
import { UserError } from "../../core/errors";
import { disksOf, isDataDiskAt } from "../../core/libvirt/hardware";
import { volumeOf } from "../../core/libvirt/machine-files";
import type { Storage, StoredDisk, StoredDomain } from "../../core/libvirt/storage";
import { attributeAt } from "../../core/xml";
import { missingDisk } from "../machines/disk";
import type { HeldDisk } from "../moving/mover";
import type { Context } from "../plugin/context";
import type { KvmPlan, SeenDomain } from "./inspect-domain";
import { surveyStorage } from "./survey-storage";

export interface Holdings {
  readonly storage: Storage;
  readonly domain: StoredDomain;
  /** The root disk first. */
  readonly held: readonly HeldDisk[];
  /** The paths of the hard disks that are neither the machine's, nor leaving it. */
  readonly strangers: readonly string[];
}

/** What each of a domain's hard disks is to its machine. The caller holds the host's lock. */
export async function holdingsOf(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<Holdings> {
  const storage = await surveyStorage(context);
  const domain = storage.domains.find(({ uuid }) => uuid === seen.uuid);
  if (!domain) throw new UserError(`the VM ${seen.vmName} has gone meanwhile`);
  const defined = disksOf(seen.definition).filter(({ role }) => role === "system" || role === "data");
  const disks = defined.flatMap(({ target }) => domain.disks.find((disk) => disk.target === target) ?? []);
  const isAt = (disk: StoredDisk, path: string | undefined): boolean =>
    path !== undefined && (isDataDiskAt(disk, path) || storage.chainOf(disk).includes(path));
  const nameOf = (disk: StoredDisk): string | undefined =>
    plan.dataDisks.find(({ path }) => isAt(disk, path))?.name ??
    plan.relocations?.find(({ from }) => isAt(disk, from))?.disk;
  const others = disks.filter((disk) => !nameOf(disk) && !plan.retired?.some((path) => isAt(disk, path)));
  const isRoot = (path: string): boolean => path === seen.mark?.root || volumeOf(plan, path)?.generation !== undefined;
  const root = others.find((disk) => storage.chainOf(disk).some(isRoot));
  const held = [...(root ? [root] : []), ...disks.filter(nameOf)].map((disk) => ({
    name: nameOf(disk),
    path: disk.path,
    slot: disk.target,
    format: attributeAt(defined.find(({ target }) => target === disk.target)?.element, "driver", "type"),
  }));
  // One on the network has no path. One that only the running VM has would be lost at its shutdown, unseen.
  const pathless = defined.filter(({ path }) => path === undefined).map(({ target }) => target);
  const plugged = domain.disks.filter(
    ({ role, target }) => role === "system" && !defined.some((disk) => disk.target === target),
  );
  const strangers = [...others.filter((disk) => disk !== root), ...plugged].map(({ path }) => path);
  return { storage, domain, held, strangers: [...strangers, ...pathless] };
}

/** By the element of a disk's definition that makes the guest see other bytes than its file has. */
const NOT_AS_STORED = { encryption: "is encrypted", slices: "is only a slice of its file" };

/** Throws if the file of one of these disks is gone, or is not what the guest sees. */
export function requireCopyable({ definition }: SeenDomain, { storage }: Holdings, wanted: readonly HeldDisk[]): void {
  for (const { path, slot } of wanted) {
    if (!storage.exists(path)) throw missingDisk(path);
    const disk = disksOf(definition).find(({ target }) => target === slot)?.element;
    const [, problem] = Object.entries(NOT_AS_STORED).find(([name]) => disk?.getElementsByTagName(name).length) ?? [];
    if (problem) throw cannotCopy(path, problem);
  }
}
