// Rewrites the JSON Schema, the reference page and the README's picture. A test fails while any of them is stale.
const { mkdirSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

for (const [path, text] of Object.entries(require("../bin/load.js")("cli/reference/index").generatedFiles())) {
  const file = join(__dirname, "..", path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
