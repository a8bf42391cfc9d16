import { credentials } from "@grpc/grpc-js";
import { ResourceProviderClient } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { ConfigureRequest, DeleteRequest } from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer, type Http2Server, type Http2Session } from "node:http2";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const LAUNCHER = join(__dirname, "../../../bin/pulumi-resource-keelson");
const URN = "urn:pulumi:dev::lab::keelson:k0s:Node::web";

describe("the plugin's process", () => {
  let engine: Http2Server, sessions: Http2Session[], folder: string, launchers: ChildProcessWithoutNullStreams[];
  const enginePort = () => (engine.address() as AddressInfo).port;
  const ended = (launcher: ChildProcessWithoutNullStreams) =>
    launcher.exitCode ?? launcher.signalCode ?? once(launcher, "exit");

  /** Starts a provider as the engine does: in a process group of its own, and by the port that it prints. */
  async function startProvider() {
    const env = { ...process.env, TMPDIR: folder };
    const launcher = spawn(LAUNCHER, ["--logtostderr", `127.0.0.1:${enginePort()}`], { env, detached: true });
    launchers.push(launcher);
    const port = Number(String(await once(launcher.stdout, "data")));
    const client = new ResourceProviderClient(`127.0.0.1:${port}`, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
    });
    const call = (method: "configure" | "delete" | "getPluginInfo", request: object) =>
      promisify((client[method] as any).bind(client))(request);
    await call("getPluginInfo", new Empty());
    return { launcher, port, call };
  }

  beforeEach(async () => {
    [sessions, launchers, folder] = [[], [], mkdtempSync(join(tmpdir(), "a folder "))];
    engine = createServer((_request, response) => response.end()).on("session", (session) => sessions.push(session));
    await once(engine.listen(0, "127.0.0.1"), "listening");
  });
  afterEach(async () => {
    for (const session of sessions) session.destroy();
    engine.close();
    await Promise.all(launchers.map(ended));
    rmSync(folder, { recursive: true });
  });

  it("is one for all of an engine's providers, which may start together", async () => {
    const providers = [await startProvider(), ...(await Promise.all(Array.from({ length: 12 }, startProvider)))];
    assert.equal(new Set(providers.map(({ port }) => port)).size, 13);
    assert.equal(sessions.length, 1);
  });

  it("keeps each provider's configuration apart", async () => {
    const [lost, other] = [await startProvider(), await startProvider()];
    await lost.call("configure", new ConfigureRequest().setArgs(Struct.fromJavaScript({ name: "old", lost: true })));
    await other.call("configure", new ConfigureRequest().setArgs(Struct.fromJavaScript({ name: "new" })));
    const unknown = new DeleteRequest().setUrn(URN).setProperties(Struct.fromJavaScript({ machine: "web" }));
    await lost.call("delete", unknown);
    await assert.rejects(other.call("delete", unknown), /new: remove k0s from web/);
  });

  for (const signal of ["SIGINT", "SIGKILL"]) {
    it(`goes on serving the others when the engine ends the first provider with ${signal}`, async () => {
      const [first, second] = [await startProvider(), await startProvider()];
      process.kill(-first.launcher.pid!, signal);
      await once(first.launcher, "close");
      await second.call("getPluginInfo", new Empty());
      await startProvider();
      assert.equal(sessions.length, 1);
    });
  }

  for (const how of ["close", "destroy"] as const) {
    it(`ends with every launcher, and leaves no file, at the engine's ${how}`, async () => {
      const providers = [await startProvider(), await startProvider()];
      sessions[0]![how]();
      await Promise.all(launchers.map(ended));
      assert.deepEqual(readdirSync(folder), []);
      await assert.rejects(providers[1]!.call("getPluginInfo", new Empty()), /UNAVAILABLE/);
    });
  }

  it("takes no port from a folder that a link leads to", async () => {
    mkdirSync(join(folder, "theirs/open"), { recursive: true });
    symlinkSync("theirs", join(folder, `keelson-plugin-${process.pid}-${enginePort()}.abcdef`));
    await startProvider();
    assert.deepEqual(readdirSync(join(folder, "theirs")), ["open"]);
  });

  it("lets no later provider wait for a process that was killed", () => {
    const left = join(folder, `keelson-plugin-${process.pid}-${enginePort()}.abcdef`);
    mkdirSync(join(left, "open"), { recursive: true });
    spawnSync("mkfifo", [join(left, "ports"), join(left, "output")]);
    const env = { ...process.env, TMPDIR: folder };
    const { stdout, signal } = spawnSync(LAUNCHER, [`127.0.0.1:${enginePort()}`], { env, encoding: "utf8" });
    assert.deepEqual([stdout, signal], ["", null]);
  });

  it("says what it is when a person starts it", () => {
    const { status, stderr } = spawnSync(LAUNCHER, { encoding: "utf8" });
    assert.equal(status, 2);
    assert.match(stderr, /Pulumi starts it/);
  });
});
