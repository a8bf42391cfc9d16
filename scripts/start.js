// node scripts/start.js start|stop [--offline]
require("./dependencies").installDependencies();
require("../bin/load.js")("cli/start/main");
