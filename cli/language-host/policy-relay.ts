import * as grpc from "@grpc/grpc-js";
import { AnalyzerService } from "@pulumi/pulumi/proto/analyzer_grpc_pb";
import { AnalyzerHandshakeResponse, AnalyzerStackConfigureRequest } from "@pulumi/pulumi/proto/analyzer_pb";
import { messageOf } from "../../core/errors";
import { grpcOptions, listen } from "./listen";
import { configEnv } from "./run-program";

type Method = grpc.MethodDefinition<Buffer, Buffer>;
const bytes = (message: Buffer): Buffer => message;

/**
 * Stands between the engine and a policy pack. A pack reads its stack's name and configuration from its environment,
 * but the engine tells them only to a plugin that already listens. So the relay listens first, starts the pack on the
 * first call after the handshake, and passes every message on unread.
 *
 * @param startPack Starts the pack with more environment variables, and gives its port.
 * @returns The port to report to the engine.
 */
export function relayPolicyPack(
  startPack: (env: Record<string, string>) => Promise<number>,
  signal: AbortSignal,
): Promise<number> {
  const server = new grpc.Server(grpcOptions);
  signal.addEventListener("abort", () => server.forceShutdown());
  let pack: Promise<grpc.Client> | undefined;

  const connect = async (env: Record<string, string>): Promise<grpc.Client> => {
    const options = { ...grpcOptions, "grpc.enable_http_proxy": 0 };
    return new grpc.Client(`127.0.0.1:${await startPack(env)}`, grpc.credentials.createInsecure(), options);
  };
  const relay = (name: string, path: string): grpc.handleUnaryCall<Buffer, Buffer> => {
    return ({ request }, reply) => {
      if (name === "handshake") return reply(null, Buffer.from(new AnalyzerHandshakeResponse().serializeBinary()));
      pack ??= connect(name === "configureStack" ? stackEnv(request) : {});
      pack.then(
        (client) => client.makeUnaryRequest(path, bytes, bytes, request, reply),
        (error: unknown) => reply({ code: grpc.status.UNKNOWN, details: messageOf(error) }),
      );
    };
  };
  for (const [name, { path }] of Object.entries(AnalyzerService as unknown as Record<string, Method>)) {
    server.register(path, relay(name, path), bytes, bytes, "unary");
  }
  return listen(server);
}

function stackEnv(message: Buffer): Record<string, string> {
  const stack = AnalyzerStackConfigureRequest.deserializeBinary(message);
  return {
    ...configEnv(stack.getConfigMap(), stack.getConfigSecretKeysList()),
    PULUMI_NODEJS_ORGANIZATION: stack.getOrganization(),
    PULUMI_NODEJS_PROJECT: stack.getProject(),
    PULUMI_NODEJS_STACK: stack.getStack(),
    PULUMI_NODEJS_DRY_RUN: String(stack.getDryRun()),
  };
}
