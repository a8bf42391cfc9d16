import { Metadata, type ServerErrorResponse, status } from "@grpc/grpc-js";
import { ErrorResourceInitFailed } from "@pulumi/pulumi/proto/provider_pb";
import { Status } from "@pulumi/pulumi/proto/status_pb";
import { Any } from "google-protobuf/google/protobuf/any_pb";
import { UserError } from "../../core/errors";
import { PartialFailure } from "./lifecycle";
import { encode } from "./wire";

/** The reply for a failed call. A partial failure carries the state that the engine must keep. */
export function grpcError(error: unknown, id: string): Partial<ServerErrorResponse> {
  const details = error instanceof UserError ? error.message : String((error as Error | undefined)?.stack ?? error);
  const metadata = new Metadata();
  if (error instanceof PartialFailure) {
    const failure = new ErrorResourceInitFailed()
      .setId(id)
      .setProperties(encode(error.state))
      .setReasonsList([details]);
    const packed = new Any();
    packed.pack(failure.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
    const reply = new Status().setCode(status.UNKNOWN).setMessage(details).setDetailsList([packed]);
    metadata.add("grpc-status-details-bin", Buffer.from(reply.serializeBinary()));
  }
  return { code: status.UNKNOWN, details, metadata };
}
