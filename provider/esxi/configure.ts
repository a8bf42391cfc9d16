import { hardwareDrift, withHardware } from "../../core/esxi/hardware";
import { markFileOf, splitPath } from "../../core/esxi/paths";
import type { MachineInputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import { setAutostart, warnOfLostEntry } from "./autostart";
import { vim } from "./commands";
import { writeFile } from "./files";
import { asAttached, attachedDisk, type Plan, type Seen } from "./find";
import { register } from "./inventory";
import { writeMark } from "./marks";
import { pciFactsFor } from "./passthrough";
import { setPower } from "./power";
import { type Disk, growDisk, refuseSnapshots } from "./vmdk";

export function disksToGrow(plan: Plan, seen: Seen): { disk: Disk; sizeMiB: number }[] {
  const data = plan.dataDisks.map(({ path, sizeMiB }) => ({ disk: attachedDisk(seen, path), sizeMiB }));
  return [{ disk: seen.root, sizeMiB: plan.diskMiB }, ...data].flatMap(({ disk, sizeMiB }) =>
    disk && disk.sizeMiB < sizeMiB ? { disk, sizeMiB } : [],
  );
}

export function disksToDetach({ retired = [] }: Plan, seen: Seen): Disk[] {
  return retired.flatMap((path) => attachedDisk(seen, path) ?? []);
}

/** The differences that only a stopped VM can take: the free licence has no hot-add, and a running VM locks its disks. */
export function coldDrift(plan: Plan, seen: Seen): (keyof MachineInputs)[] {
  const small = disksToGrow(plan, seen).map(({ disk }) => (disk === seen.root ? "diskMiB" : "dataDisks"));
  return [...new Set([...hardwareDrift(seen.vmx, asAttached(plan, seen)), ...small])];
}

export async function growDataDisks(context: Context, plan: Plan, seen: Seen | undefined): Promise<void> {
  for (const { path, sizeMiB } of plan.dataDisks) {
    // A disk with snapshots is attached by its newest delta, and its base must not grow under that.
    await growDisk(context, attachedDisk(seen, path)?.path ?? path, sizeMiB);
  }
}

/** A running VM's VMX is never edited, since the VM may write over it when it stops. */
export async function configure(context: Context, plan: Plan, seen: Seen): Promise<void> {
  const cold = seen.state === "off";
  if (cold && coldDrift(plan, seen).length > 0) {
    refuseSnapshots(disksToDetach(plan, seen), "detaching it would lose what they hold");
    if (seen.root) await growDisk(context, seen.root.path, plan.diskMiB);
    await growDataDisks(context, plan, seen);
    const hardware = { ...asAttached(plan, seen), pciFacts: await pciFactsFor(context, plan) };
    await writeFile(context, seen.file, withHardware(seen.vmx, hardware).render());
  }
  await writeMark(context, markFileOf(seen.file), plan.mark);
  const id = cold || seen.id === undefined ? await registerAndReload(context, seen) : seen.id;
  if (plan.mark.adopted && seen.autostart && !plan.autostart) await warnOfLostEntry(context, id);
  if (seen.autostart !== plan.autostart)
    await setAutostart(context, id, plan.autostart, splitPath(seen.file).datastore);
}

export async function start(context: Context, seen: Seen): Promise<void> {
  if (seen.state === "running") return;
  await setPower(
    context,
    seen.state === "paused" && seen.id !== undefined ? seen.id : await registerAndReload(context, seen),
    "on",
  );
}

/** Makes hostd read the VMX as it is now, and gives the VM's id. */
export async function registerAndReload(
  context: Context,
  { id, file }: { id?: number; file: string },
): Promise<number> {
  const known = id ?? (await register(context, file));
  await vim(context, "vmsvc/reload", known);
  return known;
}
