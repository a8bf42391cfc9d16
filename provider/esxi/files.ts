import { posix } from "node:path";
import type { Readable } from "node:stream";
import type { Candidate } from "../../core/erasing";
import { inBatches } from "../../core/esxi/batches";
import { onDatastore, splitPath } from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { CommandError } from "../ssh/shell";

const ABSENT = 44;
/** A file is absent only if its datastore can be read: one that has dropped out hides all of its files. */
const IF_PRESENT = `[ -e "$1" ] || { ls "$2" >/dev/null && exit ${ABSENT}; exit 1; }`;

/* eslint-disable no-restricted-syntax -- They remove only their own draft. */
/** A lost connection looks like the end of the input, so the size is checked before the file takes its name. */
const WRITE = `umask 077
mkdir -p "$3" && cat >"$1.part" && [ "$(stat -c %s "$1.part")" = "$2" ] && mv -f "$1.part" "$1" && exit
rm -f "$1.part"; rmdir "$3" 2>/dev/null
echo "could not write all of $1" >&2; exit 1`;

/** For text that fits a command line and holds no secret. It never leaves a new folder without the file. */
const WRITE_SMALL = `umask 077
mkdir -p "$3" && printf %s "$2" >"$1.part" && mv -f "$1.part" "$1" && exit
rm -f "$1.part"; rmdir "$3" 2>/dev/null; exit 1`;
/* eslint-enable no-restricted-syntax */

async function ifPresent(context: Context, path: string, command: string): Promise<string | undefined> {
  const result = await context.host.run(
    script(`${IF_PRESENT}; ${command}`, path, onDatastore(splitPath(path).datastore, "")),
  );
  if (result.code === ABSENT) return undefined;
  if (result.code !== 0) throw new CommandError(`reading ${path}`, result);
  return result.stdout;
}

export function readFile(context: Context, path: string): Promise<string | undefined> {
  return ifPresent(context, path, 'cat "$1"');
}

/** The names in a folder; none if it is absent. */
export async function listFolder(context: Context, folder: string): Promise<string[]> {
  const command = `cd "$1" || exit; for name in * .[!.]*; do [ ! -e "$name" ] || printf '%s/' "$name"; done`;
  return ((await ifPresent(context, folder, command)) ?? "").split("/").filter(Boolean);
}

/** Replaces a file in one step. It, and any folder made for it, is readable by its owner alone. */
export async function writeFile(context: Context, path: string, text: string): Promise<void> {
  await upload(context, path, text, Buffer.byteLength(text));
}

export async function upload(context: Context, path: string, stdin: string | Readable, bytes: number): Promise<void> {
  await context.host.output(script(WRITE, path, String(bytes), posix.dirname(path)), { stdin });
}

export async function writeSmallFile(context: Context, path: string, text: string): Promise<void> {
  await context.host.output(script(WRITE_SMALL, path, text, posix.dirname(path)));
}

/** The room that these files take. */
export async function bytesIn(context: Context, files: readonly string[]): Promise<number> {
  const listings = await Promise.all(inBatches(files).map((batch) => context.host.output(["du", "-k", ...batch])));
  const listing = listings.join("\n");
  return [...listing.matchAll(/^\d+/gm)].reduce((sum, [count]) => sum + Number(count), 0) * 1024;
}

/** Adds their sizes, which only a plan needs. */
export function withSizes(context: Context, candidates: readonly Candidate[]): Promise<Candidate[]> {
  return Promise.all(candidates.map(async (each) => ({ ...each, bytes: await bytesIn(context, each.files) })));
}
