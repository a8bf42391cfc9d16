import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EXAMPLES } from "../support/stacks";

const check = (...args: string[]) =>
  spawnSync(process.execPath, [join(EXAMPLES, "../bin/keelson"), "check", ...args], { encoding: "utf8" });

describe("keelson check", () => {
  it("prints the resolved stack as JSON", () => {
    const { status, stdout } = check(join(EXAMPLES, "kvm-k0s.yaml"), "--json");
    const { machines, clusters } = JSON.parse(stdout);
    const { host, cpus, memoryMiB, diskMiB, networks } = machines.controller;
    assert.deepEqual([status, host, cpus, memoryMiB, diskMiB], [0, "left", 2, 2048, 10240]);
    assert.deepEqual(networks, [{ name: "lan", address: "192.0.2.11/24", mac: "52:ba:5f:b6:9e:94" }]);
    assert.deepEqual([clusters.home.kind, clusters.home.version], ["k0s", "v1.36.3+k0s.2"]);
  });

  it("exits 2 with every mistake, its line, and no stack trace", () => {
    const folder = mkdtempSync(join(tmpdir(), "keelson-check-"));
    const file = join(folder, "Pulumi.dev.yaml");
    const text = readFileSync(join(EXAMPLES, "kvm-k0s.yaml"), "utf8");
    writeFileSync(file, text.replace("disk: 10GiB", "dsik: 10GiB").replace("[worker]", "[wroker]"));
    const { status, stderr } = check(file);
    rmSync(folder, { recursive: true });

    assert.equal(status, 2);
    assert.match(
      stderr,
      /^2 mistakes[^]*:21: keelson:machines\.controller\.dsik = "10GiB"[^]*disk\?[^]*:35: .*"wroker"[^]*worker\?/,
    );
    assert.doesNotMatch(stderr, /\n\s+at /);
  });
});
