import type { Stack } from "../../stack/model";
import { replaceFiles } from "./files";
import { renderK0s } from "./k0s";
import { renderMachines } from "./machines";
import { renderWorkloads } from "./workloads";

/** Writes all that can be rendered. A chart that cannot is a failure, and spoils nothing else. */
export async function renderStack(stack: Stack, folder: string): Promise<{ written: string[]; failures: string[] }> {
  const clusters = await Promise.all(Object.keys(stack.clusters).map((name) => renderWorkloads(stack, name)));
  const files = new Map([
    ...renderMachines(stack),
    ...renderK0s(stack),
    ...clusters.flatMap((cluster) => cluster.files),
  ]);
  replaceFiles(folder, files);
  return { written: [...files.keys()].sort(), failures: clusters.flatMap((cluster) => cluster.failures) };
}
