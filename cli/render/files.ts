import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, normalize } from "node:path";
import { UserError } from "../../core/errors";

export type RenderedFile = readonly [path: string, text: string];

/** Lists the files of the last render, so that the next one removes those and no others. */
const RECORD = ".keelson-render";

export function replaceFiles(folder: string, files: ReadonlyMap<string, string>): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new UserError(`${folder} is not a folder.`);
  const record = join(folder, RECORD);
  const listed = existsSync(record) ? readFileSync(record, "utf8").split("\n") : [];
  const earlier = listed.filter((path) => path && !isAbsolute(path) && !normalize(path).startsWith(".."));
  const foreign = [...files.keys()].find((path) => !earlier.includes(path) && existsSync(join(folder, path)));
  if (foreign)
    throw new UserError(`${join(folder, foreign)} was not written by \`keelson render\`. Choose another --out.`);

  for (const path of earlier.filter((path) => existsSync(join(folder, path)))) {
    rmSync(join(folder, path));
    for (
      let parent = dirname(path);
      parent !== "." && readdirSync(join(folder, parent)).length === 0;
      parent = dirname(parent)
    ) {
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
