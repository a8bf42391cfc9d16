import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { keelsonProgram } from "../../cli/program";
import { deployed } from "../stack/eks/support";
import { temporaryFolder } from "../support/folders";
import { mocked, mockedStack } from "../support/mocks";
import { exampleConfig } from "../support/stacks";
import { declared, loadProgram } from "../support/twins";

const ROOT = join(__dirname, "../..");
const blocksOf = (page: string, language: string) =>
  [...readFileSync(join(ROOT, page), "utf8").matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(
    ([, block]) => block!,
  );
const firstStack = (page: string) => parse(blocksOf(page, "yaml")[0]!).config;

describe("the example that opens", () => {
  const folder = temporaryFolder();
  const runProgramOf = (page: string) =>
    mocked(() => void loadProgram(folder.write("program.ts", blocksOf(page, "ts")[0]!)));
  beforeEach(() => {
    process.env.HOME = folder.path;
    folder.write(".ssh/id_ed25519.pub", exampleConfig("kvm-one")["keelson:access"].sshKeys[0]);
  });

  it("the README declares the same as its twin", async () => {
    assert.deepEqual(declared(await runProgramOf("README.md")), declared(await mockedStack(firstStack("README.md"))));
  });

  for (const [page, type, count] of [
    ["first-machine", "keelson:kvm:Domain", 1],
    ["home-lab", "kubernetes:helm.sh/v3:Release", 4],
    ["leaving-esxi", "keelson:kvm:Domain", 1],
    ["looking-after-it", "keelson:k0s:BackupSchedule", 1],
    ["clusters", "keelson:k0s:Node", 3],
  ] as const) {
    it(`${page}.md runs as a program`, async () => {
      assert.equal((await mockedStack(firstStack(`docs/${page}.md`))).all(type).length, count);
    });
  }

  it("eks.md runs as a program", async () => {
    assert.equal((await deployed(firstStack("docs/eks.md"))).all("aws:eks/nodeGroup:NodeGroup").length, 1);
  });

  it("library.md runs with no warning", async () => {
    const { all, warnings } = await runProgramOf("docs/library.md");
    assert.deepEqual([all("keelson:k0s:Node").length, warnings], [1, []]);
  });

  it("library.md is refused with a stack file's form of ssh, which would name no host", async () => {
    const program = blocksOf("docs/library.md", "ts")[0]!.replace(/ssh: \{.*?\}/, 'ssh: "ops@192.0.2.11"');
    await assert.rejects(
      mocked(() => void loadProgram(folder.write("mistaken.ts", program))),
      /machine one: ssh names no host/,
    );
  });
});

describe("the manual's command lines", () => {
  const lines = readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .flatMap((name) => blocksOf(`docs/${name}`, "sh"))
    .flatMap((block) => [...block.matchAll(/(?<![.\w])keelson (?!pulumi)([^#)\n]+)/g)].map(([, line]) => line!.trim()));

  it("name only commands and flags that exist", () => {
    assert.ok(lines.length > 15);
    for (const line of lines) {
      const words = line.replace(/'.*'/, "quoted").split(" ");
      let command = keelsonProgram(words[0]) as ReturnType<typeof keelsonProgram> | undefined;
      while (command?.commands.length) {
        const word = words.shift();
        command = command.commands.find((each) => each.name() === word);
      }
      assert.deepEqual(command?.parseOptions(words).unknown, [], line);
    }
  });
});
