import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { capture } from "./programs";

export interface GoProgram {
  /** The name of the executable. */
  readonly name: string;
  /** What `go get` fetches, as `path@version`. */
  readonly module: string;
  /** The package to build. Leave it out to build `source`. */
  readonly package?: string;
  /** The text of a main.go of our own. */
  readonly source?: string;
  /** Values for string variables, as for the linker's `-X`. */
  readonly variables?: Record<string, string>;
}

/** Builds a program into `folder`. `go install` would refuse these modules for their `replace` lines. */
export async function buildWithGo(program: GoProgram, folder: string): Promise<void> {
  const cwd = join(folder, "module");
  mkdirSync(cwd);
  if (program.source) writeFileSync(join(cwd, "main.go"), program.source);
  const env = { CGO_ENABLED: "0", GOGC: "400", GOWORK: "off" };
  const go = (...args: string[]): Promise<string> => capture(["go", ...args], { cwd, env });
  const variables = Object.entries(program.variables ?? {}).map(([name, value]) => `-X ${name}=${value}`);
  // Inlining and debug information cost more build time than they are worth here.
  const flags = ["-gcflags=all=-l -dwarf=false", `-ldflags=${["-s", "-w", ...variables].join(" ")}`];

  await go("mod", "init", "build");
  await go("get", program.module);
  await go("build", "-mod=mod", ...flags, "-o", join(folder, program.name), program.package ?? ".");
  rmSync(cwd, { recursive: true });
}
