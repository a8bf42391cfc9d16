import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { chooseBackend, passphraseEnv } from "../../../cli/engine/backend";
import { configFileFor, writeShadowProject } from "../../../cli/engine/project-files";
import { isStale, locksIn } from "../../../cli/engine/recovery";
import { locateStack } from "../../../cli/engine/stack-location";
import { parseState } from "../../../cli/engine/state";
import { temporaryFolder } from "../../support/folders";

describe("a stack's workspace", () => {
  const folder = temporaryFolder();
  const stackWith = (text = "config: {}\n") => locateStack(folder.write("Pulumi.dev.yaml", text));
  beforeEach(() => {
    for (const name of Object.keys(process.env)) if (/^PULUMI_/.test(name)) Reflect.deleteProperty(process.env, name);
    process.env.PULUMI_HOME = join(folder.path, "home");
  });

  describe("location", () => {
    it("is found by name from a folder below the project, with or without an organization", () => {
      const file = folder.write("Pulumi.prod.yaml", "");
      const expected = { name: "prod", reference: "acme/prod", file, root: folder.path };
      assert.deepEqual(locateStack("acme/prod", join(folder.path, "below")), expected);
    });

    it("is by default the last one up, else the only one, else dev", () => {
      folder.write("Pulumi.prod.yaml", "");
      assert.equal(locateStack(undefined, folder.path).name, "prod");
      folder.write("Pulumi.dev.yaml", "");
      assert.equal(locateStack(undefined, folder.path).name, "dev");
      folder.write(".keelson/selected", "prod\n");
      assert.equal(locateStack(undefined, folder.path).name, "prod");
    });

    it("names the stacks that exist when the one asked for does not", () => {
      stackWith();
      assert.throws(() => locateStack("prod", folder.path), /no Pulumi.prod.yaml. The stacks here: dev/);
      assert.throws(() => locateStack("..", folder.path), /cannot be a stack's name/);
    });
  });

  describe("backend", () => {
    const project = "keelson";

    it("is the project's own folder for a user who has none", () => {
      const url = `file://${folder.path}/.keelson/state`;
      assert.deepEqual(chooseBackend(stackWith(), { project }), { local: true, url });
    });

    it("is the user's, in Pulumi's order", () => {
      folder.write("home/credentials.json", '{ "current": "s3://login" }');
      assert.equal(chooseBackend(stackWith(), { project }).url, "s3://login");
      assert.equal(chooseBackend(stackWith(), { project, projectUrl: "file://./s" }).url, `file://${folder.path}/s`);
      process.env.PULUMI_BACKEND_URL = "s3://variable";
      assert.equal(chooseBackend(stackWith(), { project, projectUrl: "s3://project" }).url, "s3://variable");
    });

    it("stays local after the user logs in elsewhere", () => {
      folder.write(".keelson/state/.pulumi/stacks/keelson/dev.json", "{}");
      process.env.PULUMI_BACKEND_URL = "s3://variable";
      assert.equal(chooseBackend(stackWith(), { project }).local, true);
    });
  });

  describe("passphrase", () => {
    it("is generated once, for its owner's eyes", () => {
      const file = passphraseEnv(folder.path, true).PULUMI_CONFIG_PASSPHRASE_FILE!;
      const first = readFileSync(file, "utf8");
      process.env.PULUMI_CONFIG_PASSPHRASE = "for another project";
      assert.deepEqual(passphraseEnv(folder.path, true), {
        PULUMI_CONFIG_PASSPHRASE: undefined,
        PULUMI_CONFIG_PASSPHRASE_FILE: file,
      });
      assert.equal(readFileSync(file, "utf8"), first);
      assert.equal(statSync(file).mode & 0o777, 0o600);
    });

    it("is not generated for a user who has one, even an empty one", () => {
      process.env.PULUMI_CONFIG_PASSPHRASE = "";
      assert.deepEqual(passphraseEnv(folder.path, true), {});
    });
  });

  describe("configuration file", () => {
    const copyOf = (text: string) => {
      const stack = stackWith(text);
      const shadow = writeShadowProject(stack, "keelson");
      folder.write(".keelson/stacks/dev/Pulumi.dev.yaml", "encryptionsalt: v1:abc\nconfig: { old: 1 }\n");
      return readFileSync(configFileFor(stack, shadow), "utf8");
    };

    it("is the user's text, unchanged, with the salt that Pulumi made", () => {
      assert.equal(copyOf("config:\n  mode: 0644"), "config:\n  mode: 0644\nencryptionsalt: v1:abc\n");
    });

    it("gets the salt in flow style too", () => {
      assert.deepEqual(parse(copyOf("{ config: { a: b } }")), { config: { a: "b" }, encryptionsalt: "v1:abc" });
    });

    it("is the user's own file once that has a salt", () => {
      const stack = stackWith("encryptionsalt: v1:own\nconfig: {}\n");
      assert.equal(configFileFor(stack, writeShadowProject(stack, "keelson")), stack.file);
    });
  });

  it("never takes a lock for stale while its owner may run", () => {
    const [lock] = locksIn(
      `  file:///x.json: created by a@b.example@${hostname()} (pid ${process.pid}) at 2026-01-01T00:00:00Z`,
    );
    assert.equal(lock?.user, "a@b.example");
    assert.equal(isStale(lock), false);
    assert.equal(isStale({ ...lock, pid: 2 ** 30 }), true);
    assert.equal(isStale({ ...lock, pid: 2 ** 30, host: "another" }), false);
  });

  it("unwraps the secrets of an export", () => {
    const mark = { "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270" };
    const outputs = { shown: { ...mark, plaintext: '{"a":1}' }, hidden: { ...mark, ciphertext: "v1:x" } };
    const { resources } = parseState(JSON.stringify({ deployment: { resources: [{ outputs }] } }));
    assert.deepEqual(resources[0]?.outputs, { shown: { a: 1 }, hidden: "[secret]" });
  });
});
