import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { local } from "./process";

export const labCache = process.env.KEELSON_LAB_CACHE ?? join(homedir(), ".cache", "keelson-lab");

/** Runs `work` while no other process holds the lock `name`. The kernel frees it if this process dies. */
export async function locked<T>(name: string, work: () => Promise<T>) {
  mkdirSync(labCache, { recursive: true });
  const holder = spawn("flock", [join(labCache, `${name}.lock`), "sh", "-c", "echo; read -r _"]);
  await new Promise((resolve, reject) => {
    holder.stdout.once("data", resolve);
    holder.on("error", reject).on("exit", () => reject(new Error(`Could not lock ${name}`)));
  });
  try {
    return await work();
  } finally {
    holder.stdin.end();
  }
}

/** A folder in the lab's cache, which `build` fills once for each `recipe`. An interrupted build starts again. */
export async function cached(name: string, recipe: unknown, build: (folder: string) => Promise<unknown>) {
  const key = `${name}-${createHash("sha256").update(JSON.stringify(recipe)).digest("hex").slice(0, 10)}`;
  const folder = join(labCache, key);
  const done = `${folder}.done`;
  if (existsSync(done)) return folder;
  return locked(key, async () => {
    if (existsSync(done)) return folder;
    console.error(`lab: installing ${name}`);
    await local.run(["rm", "-rf", "--one-file-system", folder]);
    mkdirSync(folder);
    await build(folder);
    writeFileSync(done, JSON.stringify(recipe));
    return folder;
  });
}
