// The engine ends a provider by signalling its process group, so the process that all providers share gets its own.
const { spawn } = require("node:child_process");
const { join } = require("node:path");

const [PORTS, OUTPUT] = [3, 4];
spawn(process.execPath, [join(__dirname, "plugin.js"), ...process.argv.slice(2)], {
  argv0: "pulumi-resource-keelson",
  detached: true,
  stdio: ["ignore", OUTPUT, OUTPUT, PORTS],
}).unref();
