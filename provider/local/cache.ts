import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** A folder in the user's download cache, created on demand. Anything in it can be deleted and fetched again. */
export function cacheDir(...parts: string[]): string {
  const { KEELSON_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  const root = KEELSON_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson");
  const folder = resolve(root, ...parts);
  mkdirSync(folder, { recursive: true });
  return folder;
}
