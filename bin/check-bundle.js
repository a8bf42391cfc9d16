// A package holds `keelson check` as one file, with the bytecode of a run of it: loading takes longer than its work.
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { setFlagsFromString } = require("node:v8");
const { Script } = require("node:vm");

const root = join(__dirname, "..");
const file = (exports.file = join(root, "dist", "cli", "check-bundle.js"));
/** Bytecode suits only the kind of Node.js that made it. Any other compiles the file as usual. */
const bytecode = (exports.bytecode = `${file}.${process.version}-${process.platform}-${process.arch}.v8`);

/** Starts the bundle, and returns its script. */
exports.start = function start() {
  // Optimising costs a run this short more than it gains. Node's own bytecode is void after that, so it loads first.
  for (const name of ["child_process", "crypto", "os", "zlib"]) require(`node:${name}`);
  setFlagsFromString("--no-opt");
  const source = `(function (require) {${readFileSync(file, "utf8")}\n})`;
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(source, { filename: file, cachedData });
  script.runInThisContext()(require);
  return script;
};

/** False in a checkout, which runs from its source. */
exports.run = () => !existsSync(join(root, "cli", "main.ts")) && exports.start();
