import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cached, locked } from "./cache";
import { local } from "./process";

/** Installs the Debian packages that this machine lacks. */
export async function debian(packages: readonly string[]) {
  const installed = async () => {
    const { code, stdout } = await local.attempt(["dpkg-query", "-W", "-f=${db:Status-Status}\n", ...packages]);
    return code === 0 && /^(installed\n)+$/.test(stdout);
  };
  if (await installed()) return;
  await locked("apt", async () => {
    if (await installed()) return;
    console.error(`lab: installing ${packages.join(", ")}`);
    const apt = ["apt-get", "-qy", "-o", "DPkg::Lock::Timeout=600", "-o", "Acquire::Retries=3"];
    const env = { DEBIAN_FRONTEND: "noninteractive" };
    await local.run([...apt, "update"], { env });
    await local.run([...apt, "install", "--no-install-recommends", ...packages], { env });
  });
}

/** Installs conda-forge packages, such as `kubernetes-helm=3.19`, and gives the folder of their programs. */
export async function conda(name: string, packages: readonly string[]) {
  const folder = await cached(name, packages, (folder) =>
    locked("conda", () =>
      local.run(["micromamba", "create", "-qy", "-p", join(folder, "env"), "-c", "conda-forge", ...packages]),
    ),
  );
  return join(folder, "env", "bin");
}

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

/** Builds a program from a Go module, and gives the folder that holds it. */
export function goBuild(program: GoProgram, finish?: (folder: string) => void) {
  return cached(program.name, program, async (folder) => {
    const cwd = join(folder, "module");
    mkdirSync(cwd);
    if (program.source) writeFileSync(join(cwd, "main.go"), program.source);
    const go = (...args: string[]) => local.run(["go", ...args], { cwd, env: { CGO_ENABLED: "0", GOGC: "400" } });
    const variables = Object.entries(program.variables ?? {}).map(([name, value]) => `-X ${name}=${value}`);
    // Inlining and debug information cost build time, and the lab needs neither.
    const flags = ["-gcflags=all=-l -dwarf=false", `-ldflags=${["-s", "-w", ...variables].join(" ")}`];

    await go("mod", "init", "lab");
    await go("get", program.module);
    await go("build", "-mod=mod", ...flags, "-o", join(folder, program.name), program.package ?? ".");
    rmSync(cwd, { recursive: true });
    finish?.(folder);
  });
}
