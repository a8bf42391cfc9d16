import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const above = dirname(__dirname);

/** The folder of Keelson's package.json, whether this runs from source or from `dist/`. */
export const packageRoot = existsSync(join(above, "bin", "load.js")) ? above : dirname(above);

export function packageVersion(): string {
  return (JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")) as { version: string }).version;
}
