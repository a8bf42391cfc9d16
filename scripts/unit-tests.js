const { tool } = require("./jobs");

/** Lint, types and the tests that need no root. Given arguments for mocha, it runs the tests alone. */
module.exports = async function unitTests(tally, args) {
  const namesFiles = args.some((arg) => /^(\.\/)?test(\/|$)|\.ts$/.test(arg));
  const everything = ["test/**/*.test.ts", "--ignore", "test/lab/**", "--ignore", "test/fixtures/**"];
  const tests = tally.mocha("unit tests", [...(namesFiles ? ["--recursive"] : everything), ...args], {
    live: args.length > 0,
    minutes: 15,
  });
  if (args.length === 0) {
    await Promise.all([
      tally.check("types", [tool("tsc")]),
      tally
        .check("lint", [tool("eslint"), "."])
        .then(() => tally.check("format", [tool("prettier"), "--check", "--log-level", "warn", "."])),
    ]);
  }
  await tests;
};
