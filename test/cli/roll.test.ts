import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { DeployedStack } from "../../cli/deployed/stack";
import { clusterToRoll } from "../../cli/roll/cluster";
import { temporaryFolder } from "../support/folders";
import { EXAMPLES, exampleConfig } from "../support/stacks";

describe("keelson roll", () => {
  const folder = temporaryFolder();
  function roll(...args: string[]) {
    // With no Pulumi on PATH, a command that got as far as the state would download one.
    const PATH = dirname(folder.write("bin/pulumi", "#!/bin/sh\necho v3.200.0\n"));
    const options = { cwd: folder.path, env: { HOME: folder.path, PATH }, encoding: "utf8" } as const;
    const { status, stderr } = spawnSync(
      process.execPath,
      [join(EXAMPLES, "../bin/keelson"), "roll", ...args],
      options,
    );
    return `${status} ${stderr}`;
  }

  it("needs something to do, and one command that is not empty", () => {
    assert.match(roll("home"), /^2 .*--run COMMAND, --reboot, or both/);
    assert.match(roll("--run", " "), /^2 .*The command is empty/);
    assert.match(roll("--run", "a", "--run", "b"), /^2 .*Give --run once/);
  });

  it("refuses an EKS cluster by the stack file alone", () => {
    const [name] = Object.keys(exampleConfig("eks")["keelson:clusters"]);
    cpSync(join(EXAMPLES, "files"), join(folder.path, "files"), { recursive: true });
    cpSync(join(EXAMPLES, "eks.yaml"), join(folder.path, "Pulumi.dev.yaml"));
    assert.match(roll(name!, "--reboot"), /^1 Only a k0s cluster can be rolled\. \S+ is on EKS/);
  });

  it("refuses an existing cluster that a program declared, and names the k0s clusters for a wrong name", () => {
    const resource = (type: string, rest: object) => ({ urn: `urn:pulumi:dev::lab::${type}::home`, type, ...rest });
    const resources = [
      resource("pulumi:pulumi:Stack", { outputs: { clusters: { theirs: { kind: "existing" } } } }),
      resource("keelson:k0s:Membership", { inputs: { cluster: "home" } }),
    ];
    const stack = new DeployedStack("dev", ".", { resources, pendingOperations: [] });
    assert.throws(() => clusterToRoll(stack, "theirs"), /theirs is an existing cluster/);
    assert.throws(() => clusterToRoll(stack, "hoem"), /no k0s cluster hoem\. Name one of: home/);
    assert.equal(clusterToRoll(stack, undefined).cluster, "home");
  });
});
