import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { generatedFiles } from "../../cli/reference";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import { temporaryFolder } from "../support/folders";
import { EXAMPLES } from "../support/stacks";

const ROOT = dirname(EXAMPLES);
const text = (path: string) => readFileSync(join(ROOT, path), "utf8");
const pages = ["", "docs/"].flatMap((folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? folder + name : [])),
);

/** The YAML blocks of a page whose first line, after any comments, is `config:`. */
function snippetsIn(page: string) {
  return [...page.matchAll(/^( *)```ya?ml\n([^]*?)^\1```/gm)]
    .map(({ 1: indent, 2: block, index }) => ({
      line: page.slice(0, index).split("\n").length,
      yaml: block!.replace(new RegExp(`^${indent}`, "gm"), ""),
    }))
    .filter(({ yaml }) => /^(\s*#.*\n)*config:/.test(yaml));
}

describe("the examples", () => {
  const files = readdirSync(EXAMPLES).filter((name) => name.endsWith(".yaml"));
  for (const file of ["Pulumi.dev.yaml", ...files.map((name) => `examples/${name}`)]) {
    it(`${file} is a valid stack with something in it`, () => {
      const { machines, clusters } = readStack(sourceFromFile(join(ROOT, file)));
      assert.notDeepEqual({ ...machines, ...clusters }, {});
    });
  }

  it("use every file in examples/files", () => {
    const all = [...files.map((name) => `examples/${name}`), ...pages].map(text).join("\n");
    const unused = readdirSync(join(EXAMPLES, "files")).filter((name) => !all.includes(`files/${name}`));
    assert.deepEqual(unused, []);
  });
});

describe("the manual", () => {
  const folder = temporaryFolder();

  for (const page of pages) {
    for (const { line, yaml } of snippetsIn(text(page))) {
      it(`has a valid stack file at ${page}:${line}`, () => {
        cpSync(join(EXAMPLES, "files"), join(folder.path, "files"), { recursive: true });
        // A snippet may name the reader's own key.
        process.env.HOME = folder.path;
        folder.write(".ssh/id_ed25519.pub", /"(ssh-ed25519 .*)"/.exec(text("examples/kvm-one.yaml"))![1]!);
        assert.doesNotThrow(() => readStack(sourceFromFile(folder.write("Pulumi.dev.yaml", yaml))));
      });
    }
  }

  it("has stack files to check", () => {
    assert.ok(pages.flatMap((page) => snippetsIn(text(page))).length > 5);
  });

  it("links only to files and headings that exist", () => {
    const anchorsOf = (page: string) =>
      [...text(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title!
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = pages.flatMap((page) =>
      [...text(page).matchAll(/\]\(([\w./-]*)(?:#([\w-]*))?\)/g)].flatMap(([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
          ? []
          : `${page}: ${link}`;
      }),
    );
    assert.deepEqual(broken, []);
  });

  it("has at most 15 pages and 22,000 written words", () => {
    const words = pages.filter((page) => page !== "docs/reference.md").flatMap((page) => text(page).split(/\s+/));
    assert.ok(pages.length <= 15 && words.length <= 22_000, `${pages.length} pages, ${words.length} words`);
  });

  it("has a current schema, reference page and picture", () => {
    const stale = Object.entries(generatedFiles()).filter(([path, wanted]) => text(path) !== wanted);
    assert.equal(stale.map(([path]) => path).join(", "), "", "These are stale. Run: npm run generate");
  });
});
