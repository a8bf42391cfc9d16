import { basename } from "node:path/posix";
import { memoize } from "../../core/lazy";
import { plugKeysOf } from "../../core/libvirt/nics";
import { bootDiskOf, cpusOf, disksOf, type DomainDisk, memoryMiBOf } from "../../core/libvirt/hardware";
import { volumeOf } from "../../core/libvirt/machine-files";
import { markOf } from "../../core/libvirt/mark";
import { type RootNote, rootNotesAmong } from "../../core/libvirt/root-notes";
import { diskFolder, machineOfVolume } from "../../core/libvirt/volumes";
import type { KvmAttachment, KvmPlacement } from "../../core/resources/kvm";
import { type Element, parseXml, textAt } from "../../core/xml";
import { SharedQuery } from "../concurrency";
import type { SeenVm, VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";
import { perHost } from "../per-host";
import { allDomains } from "./domains";
import { Pool } from "./pool";
import { fieldOf, lines, Virsh } from "./virsh";

export type KvmPlan = VmPlan<KvmPlacement, KvmAttachment>;

export interface SeenDomain extends SeenVm {
  /** Its memory lies in a file, from `virsh managedsave`. */
  readonly saved: boolean;
  /** What the next start uses. */
  readonly definition: Element;
  /** What runs now. */
  readonly live: Element | undefined;
  /** The size in bytes of each root and data disk that could be measured, by path. */
  readonly capacities: ReadonlyMap<string, number>;
}

/** The names of what a host has. */
export interface Survey {
  readonly uuids: readonly string[];
  readonly names: readonly string[];
  /** Those of the host's own pool, but the root disks of the machine's pool. Nothing while either does not run. */
  readonly volumes: readonly string[] | undefined;
}

const sharedQueries = perHost(() => memoize(() => new SharedQuery<Survey>()));
const latest = new WeakMap<Context, Survey>();

async function takeSurvey(context: Context, folders: readonly string[]): Promise<Survey> {
  const found = await Promise.all(folders.map((folder) => Pool.find(context, folder)));
  const pools = found.every((pool): pool is Pool => pool?.facts.active === true) ? found : [];
  const listings = [["list", "--all", "--uuid"], ["list", "--all", "--name"], ...pools.map(({ listing }) => listing)];
  const [uuids, names, ...answers] = await new Virsh(context).query(...listings);
  const [home, roots = home] = pools.map((pool, index) => pool.namesIn(answers[index]));
  const isRoot = (name: string): boolean => machineOfVolume(name)?.generation !== undefined;
  const volumes = home && roots && [...home.filter((name) => !isRoot(name)), ...roots.filter(isRoot)];
  return { uuids: lines(uuids), names: lines(names), volumes };
}

/** The machine's volumes when this resource last looked for its domain. Nothing while the pool does not run. */
export function ownVolumes(context: Context, plan: KvmPlan): string[] | undefined {
  return latest.get(context)?.volumes?.filter((volume) => volumeOf(plan, volume));
}

/** The notes on the machine's root disks in named pools, at that same time. */
export function seenRootNotes(context: Context, plan: KvmPlan): RootNote[] {
  return rootNotesAmong(latest.get(context)?.volumes ?? [], plan);
}

/** Absence is judged by the listing, never by an error's text. */
export async function findDomain(
  context: Context,
  { uuid, vmName, placement }: Pick<VmPlan<KvmPlacement>, "uuid" | "vmName" | "placement">,
): Promise<SeenDomain | undefined> {
  const virsh = new Virsh(context);
  const folders = [...new Set([placement.folder, diskFolder(placement)])];
  const found = await sharedQueries(context)(folders.join("\n")).take(() => takeSurvey(context, folders));
  latest.set(context, found);
  const key = found.uuids.includes(uuid) ? uuid : found.names.includes(vmName) ? await keyOf(virsh, vmName) : undefined;
  if (key === undefined) return undefined;

  const about = (...command: string[]): string[] => [...command, "--domain", key];
  const [stored = "", current = "", info, stats] = await virsh.queryTogether(
    about("dumpxml", "--inactive", "--security-info"),
    about("dumpxml"),
    about("dominfo"),
    ["domstats", "--block", "--nowait", "--", key],
  );
  const [definition, running] = [parseXml(stored), parseXml(current)];
  const live = running.hasAttribute("id") ? running : undefined;
  const [disks, mark] = [disksOf(definition), markOf(definition)];
  const rootIsGone = disks.some(({ role, path = "" }) => {
    const name = basename(path);
    const isRoot = role === "system" && machineOfVolume(name)?.deployment === mark?.deployment && mark !== undefined;
    return isRoot && path === `${diskFolder(placement)}/${name}` && found.volumes?.includes(name) === false;
  });
  const saved = !live && fieldOf(info, "Managed save") === "yes";
  const paused = saved || /paused|pmsuspended/.test(fieldOf(info, "State") ?? "");
  const boot = bootDiskOf(definition);
  const [bootDisk] = boot?.pool
    ? await virsh.askEach([["vol-path", "--pool", boot.pool, "--vol", boot.path ?? ""]])
    : [boot?.path];
  return {
    vmName: textAt(definition, "name") ?? "",
    uuid: textAt(definition, "uuid") ?? "",
    mark,
    state: paused ? "paused" : live ? "running" : "off",
    saved,
    bootDisk: bootDisk || undefined,
    systemDiskCount: disks.filter(({ role }) => role === "system").length,
    diskCount: disks.filter(({ role }) => role === "system" || role === "data").length,
    cpus: cpusOf(definition),
    memoryMiB: memoryMiBOf(definition),
    autostart: fieldOf(info, "Autostart") === "enable",
    macs: plugKeysOf(definition).map((plug) => plug.slice(0, plug.indexOf(" "))),
    unfinished: !live && rootIsGone,
    definition,
    live,
    capacities: new Map([
      ...(mark && !live ? await volumeCapacities(virsh, disks) : []),
      ...capacitiesOf(disksOf(running), stats),
    ]),
  };
}

/** virsh would take a name such as 100 for the number of a domain that runs. */
async function keyOf(virsh: Virsh, vmName: string): Promise<string | undefined> {
  if (!/^\s*\+?\d+$/.test(vmName)) return vmName;
  return (await allDomains(virsh)).find(({ name }) => name === vmName)?.uuid;
}

/** libvirt does not measure a disk that names a pool and volume while its domain is off. */
async function volumeCapacities(virsh: Virsh, disks: readonly DomainDisk[]): Promise<[string, number][]> {
  const volumes = disks.flatMap(({ pool, path }) => (pool && path ? { pool, path } : []));
  const answers = await virsh.askEach(volumes.map(({ pool, path }) => ["vol-dumpxml", "--pool", pool, "--vol", path]));
  return volumes.flatMap(({ path }, at) =>
    answers[at] ? [[path, Number(textAt(parseXml(answers[at]), "capacity"))]] : [],
  );
}

function capacitiesOf(disks: readonly DomainDisk[], stats: string | undefined): Map<string, number> {
  const values = new Map(lines(stats).map((line) => line.split("=", 2) as [string, string]));
  const byTarget = new Map<string | undefined, string | undefined>();
  for (let index = 0; values.has(`block.${index}.name`); index++) {
    byTarget.set(values.get(`block.${index}.name`), values.get(`block.${index}.capacity`));
  }
  return new Map(
    disks.flatMap(({ path, target }) => (path && byTarget.get(target) ? [[path, Number(byTarget.get(target))]] : [])),
  );
}
