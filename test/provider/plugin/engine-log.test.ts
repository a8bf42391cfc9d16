import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { EngineService } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { EngineLog } from "../../../provider/plugin/engine-log";

describe("the plugin's messages", () => {
  const arrivals = new EventEmitter();
  let engine: Server, log: EngineLog, shown: string[];

  beforeEach(async () => {
    [engine, shown] = [new Server(), []];
    engine.addService(EngineService, {
      log({ request }, reply) {
        shown.push(`${request.getUrn()}: ${request.getMessage()}`);
        reply(null, new Empty());
        arrivals.emit("message");
      },
    });
    const port = await promisify(engine.bindAsync).call(engine, "127.0.0.1:0", ServerCredentials.createInsecure());
    log = new EngineLog(`127.0.0.1:${port}`);
  });
  afterEach(() => engine.forceShutdown());

  it("show a step that lasts, and none that the next step or the call's end overtakes", async () => {
    log.write("one", "progress", "look");
    void log.sent("one");
    log.write("two", "progress", "look");
    log.write("two", "progress", "boot");
    await once(arrivals, "message");
    await Promise.all([log.sent("one"), log.sent("two")]);
    assert.deepEqual(shown, ["two: boot"]);
  });

  it("replace a status line that is outdated when the call ends", async () => {
    log.write("one", "progress", "waiting");
    await once(arrivals, "message");
    log.write("one", "progress", "done");
    await log.sent("one");
    assert.deepEqual(shown, ["one: waiting", "one: done"]);
  });

  it("bring every note and warning, in order, before the call ends", async () => {
    log.write("one", "warning", "emulated");
    log.write("one", "info", "backed up");
    await log.sent("one");
    assert.deepEqual(shown, ["one: emulated", "one: backed up"]);
  });
});
