import { basename } from "node:path/posix";
import { plugKeysOf } from "../../core/libvirt/devices";
import { cpusOf, disksOf, type DomainDisk, memoryMiBOf } from "../../core/libvirt/hardware";
import { markOf } from "../../core/libvirt/mark";
import type { KvmPlacement } from "../../core/resources/kvm";
import { type Element, parseXml, textAt } from "../../core/xml";
import type { SeenVm, VmPlan } from "../machines/driver";
import type { Context } from "../plugin/context";
import { perHost } from "./per-host";
import { Pool } from "./pool";
import { fieldOf, lines, Virsh } from "./virsh";

export interface SeenDomain extends SeenVm {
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
  /** Nothing while the pool does not run. */
  readonly volumes: readonly string[] | undefined;
}

const queues = perHost(() => new Map<string, { running: Promise<unknown>; next?: Promise<Survey> }>());
const latest = new WeakMap<Context, Survey>();

/** A survey that starts after this call. Machines that ask while one is under way share the next. */
function survey(context: Context, folder: string): Promise<Survey> {
  const queue = queues(context).get(folder) ?? { running: Promise.resolve() };
  queues(context).set(folder, queue);
  return (queue.next ??= queue.running.then(() => {
    const started = takeSurvey(context, folder);
    queue.next = undefined;
    queue.running = started.catch(() => undefined);
    return started;
  }));
}

async function takeSurvey(context: Context, folder: string): Promise<Survey> {
  const found = await Pool.find(context, folder);
  const pool = found?.facts.active ? found : undefined;
  const listings = [["list", "--all", "--uuid"], ["list", "--all", "--name"], ...(pool ? [pool.listing] : [])];
  const [uuids, names, volumes] = await new Virsh(context).query(...listings);
  return { uuids: lines(uuids), names: lines(names), volumes: pool?.namesIn(volumes) };
}

/** The pool's volumes when this resource last looked for its domain. No one else makes or deletes its own. */
export function volumesSeenBy(context: Context): readonly string[] {
  return latest.get(context)?.volumes ?? [];
}

/** Absence is judged by the listing, never by an error's text. */
export async function findDomain(
  context: Context,
  { uuid, vmName, placement }: Pick<VmPlan<KvmPlacement>, "uuid" | "vmName" | "placement">,
): Promise<SeenDomain | undefined> {
  const virsh = new Virsh(context);
  const found = await survey(context, placement.folder);
  latest.set(context, found);
  const key = found.uuids.includes(uuid) ? uuid : found.names.includes(vmName) ? vmName : undefined;
  if (key === undefined) return undefined;

  const about = (...command: string[]): string[] => [...command, "--domain", key];
  const [stored = "", current = "", info, stats] = await virsh.query(
    about("dumpxml", "--inactive", "--security-info"),
    about("dumpxml"),
    about("dominfo"),
    ["domstats", "--block", "--nowait", "--", key],
  );
  const [definition, running] = [parseXml(stored), parseXml(current)];
  const live = running.hasAttribute("id") ? running : undefined;
  const root = disksOf(definition).find(({ role }) => role === "root")?.path ?? "";
  const rootIsGone =
    root === `${placement.folder}/${basename(root)}` && found.volumes?.includes(basename(root)) === false;
  return {
    vmName: textAt(definition, "name") ?? "",
    uuid: textAt(definition, "uuid") ?? "",
    mark: markOf(definition),
    state: !live ? "off" : /paused|pmsuspended/.test(fieldOf(info, "State") ?? "") ? "paused" : "running",
    cpus: cpusOf(definition),
    memoryMiB: memoryMiBOf(definition),
    autostart: fieldOf(info, "Autostart") === "enable",
    macs: plugKeysOf(definition).map((plug) => plug.slice(0, plug.indexOf(" "))),
    unfinished: !live && rootIsGone,
    definition,
    live,
    capacities: capacitiesOf(disksOf(running), stats),
  };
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
