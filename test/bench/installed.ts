import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { envFor, PARALLEL } from "../../cli/engine/engine-settings";
import { checkout, LabProject, local, type ProjectOptions, scratch } from "../lab/support";
import { packedCheckout } from "../lab/support/package";

/** The plugin outlives its parent. As the first process of a namespace, this shell collects its processor time. */
const AWAIT_ALL = '"$@"; code=$?; while kill -0 -1 2>/dev/null; do sleep 0.01; done; exit $code';
const ADOPTING_ORPHANS = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", AWAIT_ALL, "sh"];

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

/** Runs an operation as a user would, with no event log, and with the settings that `keelson` asks for. */
export async function operate(project: LabProject, operation: string, ...flags: string[]) {
  const confirmed = operation === "preview" ? [] : ["--yes", "--skip-preview"];
  const pulumi = ["pulumi", "--non-interactive", operation, ...confirmed, `--parallel=${PARALLEL}`, ...flags];
  const { code, output } = await project.run([...ADOPTING_ORPHANS, ...pulumi], { env: envFor(operation) });
  if (code !== 0) throw new Error(output.slice(Math.max(0, output.indexOf("Diagnostics:"))).slice(0, 4000));
}
