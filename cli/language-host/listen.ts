import { type Server, ServerCredentials } from "@grpc/grpc-js";

/** The engine's own limit on a message. */
export const grpcOptions = { "grpc.max_receive_message_length": 400 * 1024 * 1024 };

/** Binds `server` to a free loopback port. */
export function listen(server: Server): Promise<number> {
  return new Promise((resolve, reject) => {
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) =>
      error ? reject(error) : resolve(port),
    );
  });
}
