require("../bin/load.js")("policies/main");
