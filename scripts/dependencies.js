// Runs before anything is installed, so it uses Node.js alone.
const { spawnSync } = require("node:child_process");
const { lstatSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

const root = join(__dirname, "..");

function readJson(...path) {
  try {
    return JSON.parse(readFileSync(join(root, ...path), "utf8"));
  } catch {
    return undefined;
  }
}

/** Whether every package of the lockfile is installed at its version. npm writes its own record last. */
function upToDate() {
  const installed = readJson("node_modules", ".package-lock.json")?.packages;
  if (!installed) return false;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) =>
      path === "" || (installed[path] ? installed[path].version === version : optional),
  );
}

/** Installs the npm dependencies if they are missing or stale. Exits if that fails. */
function installDependencies() {
  if (upToDate()) return;
  if (lstatSync(join(root, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink()) {
    console.error("node_modules differs from package-lock.json. It is a link to a shared folder, so it is left alone.");
    return;
  }
  console.error("Installing npm dependencies");
  const { status } = spawnSync("npm", ["ci", "--include=dev", "--loglevel=error"], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

module.exports = { installDependencies, root };
