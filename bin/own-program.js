// Preloaded into the Pulumi SDK's runner for a stack file that lies in no project. Pulumi runs a program in the folder
// that holds it, and the stack's paths need the stack file's folder, so Pulumi is given that, and this names the program.
const { existsSync } = require("node:fs");
const { join } = require("node:path");

const source = join(__dirname, "..", "index.ts");
const entry = process.argv.lastIndexOf(".");
if (entry >= 0) {
  if (existsSync(source)) require("./typescript.js");
  process.argv[entry] = existsSync(source) ? source : join(__dirname, "..", "dist", "index.js");
}
