import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Host, local } from "../lab/support";

/** Empty for a process that has just ended. */
export function readProcess(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** A line of a file such as `status`, which counts in KiB. */
export function megabytesIn(pid: string, file: string, field: string) {
  return (Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readProcess(pid, file))?.[1] ?? 0) * 1024) / 1e6;
}

/** Gives `look` the host's processes ten times a second, while the work lasts. */
export async function watchProcesses(host: Host, work: Promise<unknown>, look: (pids: string[]) => void) {
  while (await Promise.race([work.then(() => false), sleep(100, true)])) {
    look((await local.run(["ip", "netns", "pids", host.namespace])).split("\n"));
  }
}
