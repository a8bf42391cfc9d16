const { appendFileSync } = require("node:fs");
const { reporters } = require("mocha");

/** Mocha's usual report, and a line for each result in a file, written at once so that it survives a crash. */
module.exports = class extends reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    const file = process.env.KEELSON_TEST_RESULTS;
    for (const state of ["pass", "fail", "pending", "end"]) {
      runner.on(state, (test) => appendFileSync(file, `${JSON.stringify({ state, title: test?.fullTitle() })}\n`));
    }
  }
};
