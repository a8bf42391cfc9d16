import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync } from "node:fs";
import type { Socket } from "node:net";
import { basename, join } from "node:path";

/** The root of this checkout. */
export const checkout = join(__dirname, "../../..");

let folder: string | undefined;
let serial = 0;

/** This process's folder. A janitor outlives the process, however that ends, and removes all that it made. */
function runFolder() {
  if (folder) return folder;
  folder = mkdtempSync("/var/tmp/keelson-");
  chmodSync(folder, 0o755);
  const janitor = spawn("sh", [join(__dirname, "janitor.sh"), folder], {
    detached: true,
    stdio: ["pipe", "ignore", "inherit"],
    env: { ...process.env, KEELSON_LAB_RUN: "" },
  });
  janitor.unref();
  (janitor.stdin as Socket).unref();
  return folder;
}

/** The name of this process's run, which no other run on the machine has. */
export const runName = () => basename(runFolder());

/** A name for a namespace or cgroup that the janitor knows as this run's. */
export const uniqueName = (label: string) => `${runName()}-${++serial}-${label}`;

/** A new empty folder, removed when this process ends. */
export function scratch(label = "tmp") {
  const path = join(runFolder(), `${++serial}-${label}`);
  mkdirSync(path);
  return path;
}
