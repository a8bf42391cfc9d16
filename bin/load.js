const { existsSync } = require("node:fs");
const nodeModule = require("node:module");
const { join } = require("node:path");

const root = join(__dirname, "..");

/** Loads one of our modules: from source in a checkout, so that no build can be stale, and compiled in a package. */
module.exports = function load(name) {
  nodeModule.enableCompileCache?.();
  if (!existsSync(join(root, `${name}.ts`))) return require(join(root, "dist", name));
  require("./typescript.js");
  return require(join(root, `${name}.ts`));
};
