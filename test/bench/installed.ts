import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { PARALLEL } from "../../cli/engine/deploy";
import { checkout, LabProject, local, type ProjectOptions, scratch } from "../lab/support";
import { packedCheckout } from "../lab/support/package";

let unpacked: Promise<string> | undefined;

async function unpack() {
  const folder = scratch("package");
  await local.run(["tar", "-xf", await packedCheckout(), "--strip-components=1", "-C", folder]);
  symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"));
  return folder;
}

/** The folder of this checkout, compiled as users install it. */
export const installedPackage = () => (unpacked ??= unpack());

/** A project that runs the compiled package, or else the JavaScript in `program`. */
export async function installedProject(options: ProjectOptions = {}) {
  const folder = await installedPackage();
  const project = await LabProject.create({
    ...options,
    plugins: { keelson: join(folder, "bin") },
    settings(settings) {
      settings.main = "index.js";
      delete settings.runtime.options.nodeargs;
    },
  });
  project.write("index.js", options.program ?? `module.exports = require(${JSON.stringify(`${folder}/dist`)});`);
  return project;
}

/** Runs an operation as a user would, with no event log, and with the parallelism that `keelson` asks for. */
export async function operate(project: LabProject, operation: string, ...flags: string[]) {
  const confirmed = operation === "preview" ? [] : ["--yes", "--skip-preview"];
  const { code, output } = await project.pulumi(operation, ...confirmed, `--parallel=${PARALLEL}`, ...flags);
  if (code !== 0) throw new Error(output.slice(-4000));
}
