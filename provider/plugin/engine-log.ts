import { credentials } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Severity } from "./context";

const LOG_DEADLINE_MS = 5000;

/** Writes to Pulumi's display, in order, beside the resource that a message is about. */
export class EngineLog {
  private client: EngineClient | undefined;
  private readonly queues = new Map<string, Promise<void>>();

  constructor(private readonly address: string) {}

  write(urn: string, severity: Severity, message: string): void {
    const request = new LogRequest()
      .setUrn(urn)
      .setMessage(message)
      .setSeverity(severity === "warning" ? LogSeverity.WARNING : LogSeverity.INFO)
      .setEphemeral(severity === "progress");
    this.queues.set(
      urn,
      this.sent(urn).then(() => this.send(request)),
    );
  }

  /** Resolves when the resource's messages so far have reached the engine. */
  async sent(urn: string): Promise<void> {
    await this.queues.get(urn);
  }

  /** A message that cannot be delivered is no reason to fail a change. */
  private send(request: LogRequest): Promise<void> {
    const client = (this.client ??= new EngineClient(this.address, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
    }));
    return new Promise((resolve) => {
      const call = client.log(request, () => resolve());
      setTimeout(() => call.cancel(), LOG_DEADLINE_MS).unref();
    });
  }
}
