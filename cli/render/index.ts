import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, normalize } from "node:path";
import { UserError } from "../../core/errors";
import type { Stack } from "../../stack/model";
import { renderMachines } from "./machines";
import { renderWorkloads } from "./workloads";

/** Lists the files of the last render, so that the next one removes those and no others. */
const RECORD = ".keelson-render";

/** Writes all that can be rendered. A chart that cannot is a failure, and spoils nothing else. */
export async function renderStack(stack: Stack, folder: string): Promise<{ written: string[]; failures: string[] }> {
  const clusters = await Promise.all(Object.keys(stack.clusters).map((name) => renderWorkloads(stack, name)));
  const files = new Map([...renderMachines(stack), ...clusters.flatMap((cluster) => cluster.files)]);
  replaceFiles(folder, files);
  return { written: [...files.keys()].sort(), failures: clusters.flatMap((cluster) => cluster.failures) };
}

function replaceFiles(folder: string, files: ReadonlyMap<string, string>): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) throw new UserError(`${folder} is not a folder.`);
  const record = join(folder, RECORD);
  const listed = existsSync(record) ? readFileSync(record, "utf8").split("\n") : [];
  const earlier = listed.filter((path) => path && !isAbsolute(path) && !normalize(path).startsWith(".."));
  const foreign = [...files.keys()].find((path) => !earlier.includes(path) && existsSync(join(folder, path)));
  if (foreign) throw new UserError(`${join(folder, foreign)} was not written by \`keelson render\`. Choose another --out.`);

  for (const path of earlier.filter((path) => existsSync(join(folder, path)))) {
    rmSync(join(folder, path));
    for (let parent = dirname(path); parent !== "." && readdirSync(join(folder, parent)).length === 0; parent = dirname(parent)) {
      rmdirSync(join(folder, parent));
    }
  }
  mkdirSync(folder, { recursive: true });
  writeFileSync(record, [...files.keys()].sort().join("\n"));
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}
