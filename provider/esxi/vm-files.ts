import { posix } from "node:path";
import type { Candidate } from "../../core/erasing";
import { isDataDisk } from "../../core/esxi/hardware";
import { markFileOf, rootDiskOf, stemOf } from "../../core/esxi/paths";
import { snapshotFilesAmong } from "../../core/esxi/snapshot-files";
import type { Context } from "../plugin/context";
import { diskUsers } from "./disk-users";
import { listFolder } from "./files";
import { attachedDisk, defaultVmxPath, type Plan, type Seen } from "./find";
import { readMark } from "./marks";
import { isPartOf } from "./vmdk";

/** What ESXi keeps beside a VMX, after the VMX's own name. */
const COMPANIONS =
  /^(\.(vmx|vmx~|vmx\.lck|vmx\.part|vmxf|vmsd|nvram|nvram\.part)|(-\w+)?\.(vswp|vmss|vmem|vmsn|hlog|scoreboard)|-aux\.xml|-console\.log)$/;
const LOGS = /^(vmware(-\d+)?\.log|vmx-.*\.vswp|vmmcores.*|vmx-zdump\.\d+|.*\.scoreboard)$/;

/** A machine by its name in the stack, its VMX and its data disks. */
export interface VmFiles {
  readonly name: string;
  readonly file: string;
  readonly dataDisks: readonly { readonly path: string }[];
}

export function filesOf(plan: Plan, seen: Seen | undefined): VmFiles {
  return { name: plan.mark.name, file: seen?.file ?? defaultVmxPath(plan), dataDisks: plan.dataDisks };
}

function suffixOf(vmxFile: string, name: string): string {
  const stem = posix.basename(stemOf(vmxFile));
  return name.startsWith(stem) ? name.slice(stem.length) : "";
}

/** Whether a file beside the VMX records the VM's snapshots. They go with the root disk that they were taken of. */
export function isSnapshotFile(vmxFile: string, name: string): boolean {
  return /^(\.vmsd|-Snapshot\d+\.(vmsn|vmem))$/.test(suffixOf(vmxFile, name));
}

/** Whether a file beside the VMX is one of those that ESXi keeps for the VM. A disk is never one. */
export function isVmFile(vmxFile: string, seen: Seen | undefined, name: string): boolean {
  return COMPANIONS.test(suffixOf(vmxFile, name)) || LOGS.test(name) || name === seen?.vmx.get("nvram");
}

function generationsAmong(vmxFile: string, names: readonly string[]): number[] {
  const numbers = names.flatMap((name) => /^-root-(\d+)(-flat)?\.vmdk$/.exec(suffixOf(vmxFile, name))?.[1] ?? []);
  return [...new Set(numbers.map(Number))];
}

/** The generations of the root disks beside the VMX. A mark with no generation says that the copy never ended. */
export async function rootGenerations(context: Context, plan: Plan, seen?: Seen): Promise<number[]> {
  const file = seen?.file ?? defaultVmxPath(plan);
  const generations = generationsAmong(file, await listFolder(context, posix.dirname(file)));
  const mark = generations.length > 0 ? (seen?.mark ?? (await readMark(context, markFileOf(file)))) : undefined;
  return mark && mark.generation === undefined ? [] : generations;
}

/** What the gate must judge when a VM is removed, or rebuilt to `successor`: its root disks, and strangers' disks. */
export async function vmCandidates(
  context: Context,
  vm: VmFiles,
  seen: Seen | undefined,
  successor?: number,
): Promise<Candidate[]> {
  const { name: machine, file } = vm;
  const folder = posix.dirname(file);
  const [names, users] = await Promise.all([listFolder(context, folder), diskUsers(context)]);
  const built = generationsAmong(file, names).filter((generation) => generation !== successor);
  const adopted = [seen?.mark?.root ?? []].flat().filter((path) => posix.dirname(path) === folder);
  const roots = [
    ...built.map((generation) => rootDiskOf(file, generation)),
    ...adopted.map((path) => users.baseOf(path)),
  ];
  const ours = [...new Set(roots)].map((root) => {
    const parts = users.partsAmong(
      root,
      names.filter((name) => isPartOf(root, name)).map((name) => `${folder}/${name}`),
    );
    const files = parts.length > 0 ? [...snapshotFilesAmong(root, names), ...parts] : [];
    const facts = { files, users: users.of(files, [file]), doubt: users.doubtAbout(files) };
    return { ...facts, label: `the root disk of ${machine}`, machine, holder: file };
  });

  const accounted = [
    ...ours.flatMap(({ files }) => files),
    ...vm.dataDisks
      .flatMap(({ path }) => attachedDisk(seen, path)?.path ?? [])
      .filter((path) => successor !== undefined || isDataDisk(path)),
    ...(successor === undefined ? [] : [rootDiskOf(file, successor)]),
  ];
  const doubt = `Keelson did not make or adopt that file${successor === undefined ? "" : ", and the rebuilt VM lacks it"}`;
  const strangers = (seen?.disks ?? [])
    .filter(({ path }) => !accounted.includes(path))
    .map(({ path }) => ({ label: `a disk of ${machine}`, files: [path], users: [], doubt }));
  return [...ours, ...strangers].filter(({ files }) => files.length > 0);
}
