import { Writable } from "node:stream";
import { UserError } from "../../core/errors";
import { splitPath } from "../../core/esxi/paths";
import { HOLDING_SNAPSHOT } from "../../core/esxi/snapshot-files";
import { eraseFiles } from "../erasing/esxi";
import { mergeSnapshot } from "../erasing/esxi-snapshots";
import { clear } from "../erasing/gate";
import type { Context } from "../plugin/context";
import { WITHOUT_FREEZING } from "../snapshots/driver";
import { CommandError, type RunResult } from "../ssh/shell";
import { faultIn, vimFailure, waitFor } from "./commands";
import { requireSpace } from "./datastores";
import { bytesIn } from "./files";
import type { Seen } from "./find";
import { findCopies, nativeSnapshots } from "./snapshot-survey";

const SILENCE_SECONDS = 3600;
const LISTING_SECONDS = 300;

/** Makes a thin copy, and shows how far it has come. */
export async function cloneDisk(context: Context, source: string, target: string, what: string): Promise<void> {
  let said = "";
  const stdout = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      said += chunk.toString();
      const percent = [...said.matchAll(/(\d+%) done\./g)].at(-1)?.[1];
      if (percent) context.progress(`${what}: ${percent}`);
      done();
    },
  });
  context.progress(what);
  const command = ["vmkfstools", "-i", source, target, "-d", "thin"];
  const result = await context.host.run(command, { stdout, timeoutSeconds: SILENCE_SECONDS });
  if (result.code !== 0)
    throw new CommandError("vmkfstools", { ...result, stdout: said.replace(/\r?\w+: \d+% done\./g, "") });
}

/** A full datastore pauses every thin VM on it, so a copy is taken to need as much as its source. */
export async function requireRoomToCopy(context: Context, files: readonly string[], purpose: string): Promise<void> {
  for (const store of new Set(files.map((file) => splitPath(file).datastore))) {
    const there = files.filter((file) => splitPath(file).datastore === store);
    await requireSpace(context, store, await bytesIn(context, there), purpose);
  }
}

/** Has ESXi send a running VM's writes to deltas, for all disks at one instant. ESXi itself thaws the guest. */
export async function holdDisks(context: Context, seen: Seen, freeze: boolean): Promise<void> {
  const about = "Keelson is copying the disks. If it was interrupted, this snapshot may be deleted.";
  const command = [
    "vim-cmd",
    "vmsvc/snapshot.create",
    String(seen.id),
    HOLDING_SNAPSHOT,
    about,
    "0",
    freeze ? "1" : "0",
  ];
  const result = await context.host.run(command, { timeoutSeconds: SILENCE_SECONDS });
  if (hasFailed(result)) {
    const { message } = vimFailure("vmsvc/snapshot.create", result);
    const hasDevice = seen.vmx.keys().some((key) => /^pcipassthru\d+\.present$/.test(key) && seen.vmx.isTrue(key));
    const advice = hasDevice ? "A VM with a PCI device must be off for a snapshot." : freeze ? WITHOUT_FREEZING : "";
    throw new UserError(`${message}. ${advice}`.trim());
  }
  await waitFor(context, "ESXi to hold the disks still", LISTING_SECONDS, () => holdingSnapshot(context, seen));
}

/** Removes the copies that are not whole, and then lets go of the disks. Says whether there was anything to do. */
export async function tidyCopies(context: Context, seen: Seen): Promise<boolean> {
  const { places, unfinished, users } = await findCopies(context, seen);
  const candidates = places
    .flatMap(({ copies }) => [...copies].filter(([id]) => unfinished.has(id)))
    .map(([, files]) => ({ label: "an unfinished copy", files, users: users.of(files) }));
  const cleared = clear(context, candidates);
  // A copy that still runs keeps its files locked. This fails then, which is better than a merge beneath it.
  await eraseFiles(context, cleared);
  return (await releaseDisks(context, seen)) || cleared.length > 0;
}

/** Says whether they were held. */
export async function releaseDisks(context: Context, seen: Seen): Promise<boolean> {
  const held = await holdingSnapshot(context, seen);
  if (held === undefined || seen.id === undefined) return false;
  context.progress("merge what the guest wrote meanwhile");
  const result = await mergeSnapshot(context, seen.id, held);
  if (hasFailed(result)) throw vimFailure("to merge the guest's writes", result);
  const isGone = async (): Promise<boolean> => (await holdingSnapshot(context, seen)) !== held;
  await waitFor(context, `ESXi to delete the snapshot ${HOLDING_SNAPSHOT}`, LISTING_SECONDS, isGone);
  return true;
}

async function holdingSnapshot(context: Context, seen: Seen): Promise<number | undefined> {
  return (await nativeSnapshots(context, seen)).find(({ name }) => name === HOLDING_SNAPSHOT)?.id;
}

function hasFailed(result: RunResult): boolean {
  const said = `${result.stdout}\n${result.stderr}`;
  return result.code !== 0 || faultIn(result) !== undefined || /^(Create|Remove) snapshot failed/im.test(said);
}
