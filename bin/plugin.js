require("./load.js")("provider/main");
