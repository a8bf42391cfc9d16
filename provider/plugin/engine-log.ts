import { credentials } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import type { Severity } from "./context";

const LOG_DEADLINE_MS = 5000;
/** A step that is over sooner is not worth a call to the engine, nor a line in its display. */
const PROGRESS_DELAY_MS = 30;

/** Writes to Pulumi's display, in order, beside the resource that a message is about. */
export class EngineLog {
  private client: EngineClient | undefined;
  private readonly queues = new Map<string, Promise<void>>();
  private readonly waiting = new Map<string, { readonly message: string; readonly timer: NodeJS.Timeout }>();
  /** The resources whose row in the display has a status line. */
  private readonly showing = new Set<string>();

  constructor(private readonly address: string) {}

  write(urn: string, severity: Severity, message: string): void {
    if (severity !== "progress") return this.enqueue(urn, severity, message);
    clearTimeout(this.waiting.get(urn)?.timer);
    this.waiting.set(urn, { message, timer: setTimeout(() => this.showProgress(urn), PROGRESS_DELAY_MS) });
  }

  /** Ends a call on the resource. Resolves when its messages have reached the engine. */
  async sent(urn: string): Promise<void> {
    // A row keeps its last status line for good, so that must not be an outdated one.
    if (this.showing.has(urn)) this.showProgress(urn);
    clearTimeout(this.waiting.get(urn)?.timer);
    this.waiting.delete(urn);
    this.showing.delete(urn);
    await this.queues.get(urn);
  }

  private showProgress(urn: string): void {
    const next = this.waiting.get(urn);
    if (!next) return;
    clearTimeout(next.timer);
    this.waiting.delete(urn);
    this.showing.add(urn);
    this.enqueue(urn, "progress", next.message);
  }

  private enqueue(urn: string, severity: Severity, message: string): void {
    const request = new LogRequest()
      .setUrn(urn)
      .setMessage(message)
      .setSeverity(severity === "warning" ? LogSeverity.WARNING : LogSeverity.INFO)
      .setEphemeral(severity === "progress");
    this.queues.set(
      urn,
      Promise.resolve(this.queues.get(urn)).then(() => this.send(request)),
    );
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
