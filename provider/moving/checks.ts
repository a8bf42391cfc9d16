import { UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import { formatBytes } from "../../core/sizes";
import type { SeenVm } from "../machines/driver";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import type { End } from "./end";
import type { HeldDisk } from "./mover";

const copy = lazy<typeof import("../copy")>(__filename, "../copy");
const snapshots = lazy<typeof import("../snapshots/names")>(__filename, "../snapshots/names");

export interface Measured {
  readonly bytes: number;
  readonly capacity: number;
}

export async function measure({ context, kind }: End, disks: readonly HeldDisk[]): Promise<Measured[]> {
  const sizes: Measured[] = [];
  for (const { path, format } of disks) sizes.push(await copy().measureDisk({ context, kind, path, format }));
  return sizes;
}

/** A copy holds a disk as it is now, and nothing of its past. */
export async function refuseSnapshots({ context, kind, machine }: End, seen: SeenVm): Promise<void> {
  const names = await snapshots().snapshotNames(context, kind, seen);
  if (names.length === 0) return;
  throw new UserError(
    `${machine} has snapshots, which a move would lose: ${names.join(", ")}. Undo the change, and delete them first: ` +
      `keelson snapshot delete ${machine} NAME`,
  );
}

/** By place and then by copy: the room that this run's moves to a host will take. */
const promised = perHost(() => new Map<string, Map<string, number>>());

/** Refuses copies that have no room, or no free name. A preview adds up all its moves, as none has taken its room yet. */
export async function checkCopies(
  { context, mover, plan }: End,
  copies: readonly (Measured & { readonly to: string })[],
  occasion: "preview" | "run",
): Promise<void> {
  const paths = copies.map(({ to }) => to);
  const rooms = await mover.checkCopies(context, plan, paths);
  const places = occasion === "preview" ? promised(context) : new Map<string, Map<string, number>>();
  for (const [index, { place, freeBytes, takenBytes, thick }] of rooms.entries()) {
    const { to = "", bytes = 0, capacity = 0 } = copies[index] ?? {};
    const needs = places.get(place) ?? new Map<string, number>();
    places.set(place, needs.set(to, Math.max((thick ? capacity : bytes) - takenBytes, 0)));
    const needed = [...needs.values()].reduce((sum, each) => sum + each, 0);
    if (needed <= freeBytes) continue;
    throw new UserError(
      `${place} has ${formatBytes(freeBytes)} free, and the disks that move there need ${formatBytes(needed)}. ` +
        "Make room, or give them another pool.",
    );
  }
}

/** By path: the data disk that this run moves there. */
const reserved = perHost(() => new Map<string, string>());

/** An adopted disk keeps its file's name, so two may head for one place. The state must never give both that path. */
export function reservePlace(context: Context, path: string, disk: string): void {
  const first = reserved(context).get(path) ?? disk;
  reserved(context).set(path, first);
  if (first === disk) return;
  throw new UserError(`two disks would move to ${path}: ${first} and ${disk}. Give one of them another pool.`);
}

export function inTheWay(path: string): UserError {
  return new UserError(
    `${path} exists already, and was left as it is. If it is the disk itself, on storage that two hosts share, ` +
      "choose another pool. If it is what an earlier move kept, delete it or move it away.",
  );
}
