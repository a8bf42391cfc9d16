/** The one process behind all of an engine's providers. bin/pulumi-resource-keelson starts it, and reads its ports. */
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { rmSync, writeSync } from "node:fs";
import { connect } from "node:http2";
import { type AddressInfo, createServer } from "node:net";
import { EngineLog } from "./plugin/engine-log";
import { ProviderService } from "./plugin/service";

const MAX_MESSAGE_BYTES = 400 * 2 ** 20;
const PORTS_PIPE = 3;
/** Launchers that start together each take one line in a single read, so all lines have the same length. */
const PORT_DIGITS = 5;

const [engineAddress = "", folder = ""] = process.argv.slice(2);
const log = new EngineLog(engineAddress);
const services: ProviderService[] = [];

/** A provider is known by its port, since the engine's calls do not name it. One port is always on offer. */
function offerProvider(): void {
  const service = new ProviderService(log);
  services.push(service);
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES });
  server.addService(ResourceProviderService, service.handlers());
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const listener = createServer({ noDelay: true }, (socket) => injector.injectConnection(socket));
  listener.once("connection", offerProvider).listen(0, "127.0.0.1", () => {
    const { port } = listener.address() as AddressInfo;
    writeSync(PORTS_PIPE, `${String(port).padStart(PORT_DIGITS)}\n`);
  });
}

function exit(): never {
  for (const service of services) service.cancel();
  process.exit(0);
}

process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
process.on("SIGTERM", exit).on("SIGINT", exit);
// A killed engine sends no Cancel, and its plugin would go on changing hosts. This connection ends with the engine.
connect(`http://${engineAddress}`).on("error", console.error).on("close", exit);
offerProvider();
