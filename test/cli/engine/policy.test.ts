import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { choosePolicy, withPolicy } from "../../../cli/engine/policy";
import { presetConfig } from "../../../policies/presets";
import { capturedMessages, temporaryFolder } from "../../support/folders";

describe("the policy of keelson up", () => {
  const folder = temporaryFolder();
  const messages = capturedMessages();
  const choose = (asked?: string) =>
    choosePolicy({ name: "home", reference: "home", root: folder.path, file: "Pulumi.home.yaml" }, asked);
  const fromFile = (text: string) => choose(folder.write("settings.yaml", text))!.config;
  const argumentsFor = (asked: string, ...args: string[]) => withPolicy(choose(asked), folder.path, args);

  it("is dev, unless the stack has a file or the flag says otherwise", () => {
    assert.deepEqual(choose()?.config, presetConfig("dev"));
    folder.write("keelson.home.policy.yaml", "extends: production");
    assert.deepEqual(choose()?.config, presetConfig("production"));
    assert.deepEqual(choose("dev")?.config, presetConfig("dev"));
    assert.deepEqual(argumentsFor("off", "--yes"), ["--yes"]);
  });

  it("refuses what is neither a preset nor a file", () => {
    assert.throws(() => choose("prod"), /no file prod\. --policy takes dev, production, off or a file/);
    assert.throws(() => fromFile("a: ["), /cannot be read/);
    assert.throws(() => fromFile("- a"), /Write a map/);
  });

  it("lays a file's levels and settings over its preset", () => {
    const config = fromFile(
      "{ extends: production, all: advisory, k0s-memory-for-role: { worker: 4G }, unique-macs: disabled }",
    );
    assert.deepEqual(config["k0s-memory-for-role"], { enforcementLevel: "advisory", controller: "2GiB", worker: "4G" });
    assert.deepEqual(config["unique-macs"], { enforcementLevel: "disabled" });
    assert.equal(config.all, undefined);
  });

  it("reads the shipped presets, and the documentation's example", () => {
    const checkout = join(__dirname, "../../..");
    assert.deepEqual(choose(join(checkout, "policies/production.json"))?.config, presetConfig("production"));
    const [, example] = /## Policies[^]*?```yaml\n([^]*?)```/.exec(
      readFileSync(join(checkout, "docs/stack-files.md"), "utf8"),
    )!;
    assert.equal(fromFile(example!)["k0s-controllers-spread"]?.enforcementLevel, "advisory");
  });

  it("reads a file that was made for Pulumi", () => {
    assert.equal(
      fromFile('{ "all": "mandatory", "secret-marks": "remediate" }')["ebs-encrypted"]?.enforcementLevel,
      "mandatory",
    );
  });

  it("reports all of a file's mistakes at once", () => {
    const text = `
      unique-mac: advisory
      ebs-encrypted: warn
      host-memory-limit: { limit: 64, host: {} }
      ec2-imdsv2: { exempt: [{ resource: a }] }`;
    const mistakes = [
      /unique-mac: unknown\. Did you mean unique-macs\?/,
      /ebs-encrypted\.enforcementLevel: .*"mandatory"/,
      /host-memory-limit\.limit: a size needs a unit\. Write 64MiB/,
      /host-memory-limit\.host: unknown\. Did you mean hosts\?/,
      /ec2-imdsv2\.exempt\[0\]\.reason: an exemption needs a reason/,
    ];
    for (const mistake of mistakes) assert.throws(() => fromFile(text), mistake);
  });

  it("quotes paths, which Pulumi reads as CSV", () => {
    const settings = dirname(folder.write('a, "b"/x', ""));
    const [, config] = withPolicy(choose(), settings, []);
    assert.equal(config, `--policy-pack-config="${folder.path}/a, ""b""/policy.json"`);
  });

  it("lets only dev skip the preview", () => {
    assert.deepEqual(argumentsFor("dev", "--skip-preview").slice(2), ["--skip-preview"]);
    assert.deepEqual(messages, []);
    assert.deepEqual(argumentsFor("production", "-f", "--diff").slice(2), ["--yes", "--diff"]);
    assert.match(messages[0]!, /preview is not skipped/);
  });

  it("gives the user's own packs settings too, since Pulumi wants them for all or none", () => {
    const configs = (...args: string[]) => argumentsFor("dev", ...args).filter((arg) => arg.includes("-config"));
    assert.equal(configs("--policy-pack", "a", "--policy-pack=b").length, 3);
    assert.equal(configs("--policy-pack=a", "--policy-pack-config=a.json").length, 2);
  });
});
