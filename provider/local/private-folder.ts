import { chmodSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** Makes a project's `.keelson` folder, for its owner alone, and closes one that an earlier release left open. */
export function privateFolder(root: string): string {
  const folder = join(root, ".keelson");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(folder);
  if (uid === process.getuid?.() && (mode & 0o007) !== 0) chmodSync(folder, 0o700);
  return folder;
}
