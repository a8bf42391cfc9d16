// Writes what follows from the pack's rules: its two presets, and the tables in its documentation.
const { readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const prettier = require("prettier");
const load = require("../bin/load.js");

const root = join(__dirname, "..");
const GENERATED = /(?<=<!-- generated: .*-->\n)[^]*(?=<!-- end of generated -->)/;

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
  const page = join(root, "docs", "policies.md");
  const tables = load("policies/reference").referenceTables();
  await write(
    page,
    readFileSync(page, "utf8").replace(GENERATED, () => `\n${tables}\n\n`),
  );
}

void main();
