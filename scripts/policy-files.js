// Writes the pack's two presets, which follow from its rules.
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const prettier = require("prettier");
const load = require("../bin/load.js");

const root = join(__dirname, "..");

async function write(filepath, text) {
  writeFileSync(filepath, await prettier.format(text, { ...(await prettier.resolveConfig(filepath)), filepath }));
}

async function main() {
  for (const preset of load("policies/rule").PRESETS) {
    await write(
      join(root, "policies", `${preset}.json`),
      JSON.stringify(load("policies/presets").presetConfig(preset)),
    );
  }
}

void main();
