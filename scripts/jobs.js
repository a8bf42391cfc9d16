const { spawn } = require("node:child_process");
const { mkdtempSync, readFileSync, rmSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { root } = require("./dependencies");

const tool = (name) => join(root, "node_modules", ".bin", name);

/**
 * Runs a command to its end, and reports it. Its output comes in one piece at the end, unless it is `live`.
 * @returns {Promise<boolean>} Whether it succeeded.
 */
function runJob(title, [program, ...args], { live = false, minutes, env } = {}) {
  const began = Date.now();
  const child = spawn(program, args, {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ["ignore", live ? 1 : "pipe", live ? 2 : "pipe"],
    timeout: minutes && minutes * 60_000,
    killSignal: "SIGKILL",
  });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (data) => output.push(data));
  child.on("error", (error) => output.push(Buffer.from(`${error.message}\n`)));

  return new Promise((resolve) => {
    child.on("close", (code) => {
      const verdict = code === 0 ? "ok" : child.killed ? `FAILED, stopped after ${minutes} minutes` : "FAILED";
      process.stdout.write(Buffer.concat(output));
      console.log(`== ${title}: ${verdict} (${Math.round((Date.now() - began) / 1000)} s)`);
      resolve(code === 0);
    });
  });
}

/** Counts results across jobs. */
class Tally {
  passed = 0;
  skipped = 0;
  /** What failed, by name. */
  failures = [];

  /** Runs a check that is not a test: it counts only if it fails. */
  async check(title, command, options) {
    if (!(await runJob(title, command, options))) this.failures.push(title);
  }

  /** Runs mocha. A crash, a timeout and a run without tests each count as a failure. */
  async mocha(title, args, options = {}) {
    const folder = mkdtempSync(join(tmpdir(), "keelson-results-"));
    const file = join(folder, "results");
    const command = [
      process.execPath,
      tool("mocha"),
      "--reporter",
      join(__dirname, "reporter.js"),
      "--fail-zero",
      ...args,
    ];
    const ok = await runJob(title, command, { ...options, env: { KEELSON_TEST_RESULTS: file } });

    const results = readFileSync(file, { encoding: "utf8", flag: "a+" })
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    rmSync(folder, { recursive: true });
    const named = (state) =>
      results.filter((result) => result.state === state).map((result) => `${title}: ${result.title}`);
    this.passed += named("pass").length;
    this.skipped += named("pending").length;
    this.failures.push(...named("fail"));
    if (!results.some((result) => result.state === "end") || (!ok && named("fail").length === 0)) {
      this.failures.push(`${title}: did not run to a clean end`);
    }
  }

  /** Prints the closing line, and sets the exit code. */
  close() {
    for (const failure of this.failures) console.log(`Failed: ${failure}`);
    console.log(
      `${this.passed} passed, ${this.failures.length} failed${this.skipped ? `, ${this.skipped} skipped` : ""}`,
    );
    process.exitCode = this.failures.length > 0 ? 1 : 0;
  }
}

module.exports = { runJob, Tally, tool };
