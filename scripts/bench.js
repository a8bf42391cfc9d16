// node scripts/bench.js [name…]
require("./dependencies").installDependencies();
require("../bin/typescript.js");
require("../test/bench/main.ts");
