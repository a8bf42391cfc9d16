import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path/posix";
import pLimit from "p-limit";
import type { StoredFile } from "../../core/libvirt/storage";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import type { Command } from "./virsh";

export type Volume = Pick<StoredFile, "path" | "pool">;

interface BriefPool {
  readonly name: string;
  readonly create: Command;
  readonly destroy: Command;
}

/** Starts the name of every pool that Keelson makes only to get at some files. */
export const BRIEF_POOL = "keelson-look-";

export function isBriefPool(name: string): boolean {
  return name.startsWith(BRIEF_POOL);
}

const turnsOn = perHost(() => pLimit(1));

/**
 * Only libvirt may open a disk, and only in a pool, so `work` makes a file's folder one for a moment. The dot keeps it
 * from clashing with a stopped pool there. Two such pools would clash with each other, so they take turns.
 */
export function withBriefPool<Result>(
  context: Context,
  file: string,
  work: (pool: BriefPool) => Promise<Result>,
): Promise<Result> {
  const name = BRIEF_POOL + randomUUID();
  const create = ["pool-create-as", "--name", name, "--type", "dir", "--target", `${dirname(file)}/.`];
  return turnsOn(context)(() => work({ name, create, destroy: ["pool-destroy", "--pool", name] }));
}

/** Has `send` run a `vol-` command on a file, whether that lies in a pool or not. */
export function onVolume<Result>(
  context: Context,
  { path, pool }: Volume,
  command: Command,
  send: (commands: readonly Command[]) => Promise<Result>,
): Promise<Result> {
  const inPool = (name: string): Command => [...command, "--pool", name, "--vol", basename(path)];
  if (pool) return send([inPool(pool)]);
  return withBriefPool(context, path, ({ name, create, destroy }) => send([create, inPool(name), destroy]));
}
