import assert from "node:assert/strict";
import { Command } from "commander";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { operationCommand, REFRESH_OPTION } from "../../cli/engine/operation-command";
import { temporaryFolder } from "../support/folders";
import { EXAMPLES } from "../support/stacks";

describe("the keelson command", () => {
  const folder = temporaryFolder();
  const keelson = (...args: string[]) =>
    spawnSync(process.execPath, [join(EXAMPLES, "../bin/keelson"), ...args], { cwd: folder.path, encoding: "utf8" });
  beforeEach(() => {
    folder.write("files/first.yaml", "#cloud-config\npackages: [curl]\n");
    for (const name of ["dev", "prod"])
      folder.write(`Pulumi.${name}.yaml`, readFileSync(join(EXAMPLES, "kvm-one.yaml")));
  });

  it("prints the package's version", () => {
    const { version } = JSON.parse(readFileSync(join(EXAMPLES, "../package.json"), "utf8"));
    const { status, stdout } = keelson("--version");
    assert.deepEqual([status, stdout], [0, `${version}\n`]);
  });

  it("checks the stack that --stack names, or else the usual one", () => {
    assert.match(keelson("check", "--stack", "prod").stdout, /^Pulumi.prod.yaml is valid/);
    assert.match(keelson("check").stdout, /^Pulumi.dev.yaml is valid/);
    assert.match(keelson("check", "Pulumi.dev.yaml", "--stack=prod").stderr, /^Name one stack/);
  });

  it("renders the stack that --stack names", () => {
    assert.equal(keelson("render", "--stack", "prod").status, 0);
    assert.ok(existsSync(join(folder.path, ".keelson/render/prod")));
  });

  it("hands --refresh to Pulumi", async () => {
    let passed;
    const up = operationCommand(new Command("up"), async (_stack, { pulumiArgs }) => {
      passed = pulumiArgs;
      return { code: 0 } as never;
    });
    await up
      .option(...REFRESH_OPTION)
      .parseAsync([join(folder.path, "Pulumi.dev.yaml"), "--refresh"], { from: "user" });
    assert.deepEqual(passed, ["--refresh"]);
  });
});
