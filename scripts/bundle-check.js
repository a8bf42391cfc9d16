const { build } = require("esbuild");
const { readFileSync, writeFileSync } = require("node:fs");
const { join, relative } = require("node:path");

/** The command's caller tells errors apart by the classes in these, so they must stay modules of their own. */
const SHARED = ["core/errors", "stack/mistakes"];

/** Compiles `keelson check` into one file. Loading its 300 modules singly takes longer than its work. */
module.exports = async function bundleCheck(root) {
  const keepShared = ({ onResolve }) =>
    onResolve({ filter: /^\./ }, ({ resolveDir, path }) => {
      const name = relative(root, join(resolveDir, path));
      return SHARED.includes(name) ? { path: `../../${name}`, external: true } : undefined;
    });
  const { outputFiles, metafile } = await build({
    ...{ entryPoints: ["cli/commands/check.ts"], absWorkingDir: root, write: false, metafile: true },
    ...{
      bundle: true,
      platform: "node",
      target: "node20",
      preserveSymlinks: true,
      plugins: [{ name: "shared", setup: keepShared }],
    },
  });
  const packages = Object.keys(metafile.inputs).flatMap((input) => /.*node_modules\/[^/]+/.exec(input) ?? []);
  const licences = [...new Set(packages)].map((folder) => readFileSync(join(root, folder, "LICENSE"), "utf8"));
  const notices = licences.map((text) => `/*\n${text}*/\n`).join("");
  writeFileSync(join(root, "dist", "cli", "commands", "check.js"), outputFiles[0].text + notices);
};
