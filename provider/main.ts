import { Server, ServerCredentials } from "@grpc/grpc-js";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { EngineLog } from "./plugin/engine-log";
import { ProviderService } from "./plugin/service";

const MAX_MESSAGE_BYTES = 400 * 2 ** 20;
const PARENT_POLL_MS = 250;
/** How long the last reply has to leave. */
const LAST_REPLY_MS = { busy: 2000, idle: 20 };

/** The engine's address is the last argument that looks like one; logging and tracing flags come before it. */
const engineAddress = process.argv.slice(2).findLast((argument) => /^[^-].*:\d+$/.test(argument));
if (engineAddress === undefined) {
  console.error("This is Keelson's resource plugin. Pulumi starts it; see plugins.providers in Pulumi.yaml.");
  process.exit(2);
}

const service = new ProviderService(new EngineLog(engineAddress));
const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES });
server.addService(ResourceProviderService, service.handlers());
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(port);
});

function exit(): never {
  service.cancel();
  process.exit(0);
}

// A killed engine sends no Cancel, and its plugin would go on changing hosts.
const parent = process.ppid;
setInterval(() => process.ppid === parent || exit(), PARENT_POLL_MS);
process.on("SIGTERM", exit);
// On Ctrl-C the engine still wants the partial state of what was under way.
process.on("SIGINT", () => {
  service.cancel();
  server.tryShutdown(exit);
  // That can wait for ever on a connection that the engine is closing too, and the engine then waits 5 s for us.
  const grace = service.calls.size > 0 ? LAST_REPLY_MS.busy : LAST_REPLY_MS.idle;
  void Promise.allSettled(service.calls).then(() => setTimeout(exit, grace));
});
