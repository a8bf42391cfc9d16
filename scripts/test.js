// node scripts/test.js unit|lab|all [arguments for mocha]
require("./dependencies").installDependencies();

const { Tally } = require("./jobs");
const labTests = require("./lab-tests");
const unitTests = require("./unit-tests");

async function main([suite, ...args]) {
  const tally = new Tally();
  if (suite !== "lab") await unitTests(tally, args);
  if (suite !== "unit") await labTests(tally, args);
  tally.close();
}

void main(process.argv.slice(2));
