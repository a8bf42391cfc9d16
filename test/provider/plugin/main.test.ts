import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";

describe("the plugin's process", () => {
  it("exits at an interrupt, though a connection to it stays open", async () => {
    const plugin = spawn(process.execPath, [join(__dirname, "../../../bin/pulumi-resource-keelson"), "127.0.0.1:1"]);
    const [port] = await once(plugin.stdout, "data");
    const socket = connect({ host: "127.0.0.1", port: parseInt(port), allowHalfOpen: true }).on("error", () => {});
    await once(socket, "data");
    plugin.kill("SIGINT");
    assert.deepEqual(await once(plugin, "exit"), [0, null]);
    socket.destroy();
  });
});
